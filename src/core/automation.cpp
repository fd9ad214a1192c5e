#include "t3/core/automation.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::int64_t maxPendingByHand = 20;

void noteSent(Schedule& task, Firing& firing, ThreadId threadId, RunId runId, Time now) {
  if (task.threadMode != ThreadMode::NewThread) {
    task.threadId = threadId;
  }
  task.lastRunAt = now;
  task.lastRunId = runId;
  task.lastRunStatus = LastRun::Running;
  task.lastRunError.reset();
  ++task.runCount;
  if (firing.kind == FiringKind::Manual && std::holds_alternative<Interval>(task.trigger)) {
    reschedule(task, now);
  }
  firing.status = FiringStatus::Running;
  firing.threadId = std::move(threadId);
  firing.runId = std::move(runId);
  firing.startedAt = now;
  firing.prompt.reset();
  firing.windowKey.reset();
}

void noteUnsent(Schedule& task, Firing& firing, const Obstacle& obstacle, Time now) {
  closeFiring(firing, obstacle.status, obstacle.why, now);
  if (obstacle.status == FiringStatus::Failed) {
    task.lastRunAt = now;
    task.lastRunStatus = LastRun::Failed;
    task.lastRunError = obstacle.why;
    ++task.runCount;
    firing.threadId = task.threadId;
  }
  if (obstacle.isFault) {
    countFailure(task, {FailureCode::StartFailed, obstacle.why});
  }
}

Result<AutomationChanges> decideFor(const ScheduleState& state, SaveSchedule input, Time now) {
  const auto& before = state.task;
  Schedule& task = input.task;
  task.updatedAt = now;
  task.revision = (before ? before->revision : 0) + 1;
  const bool pauses = before && before->enabled && !task.enabled;
  const bool retimes = before && before->trigger != task.trigger &&
                       (before->webhook() == nullptr || task.webhook() == nullptr);
  T3_LET(dropped, pauses || retimes ? state.pending() : std::vector<Firing>());
  for (Firing& firing : dropped) {
    closeFiring(firing, FiringStatus::Skipped,
                pauses ? "The task was paused." : "The task was given another schedule.", now);
  }
  return AutomationChanges{.saved = std::move(task), .firings = std::move(dropped)};
}

Result<AutomationChanges> decideFor(const ScheduleState& state, RemoveSchedule /*input*/, Time /*now*/) {
  return AutomationChanges{.removed = state.task.value().id};
}

Result<AutomationChanges> decideFor(const ScheduleState& state, const AnswerPrecheck& input, Time now) {
  Schedule task = state.task.value();
  task.precheck.value().approved = input.approved;
  if (!input.approved) {
    task.enabled = false;
    task.nextRunAt.reset();
    task.pausedReason =
        std::string(trim("The user did not allow its precheck. " + ellipsize(oneLine(input.reason), 2000)));
  }
  return decideFor(state, SaveSchedule{std::move(task)}, now);
}

Result<AutomationChanges> decideFor(const ScheduleState& state, TakeSlots /*input*/, Time now) {
  if (!state.task || state.task->nextRunAt.value_or(Time::max()) > now) {
    return AutomationChanges{};
  }
  // A slot that a crash left unsent gives way to the new one.
  T3_LET(firings, state.pending());
  std::erase_if(firings, [](const Firing& firing) { return firing.kind != FiringKind::Slot; });
  for (Firing& firing : firings) {
    closeFiring(firing, FiringStatus::Missed, "The daemon went down before it was sent.", now);
  }
  Schedule task = *state.task;
  std::ranges::move(takeDueSlots(task, now), std::back_inserter(firings));
  return AutomationChanges{.saved = std::move(task), .firings = std::move(firings)};
}

Result<AutomationChanges> decideFor(const ScheduleState& state, const FireByHand& input, Time now) {
  if (state.task.value().webhook() != nullptr) {
    return invalid(
        "A webhook task runs only for a request. Try one with `t3 hook test`, or use `t3 hook redeliver`.");
  }
  T3_LET(earlier, state.firing(input.firingId));
  if (earlier) {
    return AutomationChanges{};
  }
  T3_LET(waiting, state.pendingCount(Time::max()));
  if (waiting >= maxPendingByHand) {
    return fail(ErrorCode::RateLimited, "{} runs of the task are waiting to be sent. Try again later.",
                waiting);
  }
  return AutomationChanges{.firings = {{.id = input.firingId,
                                        .scheduledTaskId = state.task->id,
                                        .kind = FiringKind::Manual,
                                        .slot = now}}};
}

