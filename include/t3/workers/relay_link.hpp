#pragma once

#include "t3/contract/server.hpp"
#include "t3/remote/relay.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workers {

using namespace workflows;

struct Workers;

/// Drains the relay of the settings.
class RelayLink final : engine::Observer {
public:
  explicit RelayLink(Workers& workers);

  /// Only in a daemon.
  void start();
  /// Where senders reach this path of the daemon's hooks through the relay, if there is one.
  [[nodiscard]] std::optional<std::string> urlOf(std::string_view hookPath) const;
  /// For `t3 status`. Null without a relay.
  [[nodiscard]] Nullable<RelayStatus> status() const;

private:
  void onCommit(const engine::SharedBatch& /*batch*/) override {}
  void onProviders() override;
  /// Gives how long to pause before the next.
  Async<Duration> exchange(config::RelaySettings relay);
  Async<bool> take(remote::HeldRequest held);

  Workers& workers_;
  Services& services_;
  engine::Timer timer_;
  /// The one that was last called.
  std::optional<config::RelaySettings> relay_;
  bool exchanging_ = false;
  remote::DrainRequest next_;
  std::chrono::steady_clock::time_point skipUntil_;
  unsigned fruitlessSkips_ = 0;
  bool connected_ = false;
  std::int64_t held_ = 0;
  unsigned failures_ = 0;
  std::optional<std::string> problem_;
};

} // namespace t3::workers
