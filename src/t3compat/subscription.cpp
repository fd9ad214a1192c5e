#include "subscription.hpp"

#include "t3/ops/views.hpp"

namespace t3::t3compat {
namespace {

constexpr std::size_t maxBacklogBytes = 8U << 20U;

/// About what the event takes in memory.
std::size_t sizeOf(const core::Event& event) {
  const Overloaded textBytes{
      [](const core::ItemEvent& change) {
        return change.item.text.size() + inputOf(change.item).value_or("").size();
      },
      [](const core::RunEvent& change) { return change.run.message ? change.run.message->text.size() : 0; },
      [](const core::TextEvent& change) { return change.text.size(); },
      [](const auto&) { return std::size_t{0}; }};
  return 2 * sizeof(event) + std::visit(textBytes, event.change);
}

} // namespace

Subscription::Subscription(const Call& call, std::optional<core::ThreadId> threadId)
    : Observer(call.engine.feed(), std::move(threadId)), engine_(call.engine), caller_(call.caller),
      timer_(call.engine.loop()) {}

void Subscription::cancel() {
  cancelled_ = true;
  wake();
}

Async<bool> Subscription::sleep(std::optional<Duration> longest) {
  if (longest) {
    timer_.set(*longest, [this] { wake(); });
  }
  co_return co_await Completion<bool>([this](Callback<bool> done) { sleeper_ = std::move(done); });
}

void Subscription::wake() {
  if (sleeper_) {
    std::exchange(sleeper_, nullptr)(true);
  }
}

LogSubscription::LogSubscription(const Call& call, std::optional<core::ThreadId> threadId,
                                 const Resumption& resumption, Backlog backlog)
    : Subscription(call, std::move(threadId)), cursor_(resumption.afterSequence),
      backlog_(std::move(backlog)), owesMarker_(resumption.requestCompletionMarker) {}

LogSubscription::~LogSubscription() {
  dropHeld();
}

void LogSubscription::onCommit(const engine::SharedTransaction& transaction) {
  for (const core::Event& event : transaction->events) {
    if (behind_ || !wants(event)) {
      continue;
    }
    *backlog_ += held_.emplace_back(SharedEvent(transaction, &event), sizeOf(event)).bytes;
    if (*backlog_ > maxBacklogBytes) {
      behind_ = true;
      dropHeld();
    }
  }
  wake();
}

void LogSubscription::onFault() {
  startOver();
  wake();
}

void LogSubscription::dropHeld() {
  for (const Held& held : std::exchange(held_, {})) {
    *backlog_ -= held.bytes;
  }
}

SharedEvent LogSubscription::takeEvent() {
  while (!held_.empty()) {
    Held held = std::move(held_.front());
    held_.pop_front();
    *backlog_ -= held.bytes;
    if (held.event->sequence > cursor_) {
      cursor_ = held.event->sequence;
      return std::move(held.event);
    }
  }
  return nullptr;
}

void LogSubscription::startOver() {
  cursor_.reset();
  behind_ = true;
  dropHeld();
}

bool LogSubscription::startCatchingUp() {
  return std::exchange(behind_, false);
}

void LogSubscription::addMarker(Values& values) {
  if (std::exchange(owesMarker_, false)) {
    values.add({{"kind", "synchronized"}});
  }
}

} // namespace t3::t3compat
