#pragma once

#include "../table.hpp"

#include "t3/base/contained.hpp"
#include "t3/remote/peer.hpp"

#include <set>

namespace t3::ops {

/// The machines that this one is linked to. They are kept in a file with the secrets.
class Links {
public:
  explicit Links(engine::Engine& engine) : engine_(engine) {}

  Result<std::vector<remote::Link>> all();
  /// By its id, a unique start of that, or its label. A name that fits several is TargetRequired.
  Result<remote::Link> find(std::string_view name);
  /// Replaces the link to that machine, or with no `link` removes it.
  Task<Result<>> put(std::string environmentId, std::optional<remote::Link> link);

  /// A failure that may pass is Unavailable.
  Task<Result<Json>> call(remote::Link link, std::string tool, Json arguments, core::Powers limit,
                          Duration timeout = std::chrono::minutes(2), std::optional<core::Reach> reach = {});
  /// Whether the machine refused the link's credential at the last call.
  [[nodiscard]] bool wasRefused(const remote::Link& link) const {
    return refusedTokens_.contains(link.token);
  }

  /// Runs what waits on another machine, unless too much does already.
  template <class T>
  Task<Result<T>> limited(Task<Result<T>> work) {
    if (calls_ >= maxCalls) {
      co_return fail(ErrorCode::Unavailable, "{} calls to other machines are open, the limit. Try again.",
                     maxCalls);
    }
    ++calls_;
    auto result = co_await contained("A call to another machine", std::move(work));
    --calls_;
    co_return result;
  }

private:
  static constexpr int maxCalls = 256;

  Task<Result<>> save();
  void noteSuccess(const remote::Link& used);

  engine::Engine& engine_;
  std::optional<std::vector<remote::Link>> links_;
  std::set<std::string> refusedTokens_;
  int calls_ = 0;
};

Result<> checkLinksEnabled(engine::Engine& engine);

/// Whether this caller may send work to another machine.
Result<> checkMayReach(const Call& call);

/// What it may do there at most.
core::Powers limitOf(const Call& call);

/// This machine, as others know it.
core::LinkOrigin ownMachine(const Services& services);

} // namespace t3::ops
