#include "t3/engine/feed.hpp"

#include "t3/base/log.hpp"

#include <algorithm>

namespace t3::engine {

Observer::Observer(Feed& feed, std::optional<core::ThreadId> threadId)
    : feed_(feed), key_(std::move(threadId).value_or(core::ThreadId{}), ++feed.lastNumber_) {
  feed_.observers_.emplace(key_, this);
}

Observer::~Observer() {
  feed_.observers_.erase(key_);
}

template <class Call>
void Feed::each(const core::ThreadId& threadId, Call call) {
  // A call may add and remove observers, so each is looked up afresh.
  const std::uint64_t last = lastNumber_;
  for (std::pair key{threadId, std::uint64_t{0}};;) {
    const auto next = observers_.upper_bound(key);
    if (next == observers_.end() || next->first.first != threadId || next->first.second > last) {
      return;
    }
    key.second = next->first.second;
    try {
      call(*next->second);
    } catch (const std::exception& error) {
      log::error("A subscription failed: {}", error.what());
      if (const auto failed = observers_.find(key); failed != observers_.end()) {
        failed->second->onFault();
      }
    }
  }
}

void Feed::publish(const SharedTransaction& transaction) {
  const auto& [saved, removed] = transaction->credentials;
  if (transaction->events.empty() && !transaction->automation && !transaction->batch && saved.empty() &&
      removed.empty()) {
    return;
  }
  const auto tell = [&](Observer& observer) { observer.onCommit(transaction); };
  for (const store::ThreadWrite& thread : transaction->threads) {
    each(thread.id, tell);
  }
  each({}, tell);
}

void Feed::publishText(const core::ThreadId& threadId) {
  if (!observers_.empty()) {
    each(threadId, [](Observer& observer) { observer.onText(); });
  }
}

Audience Feed::audienceOf(const core::ThreadId& threadId) {
  Audience all;
  each(threadId, [&](const Observer& observer) {
    const Audience own = observer.audience();
    all = {all.live || own.live, all.stored || own.stored};
  });
  return all;
}

void Feed::publishProviders() {
  each({}, [](Observer& observer) { observer.onProviders(); });
}

void Feed::publishCheckout(const Path& top) {
  each({}, [&](Observer& observer) { observer.onCheckout(top); });
}

CommitWaiter::CommitWaiter(Feed& feed, Loop& loop, std::optional<core::ThreadId> threadId, Text text,
                           Duration timeout)
    : Observer(feed, std::move(threadId)), text_(text), deadline_(Clock::now() + timeout), timer_(loop) {}

Async<bool> CommitWaiter::next() {
  const auto left = std::chrono::ceil<Duration>(deadline_ - Clock::now());
  if (left <= Duration::zero()) {
    co_return false;
  }
  if (!committed_) {
    co_await Completion<bool>([&](Callback<bool> done) {
      // Only the timer owns it, so that a loop which ends frees the coroutine.
      const auto resume = std::make_shared<Callback<bool>>(std::move(done));
      timer_.set(left, [resume] { (*resume)(true); });
      waiting_ = [this, weak = std::weak_ptr(resume)](bool) {
        // Through the loop, since the waiter may go on to dispatch a command.
        timer_.set(Duration::zero(), [held = weak.lock()] { (*held)(true); });
      };
    });
    waiting_ = nullptr;
  }
  co_return std::exchange(committed_, false);
}

void CommitWaiter::onCommit(const SharedTransaction& transaction) {
  const auto isText = [](const core::Event& event) {
    return std::holds_alternative<core::TextEvent>(event.change);
  };
  if (committed_ || (text_ == Text::Ignored && !transaction->automation && !transaction->batch &&
                     std::ranges::all_of(transaction->events, isText))) {
    return;
  }
  committed_ = true;
  if (waiting_) {
    waiting_(true);
  }
}

} // namespace t3::engine