Result<AutomationChanges> decideFor(const ScheduleState& state, SendFiring input, Time now) {
  T3_LET(firing, state.firing(input.firing.id));
  if (!state.task || state.task->revision != input.revision || !firing ||
      firing->status != FiringStatus::Pending || firing->deliveryId != input.firing.deliveryId) {
    return AutomationChanges{};
  }
  Schedule task = *state.task;
  // The failure of an earlier run may have paused it since this slot was taken.
  if (!task.enabled && firing->kind != FiringKind::Manual) {
    input.obstacle = {FiringStatus::Skipped, "The task was paused."};
  }
  input.obstacle ? noteUnsent(task, *firing, *input.obstacle, now)
                 : noteSent(task, *firing, std::move(input.threadId), std::move(input.runId), now);
  return AutomationChanges{.saved = std::move(task), .firings = {std::move(*firing)}};
}

Result<AutomationChanges> decideFor(const ScheduleState& state, EndFiring input, Time now) {
  noteEnded(input.firing, input.run, now);
  AutomationChanges changes{.saved = state.task, .firings = {input.firing}};
  if (changes.saved && noteOutcome(*changes.saved, input.firing, input.run)) {
    changes.saved.reset();
    changes.removed = state.task->id;
  }
  return changes;
}

} // namespace

Result<AutomationChanges> decide(const ScheduleState& state, ScheduleInput input, Time now) {
  return std::visit([&](auto& held) { return decideFor(state, std::move(held), now); }, input);
}

Result<> retime(Schedule& task, const Schedule* before, Time now) {
  if (before != nullptr && task.trigger == before->trigger && task.enabled == before->enabled) {
    return {};
  }
  reschedule(task, now);
  task.failuresInARow = 0;
  task.pausedReason = task.enabled ? std::nullopt : task.pausedReason;
  if (const auto* once = std::get_if<Once>(&task.trigger);
      once != nullptr && task.enabled && !task.nextRunAt) {
    return invalid("runAt, {}, has passed. Give a time in the future.", formatTime(once->runAt));
  }
  return {};
}

std::optional<Time> heldUntil(const Schedule& task, const Firing& firing, const BoundThread& bound,
                              Time now) {
  // Any other slot can be skipped, since another follows it.
  const bool isOnlyChance = firing.kind == FiringKind::Delivery ||
                            (firing.kind == FiringKind::Slot && std::holds_alternative<Once>(task.trigger));
  if (!isOnlyChance || bound.thread.archivedAt) {
    return std::nullopt;
  }
  if (awaitsAllowance(bound.thread, now)) {
    return resumeTime(bound.thread) ? Time::max() : *bound.thread.usageLimitResetAt;
  }
  // One at a time, so that the rest can still be dropped, and do not follow it into a usage limit.
  const bool isBehind =
      firing.kind == FiringKind::Delivery && bound.previous && !isTerminal(bound.previous->status);
  return isBehind ? std::optional(Time::max()) : std::nullopt;
}

std::optional<Obstacle> obstacleTo(const Firing& firing, const BoundThread& bound) {
  // Each delivery is news of its own, so it waits its turn whatever is ahead.
  if (firing.kind == FiringKind::Delivery) {
    return std::nullopt;
  }
  const bool isQueued = bound.previous && bound.previous->status == RunStatus::Queued;
  if (bound.paused || (isQueued && bound.previous->queueHeld)) {
    return Obstacle{FiringStatus::Failed,
                    isQueued
                        ? "The previous run is held in the queue of its stopped thread. Resume the "
                          "queue, or cancel that run."
                        : "Its thread was stopped, and is paused. Send the thread a message to resume it."};
  }
  if (isQueued) {
    return Obstacle{FiringStatus::Skipped, "The previous run is still queued."};
  }
  if (firing.kind == FiringKind::Slot && resumeTime(bound.thread)) {
    return Obstacle{FiringStatus::Skipped, "Its thread is waiting for a usage limit to lift."};
  }
  return std::nullopt;
}

} // namespace t3::core
