#include "t3/core/schedule.hpp"

#include "t3/base/hash.hpp"

namespace t3::core {
namespace {

constexpr std::size_t maxListedSlots = 900;
constexpr Duration fixedTimeGrace = 10min;
/// Later than this, an interval counts from the run and no longer from its slot.
constexpr Duration intervalGrace = 5s;
constexpr std::int64_t maxFailuresInARow = 5;

Firing firingFor(const Schedule& task, Time slot) {
  return {.id = derivedId(fmt::format("{} {} {}", task.id.value, task.revision, formatTime(slot))),
          .scheduledTaskId = task.id,
          .slot = slot};
}

/// Bisects, since there may be a million slots between `known` and `now`.
Time lastSlotUpTo(const Trigger& trigger, Time known, Time now) {
  if (const auto* interval = std::get_if<Interval>(&trigger)) {
    return now - (now - known) % interval->everyMs;
  }
  for (Time high = now; known < high;) {
    const Time middle = known + (high - known) / 2;
    if (const auto next = nextSlot(trigger, middle); next && *next <= now) {
      known = *next;
    } else {
      high = middle;
    }
  }
  return known;
}

void pauseTask(Schedule& task, std::string reason, Time now) {
  task.enabled = false;
  task.nextRunAt.reset();
  task.pausedReason = std::move(reason);
  task.updatedAt = now;
  ++task.revision;
}

/// Two failures count as the same if they differ only in their numbers.
std::string kindOf(const Failure& failure) {
  std::string kind = failure.message;
  std::erase_if(kind, [](char letter) { return letter >= '0' && letter <= '9'; });
  // These quote paths and output, which differ from run to run.
  const bool quotes = failure.code == FailureCode::AgentExited || failure.code == FailureCode::StartTimeout ||
                      failure.code == FailureCode::WorkspacePreparationFailed;
  return derivedId(fmt::format("{} {}", nameOf(failure.code), quotes ? "" : kind));
}

} // namespace

void reschedule(Schedule& task, Time now) {
  task.nextRunAt = task.enabled ? nextSlot(task.trigger, now) : std::nullopt;
}

std::vector<Firing> takeDueSlots(Schedule& task, Time now) {
  const Time last = lastSlotUpTo(task.trigger, task.nextRunAt.value(), now);
  std::vector<Firing> firings;
  for (Time slot = *task.nextRunAt; slot < last; slot = nextSlot(task.trigger, slot).value_or(last)) {
    const bool sumsUp = firings.size() == maxListedSlots;
    closeFiring(firings.emplace_back(firingFor(task, slot)), FiringStatus::Missed,
                fmt::format("The daemon was down or the machine asleep{}.",
                            sumsUp ? ", for this slot and each one before " + formatTime(last) : ""),
                now);
    if (sumsUp) {
      break;
    }
  }
  Firing& latest = firings.emplace_back(firingFor(task, last));
  if (std::holds_alternative<FixedTime>(task.trigger) && now - last > fixedTimeGrace) {
    closeFiring(latest, FiringStatus::Missed, "It was more than 10 minutes late.", now);
  }
  reschedule(task, now - last < intervalGrace ? last : now);
  return firings;
}

void closeFiring(Firing& firing, FiringStatus status, std::optional<std::string> detail, Time now) {
  firing.status = status;
  firing.detail = std::move(detail);
  firing.finishedAt = now;
  firing.prompt.reset();
  firing.windowKey.reset();
}

void noteEnded(Firing& firing, const Run& run, Time now) {
  const FiringStatus status = run.status == RunStatus::Completed ? FiringStatus::Completed
                              : run.status == RunStatus::Failed  ? FiringStatus::Failed
                                                                 : FiringStatus::Interrupted;
  std::optional<std::string> detail;
  if (status != FiringStatus::Completed) {
    detail = run.failure ? run.failure->message : "The run was rolled back.";
  }
  firing.unseen = run.failure && run.failure->code == FailureCode::WorkspacePreparationFailed
                      ? std::optional(true)
                      : std::nullopt;
  closeFiring(firing, status, std::move(detail), run.completedAt.value_or(now));
}

bool noteOutcome(Schedule& task, const Firing& firing, const Run& run) {
  if (task.lastRunId == firing.runId.optional() && task.lastRunStatus != LastRun::Failed) {
    task.lastRunStatus = firing.status == FiringStatus::Completed ? LastRun::Succeeded : LastRun::Failed;
    task.lastRunError = firing.detail.optional();
  }
  if (firing.status == FiringStatus::Completed) {
    task.failuresInARow = 0;
    const auto* once = std::get_if<Once>(&task.trigger);
    return once != nullptr && firing.kind == FiringKind::Slot && once->runAt == firing.slot;
  }
  // A limit that is known to lift fixes itself.
  if (firing.status == FiringStatus::Failed && !run.failure.value().resetAt) {
    countFailure(task, *run.failure);
  }
  return false;
}

void countFailure(Schedule& task, const Failure& failure) {
  const std::string kind = kindOf(failure);
  task.failuresInARow = std::exchange(task.repeatedFailure, kind) == kind ? task.failuresInARow + 1 : 1;
  // A paused webhook task would turn its senders away.
  if (task.failuresInARow >= maxFailuresInARow && task.enabled && task.webhook() == nullptr) {
    task.enabled = false;
    task.nextRunAt.reset();
    task.pausedReason =
        fmt::format("{} runs in a row failed in the same way: {} Fix that, then run `t3 schedule resume`.",
                    task.failuresInARow, failure.message);
  }
}

void noteThreadDeleted(Schedule& task, const Thread& thread, Time now) {
  task.threadId.reset();
  // It must not go from a worktree to the user's own checkout, nor ask for a branch that exists by now.
  if (thread.worktreePath && task.workspaceStrategy.type == StrategyType::Root) {
    task.workspaceStrategy = {.type = StrategyType::Worktree};
  }
  task.workspaceStrategy.branch.reset();
  task.runtimeMode = thread.runtimeMode;
  task.interactionMode = thread.interactionMode;
  task.sandbox = thread.sandbox;
  task.network = thread.network;
  task.modelSelection = thread.modelSelection;
  // An approval is for one command in one place.
  if (task.precheck && !task.trusted) {
    task.precheck->approved = false;
  }
  pauseTask(
      task,
      fmt::format("Its thread, \"{}\", was deleted. Resume it to go on in a new thread, or first bind it to "
                  "another.",
                  thread.title),
      now);
}

void noteProjectRemoved(Schedule& task, const Project& project, Time now) {
  pauseTask(task,
            fmt::format("Its project, \"{}\", was removed. Add {} again, then resume it.", project.title,
                        project.workspaceRoot),
            now);
}

} // namespace t3::core
