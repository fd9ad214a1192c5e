#include "t3/workers/scheduler.hpp"

#include "t3/base/log.hpp"

#include <algorithm>

namespace t3::workers {
namespace {

using namespace core;
using namespace std::chrono_literals;

constexpr std::int64_t maxAtOnce = 64;
constexpr Duration restAfterFault = 10s;

} // namespace

Async<Result<>> save(engine::Engine& engine, store::AutomationChanges changes) {
  return engine.saveAutomation(std::make_shared<const store::AutomationChanges>(std::move(changes)));
}

void Scheduler::onCommit(const engine::SharedBatch& batch) {
  const auto& changes = batch->automation;
  const std::size_t freed = std::erase_if(parked_, [&](const auto& entry) {
    return (changes &&
            ((changes->saved && changes->saved->id == entry.first) || changes->removed == entry.first)) ||
           std::ranges::count(batch->threads, entry.second.threadId, &store::ThreadWrite::id) > 0;
  });
  if (freed > 0 || (changes && (changes->saved || !changes->firings.empty()))) {
    wake();
  }
}

void Scheduler::wake() {
  timer_.set(0ms, [this] { startDue(); });
}

void Scheduler::startDue() {
  if (!engine_.isOnline()) {
    return;
  }
  const Time now = currentTime();
  std::erase_if(busyUntil_, [&](const auto& entry) { return entry.second <= now; });
  Time next = Time::max();
  std::int64_t room = maxAtOnce;
  for (const auto& [id, until] : busyUntil_) {
    next = std::min(next, until);
    room -= until == Time::max() ? 1 : 0;
  }
  std::erase_if(parked_, [&](const auto& entry) { return entry.second.until <= now; });
  for (const auto& [id, parking] : parked_) {
    next = std::min(next, parking.until);
  }
  const auto due =
      store::dueSchedules(engine_.lookup(), 2 * (std::ssize(busyUntil_) + std::ssize(parked_)) + maxAtOnce);
  if (!due) {
    log::error("The schedules cannot be read. {}", due.error().message);
    next = now + restAfterFault;
  }
  std::vector<ScheduleId> starting;
  for (const store::Due& each : due.value_or(std::vector<store::Due>{})) {
    if (each.at > now) {
      next = std::min(next, each.at);
    } else if (std::ssize(starting) < room && !parked_.contains({each.id}) &&
               busyUntil_.emplace(ScheduleId{each.id}, Time::max()).second) {
      starting.push_back({each.id});
    }
  }
  if (next != Time::max()) {
    timer_.setAt(next, [this] { startDue(); });
  }
  for (const ScheduleId& id : starting) {
    spawn(work(id), [this, id](const Result<>& worked) {
      if (!worked) {
        log::error("Scheduled task {} is tried again shortly. {}", id.value, worked.error().message);
      }
      busyUntil_[id] = worked ? Time::min() : currentTime() + restAfterFault;
      wake();
    });
  }
}

Async<Result<>> Scheduler::work(ScheduleId id) {
  try {
    T3_CO_TRY(co_await takeSlots(id));
    T3_CO_LET(pending, store::pendingFirings(engine_.lookup(), id, 1));
    if (pending.empty() || pending.front().slot > currentTime()) {
      co_return Result<>();
    }
    T3_CO_LET(task, store::scheduleByPrefix(engine_.lookup(), id.value));
    if (auto parking = findParking(task, pending.front())) {
      parked_[id] = std::move(*parking);
      co_return Result<>();
    }
    co_return co_await send(std::move(task), std::move(pending.front()));
  } catch (const std::exception& error) {
    co_return fail(ErrorCode::Internal, "Internal fault: {}", error.what());
  }
}

Async<Result<>> Scheduler::takeSlots(ScheduleId id) {
  const auto hold = co_await locks_.take(id, ScheduleLocks::Place::First);
  const Time now = currentTime();
  T3_CO_LET(task, store::schedule(engine_.lookup(), id));
  if (!task || task->nextRunAt.value_or(Time::max()) > now) {
    co_return Result<>();
  }
  // A slot that a crash left unsent gives way to the new one.
  T3_CO_LET(firings, store::pendingFirings(engine_.lookup(), id));
  std::erase_if(firings, [](const Firing& firing) { return firing.kind != FiringKind::Slot; });
  for (Firing& firing : firings) {
    closeFiring(firing, FiringStatus::Missed, "The daemon went down before it was sent.", now);
  }
  std::ranges::move(takeDueSlots(*task, now), std::back_inserter(firings));
  co_return co_await save(engine_, {.saved = std::move(task), .firings = std::move(firings)});
}

} // namespace t3::workers
