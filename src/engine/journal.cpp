#include "journal.hpp"

namespace t3::engine {
namespace {

// A thread's stream shows the one event and lists show the other. With the same number, both reach
// the sequence that a command is answered with.
bool sumsUp(const core::Event& event, const core::Event& previous) {
  const auto* change = std::get_if<core::ThreadEvent>(&event.change);
  return change != nullptr && change->change == core::ThreadChange::Summary &&
         previous.threadId == event.threadId && !std::holds_alternative<core::ThreadEvent>(previous.change);
}

} // namespace

Result<> Journal::open(const Path& database) {
  T3_LET(writer, store::Writer::open(database, [this](Result<std::size_t> report) {
           loop_.post([this, report = std::move(report)] { onReport(report); });
         }));
  writer_ = std::move(writer);
  return {};
}

void Journal::commit(store::Transaction transaction, Callback<Result<core::Sequence>> done) {
  transaction.time = currentTime();
  const core::Event* previous = nullptr;
  for (core::Event& event : transaction.events) {
    sequence_ += previous != nullptr && sumsUp(event, *previous) ? 0 : core::sequenceStride;
    event.sequence = sequence_;
    previous = &event;
  }
  if (transaction.receipt) {
    transaction.receipt->second.sequence = sequence_;
    keysInFlight_[transaction.receipt->first];
  }
  auto shared = std::make_shared<const store::Transaction>(std::move(transaction));
  inFlight_.push_back({shared, sequence_, std::move(done)});
  writer_->submit(std::move(shared));
}

Async<Result<core::Sequence>> Journal::commit(store::Transaction transaction) {
  co_return co_await Completion<Result<core::Sequence>>(
      [&](Callback<Result<core::Sequence>> done) { commit(std::move(transaction), std::move(done)); });
}

Async<bool> Journal::awaitKey(std::string key) {
  while (keysInFlight_.contains(key)) {
    co_await Completion<bool>([&](Callback<bool> done) { keysInFlight_[key].push_back(std::move(done)); });
  }
  co_return true;
}

void Journal::onReport(const Result<std::size_t>& report) {
  if (!report) {
    std::deque<Pending> lost = std::exchange(inFlight_, {});
    writer_->resume();
    onFailure_(report.error());
    for (Pending& pending : lost) {
      finish(std::move(pending), fail(ErrorCode::Internal, "Nothing was stored. {}", report.error().message));
    }
    return;
  }
  for (std::size_t count = 0; count < *report; ++count) {
    Pending pending = std::move(inFlight_.front());
    inFlight_.pop_front();
    feed_.publish(pending.transaction);
    const core::Sequence sequence = pending.sequence;
    finish(std::move(pending), sequence);
  }
}

void Journal::finish(Pending pending, const Result<core::Sequence>& result) {
  std::vector<Callback<bool>> repeats;
  if (pending.transaction->receipt) {
    repeats = std::move(keysInFlight_.extract(pending.transaction->receipt->first).mapped());
  }
  pending.done(result);
  for (Callback<bool>& repeat : repeats) {
    repeat(true);
  }
}

} // namespace t3::engine
