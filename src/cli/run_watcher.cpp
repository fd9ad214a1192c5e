#include "run_watcher.hpp"

#include "t3/base/codec.hpp"

#include <thread>

namespace t3::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration atOnce = 1ms;
constexpr Duration longestPoll = 30s;
constexpr Duration retryPause = 100ms;
/// Reading the store takes the lock, which a daemon that is being restarted needs more.
constexpr Duration beforeReadingStore = 1s;
constexpr Duration beforeStartingDaemon = 30s;

} // namespace

RunWatcher::RunWatcher(const Context& context, WatchTarget target, bool withItems)
    : context_(context), target_(std::move(target)), withItems_(withItems) {}

Result<std::optional<RunState>> RunWatcher::next(Duration longest) {
  if (awaySince_) {
    return reconnect();
  }
  const WithoutDaemon policy = std::exchange(target_.policy, WithoutDaemon::Refuse);
  auto state = read(policy, std::clamp(longest, atOnce, longestPoll));
  if (state) {
    return accept(std::move(*state));
  }
  if (state.error().code != ErrorCode::Unavailable) {
    return std::unexpected(state.error());
  }
  awaySince_ = Clock::now();
  storeRead_ = false;
  return std::nullopt;
}

Result<std::optional<RunState>> RunWatcher::reconnect() {
  std::this_thread::sleep_for(retryPause);
  const auto away = Clock::now() - *awaySince_;
  const bool lastTry = away >= beforeStartingDaemon;
  auto state = read(lastTry ? context_.needingDaemon() : WithoutDaemon::Refuse, atOnce);
  if (state) {
    return accept(std::move(*state));
  }
  if (lastTry || state.error().code != ErrorCode::Unavailable) {
    return std::unexpected(state.error());
  }
  // A daemon that was stopped on purpose removed this file, and may have recorded the run's end.
  if (!storeRead_ && away >= beforeReadingStore && !pathExists(context_.layout.serverRuntime())) {
    auto stored = read(WithoutDaemon::UseStore, atOnce);
    storeRead_ = stored.has_value();
    if (stored && stored->finished) {
      return accept(std::move(*stored));
    }
  }
  return std::nullopt;
}

Result<RunState> RunWatcher::read(WithoutDaemon policy, Duration longest) const {
  Json arguments{{"threadId", target_.threadId},
                 {"afterSequence", sequence_},
                 {"withItems", withItems_},
                 {"fromPosition", fromPosition_},
                 {"timeoutMs", longest.count()}};
  if (target_.runId) {
    arguments["runId"] = *target_.runId;
  }
  for (const auto& [position, seen] : seen_) {
    arguments["textOffsets"][std::to_string(position)] = seen.bytes;
  }
  Client client(context_.layout, policy);
  const auto readPage = [&]() -> Result<RunState> {
    T3_LET(page, client.call("run_watch", arguments));
    return decode<RunState>(page);
  };
  // The first page's sequence and status stand, so that a change between pages is read next time.
  T3_LET(state, readPage());
  while (state.hasMore && !state.items.empty()) {
    arguments["runId"] = encode(target_.runId ? target_.runId : state.runId.optional());
    arguments["fromPosition"] = state.items.back().position + 1;
    arguments["timeoutMs"] = atOnce.count();
    T3_LET(more, readPage());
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
    seen_[item.position] = {.bytes = item.textOffset + item.text.size(),
                            .closed = !core::isOpen(item.status)};
  }
  while (!seen_.empty() && seen_.begin()->second.closed) {
    fromPosition_ = seen_.begin()->first + 1;
    seen_.erase(seen_.begin());
  }
  return state;
}

} // namespace t3::cli
