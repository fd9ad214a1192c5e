#pragma once

#include "context.hpp"

#include "t3/contract/thread_reads.hpp"

namespace t3::cli {

using RunState = Answer<RunWatch::Result>;

struct WatchTarget {
  std::string threadId;
  /// The latest run, if empty.
  std::optional<core::RunId> runId;
  /// For the first call only. After it, a daemon that is gone is waited for.
  Needs needs = Needs::RunningDaemon;
};

/// Follows one run and the turns that its background work and tasks lead to, across daemons. It gives each
/// byte of each item's text once.
class RunWatcher {
public:
  RunWatcher(const Client& client, WatchTarget target, bool withItems);

  /// The state once it has changed, or after `longest`. Nothing, after a short pause, while the
  /// daemon is away; call again.
  Result<std::optional<RunState>> next(Duration longest);

private:
  struct Seen {
    Int bytes = 0;
    bool closed = false;
  };

  [[nodiscard]] Result<RunState> read(Needs needs, Duration longest) const;
  Result<std::optional<RunState>> reconnect();
  std::optional<RunState> endAfterStop(Clock::duration away);
  RunState accept(RunState state);

  const Client& client_;
  WatchTarget target_;
  bool withItems_;
  std::int64_t sequence_ = 0;
  /// Every item before this one has ended, and was given whole.
  std::int64_t fromPosition_ = 0;
  std::map<std::int64_t, Seen> seen_;
  std::optional<Clock::time_point> awaySince_;
  /// As a daemon that was stopped on purpose left it.
  std::optional<RunState> stored_;
};

} // namespace t3::cli
