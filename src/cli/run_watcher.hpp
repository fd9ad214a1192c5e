#pragma once

#include "context.hpp"

#include "t3/base/fields.hpp"
#include "t3/core/item.hpp"

#include <nlohmann/json.hpp>

#include <map>

namespace t3::cli {

using Clock = std::chrono::steady_clock;

struct WatchedItem {
  std::int64_t position = 0;
  std::string type;
  core::ItemStatus status = core::ItemStatus::Running;
  std::string title;
  /// A tool's command, file name or pattern.
  std::string input;
  /// Only what is new, from byte `textOffset` on.
  std::string text;
  std::size_t textOffset = 0;
  std::optional<std::int64_t> exitCode;
};
T3_FIELDS(WatchedItem, position, type, status, title, input, text, textOffset, exitCode)

struct PendingRequest {
  std::string requestId;
  /// The watched thread, or that of a task below it.
  std::string threadId;
  std::string kind;
  std::string text;
  bool isSecret = false;
};
T3_FIELDS(PendingRequest, requestId, threadId, kind, text, isSecret)

/// The result of `run_watch`.
struct RunState {
  std::string threadId;
  Nullable<std::string> runId;
  std::int64_t sequence = 0;
  std::string status;
  bool finished = false;
  bool queueHeld = false;
  Nullable<std::string> reply;
  Nullable<std::string> error;
  Json failure;
  Json usage;
  Json verification;
  Json output;
  Json workspace;
  std::vector<std::string> warnings;
  std::vector<PendingRequest> pendingRequests;
  std::vector<WatchedItem> items;
  bool hasMore = false;
};
T3_FIELDS(RunState, threadId, runId, sequence, status, finished, queueHeld, reply, error, failure, usage,
          verification, output, workspace, warnings, pendingRequests, items, hasMore)

struct WatchTarget {
  std::string threadId;
  /// The latest run, if empty.
  std::optional<std::string> runId;
  /// For the first call only. After it, a daemon that is gone is waited for.
  WithoutDaemon policy = WithoutDaemon::Refuse;
};

/// Follows one run and the turns that its background work and tasks lead to, across daemons. It gives each
/// byte of each item's text once.
class RunWatcher {
public:
  RunWatcher(const Context& context, WatchTarget target, bool withItems);

  /// The state once it has changed, or after `longest`. Nothing, after a short pause, while the
  /// daemon is away; call again.
  Result<std::optional<RunState>> next(Duration longest);

private:
  struct Seen {
    std::size_t bytes = 0;
    bool closed = false;
  };

  [[nodiscard]] Result<RunState> read(WithoutDaemon policy, Duration longest) const;
  Result<std::optional<RunState>> reconnect();
  std::optional<RunState> endAfterStop(Clock::duration away);
  RunState accept(RunState state);

  const Context& context_;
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
