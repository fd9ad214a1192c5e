#include "run_watcher.hpp"

#include "t3/daemon/serve.hpp"

#include <thread>

namespace t3::cli {
namespace {

constexpr Duration atOnce = 1ms;
constexpr Duration longestPoll = 30s;
constexpr Duration retryPause = 100ms;
/// Reading the store takes the lock, which a daemon that is being restarted needs more.
constexpr Duration beforeReadingStore = 1s;
/// Long enough for a service manager, or a script, to start the next daemon.
constexpr Duration beforeAcceptingStop = 10s;
constexpr Duration beforeStartingDaemon = 30s;

} // namespace

RunWatcher::RunWatcher(const Client& client, WatchTarget target, bool withItems)
    : client_(client), target_(std::move(target)), withItems_(withItems) {}

Result<std::optional<RunState>> RunWatcher::next(Duration longest) {
  if (awaySince_) {
    return reconnect();
  }
  const Needs needs = std::exchange(target_.needs, Needs::RunningDaemon);
  auto state = read(needs, std::clamp(longest, atOnce, longestPoll));
  if (state) {
    // A turn that a stop has cut off looks ended, until the store says that it is to go on.
    if (needs == Needs::Store && !state->finished && !pathExists(client_.layout.serverRuntime())) {
      target_.needs = Needs::LastingDaemon;
    }
    return accept(std::move(*state));
  }
  if (state.error().code != ErrorCode::Unavailable) {
    return std::unexpected(state.error());
  }
  awaySince_ = Clock::now();
  stored_.reset();
  return std::nullopt;
}

Result<std::optional<RunState>> RunWatcher::reconnect() {
  std::this_thread::sleep_for(retryPause);
  const auto away = Clock::now() - *awaySince_;
  const bool lastTry = away >= beforeStartingDaemon;
  auto state = read(lastTry ? Needs::LastingDaemon : Needs::RunningDaemon, atOnce);
  if (state) {
    return accept(std::move(*state));
  }
  if (lastTry || state.error().code != ErrorCode::Unavailable) {
    return std::unexpected(state.error());
  }
  // A daemon that was stopped on purpose removed this file, and may have recorded the run's end.
  return away >= beforeReadingStore && !pathExists(client_.layout.serverRuntime()) ? endAfterStop(away)
                                                                                   : std::nullopt;
}

std::optional<RunState> RunWatcher::endAfterStop(Clock::duration away) {
  if (!stored_) {
    auto stored = read(Needs::Store, atOnce);
    if (!stored) {
      return std::nullopt;
    }
    stored_ = std::move(*stored);
  }
  // The next daemon may go on with the turn, so it gets a moment to come.
  if (stored_->failure && stored_->failure->failure.code == core::FailureCode::DaemonStopped &&
      away < beforeAcceptingStop) {
    return std::nullopt;
  }
  // To start a daemon now would start the very work that someone has stopped.
  if (!stored_->finished && away >= beforeAcceptingStop && !hasLiveAgents(client_.layout)) {
    stored_->finished = true;
    stored_->status = core::ThreadStatus::Interrupted;
    stored_->error =
        fmt::format("The daemon was stopped, and has not come back. `{}` starts one, and waits for the rest.",
                    client_.suggest({"thread", "wait", target_.threadId}));
  }
  return stored_->finished ? std::optional(accept(*stored_)) : std::nullopt;
}

Result<RunState> RunWatcher::read(Needs needs, Duration longest) const {
  RunWatch::Args args{.threadId = target_.threadId,
                      .runId = target_.runId,
                      .afterSequence = sequence_,
                      .withItems = withItems_,
                      .fromPosition = fromPosition_,
                      .timeoutMs = longest.count()};
  for (const auto& [position, seen] : seen_) {
    args.textOffsets[std::to_string(position)] = seen.bytes;
  }
  // The first page's sequence and status stand, so that a change between pages is read next time.
  T3_LET(state, client_.call<RunWatch>(args, needs));
  while (state.hasMore && !state.items.empty()) {
    args.runId = target_.runId ? target_.runId : state.runId.optional();
    args.fromPosition = state.items.back().position + 1;
    args.timeoutMs = atOnce.count();
    T3_LET(more, client_.call<RunWatch>(args, needs));
    state.hasMore = more.hasMore && !more.items.empty();
    std::ranges::move(more.items, std::back_inserter(state.items));
  }
  return std::move(state);
}

RunState RunWatcher::accept(RunState state) {
  awaySince_.reset();
  sequence_ = state.sequence;
  // The state names the last turn that background work has led to. Asking for that one would lose
  // the reply and the open items of those before it.
  if (!target_.runId) {
    target_.runId = state.runId.optional();
  }
  std::erase_if(state.items, [this](const WatchedItem& item) {
    const auto known = seen_.find(item.position);
    return known != seen_.end() && known->second.closed;
  });
  for (const WatchedItem& item : state.items) {
    seen_[item.position] = {.bytes = item.textOffset + std::ssize(item.text),
                            .closed = !core::isOpen(item.status)};
  }
  while (!seen_.empty() && seen_.begin()->second.closed) {
    fromPosition_ = seen_.begin()->first + 1;
    seen_.erase(seen_.begin());
  }
  return state;
}

} // namespace t3::cli
