#pragma once

#include "t3/remote/relay.hpp"
#include "t3/workers/runner.hpp"
#include "t3/workers/workers.hpp"

namespace t3::workers {

/// Drains the relay of the settings. Its one job is a call that waits there for requests.
class RelayLink final : public Worker {
public:
  explicit RelayLink(Workers& workers);

  /// Where senders reach this path of the daemon's hooks through the relay, if there is one.
  [[nodiscard]] std::optional<std::string> urlOf(std::string_view hookPath) const;
  /// For `t3 status`. Null without a relay.
  [[nodiscard]] Nullable<RelayStatus> status() const;

private:
  struct Connection {
    config::RelaySettings relay;
    remote::DrainRequest next{};
    Clock::time_point skipUntil{};
    unsigned fruitlessSkips = 0;
    bool isUp = false;
    std::int64_t held = 0;
  };

  void onSettings() override;
  Async<Result<>> run(std::string id) override;
  Async<bool> take(remote::HeldRequest held);

  Workers& workers_;
  /// Null without a relay. A call to an earlier relay keeps its own.
  std::shared_ptr<Connection> connection_;
};

} // namespace t3::workers
