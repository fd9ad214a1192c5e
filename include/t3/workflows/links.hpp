#pragma once

#include "t3/base/contained.hpp"
#include "t3/remote/peer.hpp"
#include "t3/workflows/context.hpp"

#include <set>

namespace t3::workflows {

/// The machines that this one is linked to. They are kept in a file with the secrets.
class Links {
public:
  explicit Links(engine::Engine& engine) : engine_(engine) {}

  Result<std::vector<remote::Link>> all();
  /// By its id, a unique start of that, or its label. A name that fits several is TargetRequired.
  Result<remote::Link> find(std::string_view name);
  /// Replaces the link to that machine, or with no `link` removes it.
  Async<Result<>> put(std::string environmentId, std::optional<remote::Link> link);

  /// A failure that may pass is Unavailable.
  Async<Result<Json>> call(remote::Link link, std::string tool, Json arguments, core::Powers limit,
                           Duration timeout = std::chrono::minutes(2), std::optional<core::Reach> reach = {});
  template <class Op>
  Reply<Op> call(remote::Link link, typename Op::Args args, core::Powers limit,
                 Duration timeout = Op::spec.timeoutThere) {
    T3_CO_LET(answer,
              co_await call(std::move(link), std::string(Op::spec.name), encode(args), limit, timeout));
    co_return decode<typename Op::Result>(answer);
  }
  /// Whether the machine refused the link's credential at the last call.
  [[nodiscard]] bool wasRefused(const remote::Link& link) const {
    return refusedTokens_.contains(link.token);
  }

  /// Runs what waits on another machine, unless too much does already.
  template <class T>
  Async<Result<T>> limited(Async<Result<T>> work) {
    if (calls_ >= maxCalls) {
      co_return fail(ErrorCode::Unavailable, "{} calls to other machines are open, the limit. Try again.",
                     maxCalls);
    }
    ++calls_;
    auto result = co_await contained("A call to another machine", std::move(work));
    --calls_;
    co_return result;
  }

  /// Hears of each machine whose link was made, replaced or ended.
  std::function<void(const std::string& environmentId)> onChange;

private:
  static constexpr int maxCalls = 256;

  Async<Result<>> save();
  void noteSuccess(const remote::Link& used);

  engine::Engine& engine_;
  std::optional<std::vector<remote::Link>> links_;
  std::set<std::string> refusedTokens_;
  int calls_ = 0;
};

Result<> checkLinksEnabled(engine::Engine& engine);

/// Whether this caller may send work to another machine.
Result<> checkMayReach(const Context& context);

/// What it may do there at most.
core::Powers limitOf(const Context& context);

} // namespace t3::workflows
