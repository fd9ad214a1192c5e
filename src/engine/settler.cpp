#include "settler.hpp"

namespace t3::engine {

using namespace std::chrono_literals;

void Settler::wake() {
  watchedSince_ = Time::min();
  timer_.set(0ms, [this] { settleDue(); });
}

void Settler::onCommit(const SharedBatch& batch) {
  for (const core::Event& event : batch->events) {
    const auto* change = std::get_if<core::ThreadEvent>(&event.change);
    if (change != nullptr && idleSince(change->thread).value_or(Time::max()) < watchedSince_) {
      wake();
    }
  }
}

void Settler::settleDue() {
  constexpr std::int64_t perRound = 100;
  const auto after = shared_.settings()->autoSettleAfter;
  if (!after || !shared_.online) {
    return;
  }
  const auto idle = shared_.reader->longestIdle(perRound).value_or(std::vector<store::IdleThread>{});
  const Time cutoff = currentTime() - *after;
  bool progressed = false;
  for (const store::IdleThread& thread : idle) {
    if (thread.since > cutoff) {
      watchedSince_ = thread.since;
      timer_.setAt(thread.since + *after, [this] { settleDue(); });
      return;
    }
    // A damaged thread cannot be loaded, and must not keep this going round.
    progressed =
        threads_.report(thread.id, core::Organize{core::Arrangement::AutoSettle, cutoff}) || progressed;
  }
  watchedSince_ = Time::max();
  if (progressed && std::ssize(idle) == perRound) {
    timer_.set(100ms, [this] { settleDue(); });
  }
}

} // namespace t3::engine
