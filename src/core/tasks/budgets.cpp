#include "../step.hpp"

namespace t3::core {

std::optional<Time> Control::nextDeadline() const {
  const Time due = std::min(task && !task->stopCause ? task->deadline.value_or(Time::max()) : Time::max(),
                            budget ? budget->deadline.value_or(Time::max()) : Time::max());
  return due == Time::max() ? std::nullopt : std::optional(std::max(due, catchUpUntil.value_or(due)));
}

void Tasks::recover() {
  // How long a daemon that has just started has to read what happened without one.
  constexpr Duration catchUpTime{3000};
  if (control_.nextDeadline()) {
    edit(catchUpUntil_) = context_.now + catchUpTime;
  }
}

// Nothing can follow a turn, a check or a task until a daemon has heard of its end. So the deadlines move by
// the time that this took.
void Tasks::refundDowntime(std::optional<Time> workEndedAt) {
  if ((!task_ && !budget_) || control_.awaitedChildren() > 0) {
    return;
  }
  const Time end = std::min(workEndedAt.value_or(context_.now), context_.now);
  const Duration lost = context_.now - std::max(end, refundedUntil_.value_or(end));
  const auto refund = [&](std::optional<Time>& deadline) {
    if (deadline >= end) {
      *deadline += lost;
    }
  };
  if (task_) {
    refund(task_->deadline);
    task_->lostMs += lost.count();
  }
  if (budget_) {
    refund(budget_->deadline);
  }
  edit(refundedUntil_) = context_.now;
  catchUpUntil_.reset();
}

void Tasks::apply(const UsageSoFar& event) {
  if (runIs(RunStatus::Running)) {
    chargeTurn(event.usage);
  }
}

// It is counted as it comes, so that no way of ending a run can lose it.
void Tasks::apply(const UsageAdded& event) {
  apply(UsageBelow{event.usage});
  dirty_ = true;
  // A stand-in's usage is recorded on its own machine.
  if (!control_.remote) {
    addEffect(RecordUsage{control_.agent->setup.modelSelection.instanceId, event.usage});
    step_.turns.addUsage(event.usage);
  }
}

void Tasks::apply(const UsageBelow& input) {
  if (budget_) {
    edit(budget_)->usage += input.usage;
  }
  if (task_) {
    task_->usage += input.usage;
    tell(task_->parentThreadId, input);
  }
}

void Tasks::enforceBudgets() {
  const auto hasPassed = [&](std::optional<Time> deadline) {
    return context_.online && catchUpUntil_ <= context_.now && deadline && *deadline <= context_.now;
  };
  const auto isSpent = [](const Usage& usage, std::optional<std::int64_t> maxTokens) {
    return maxTokens && usage.inputTokens + usage.outputTokens > *maxTokens;
  };
  if (task_ && hasPassed(task_->deadline)) {
    stop({FailureCode::DeadlineExceeded,
          "The task passed its deadline, and was stopped. Give it more time, or less to do."});
  } else if (task_ && isSpent(task_->usage, task_->maxTokens)) {
    stop(
        {FailureCode::BudgetExceeded,
         fmt::format("The task passed its budget of {} tokens, and was stopped. Give it more, or less to do.",
                     *task_->maxTokens)});
  }

  if (!budget_ || thread_.runCount == 0) {
    return;
  }
  // The deadline holds only until the work that the launch began is over.
  if (budget_->deadline && isIdle() && !step_.life.awaited() && !resumeTime(thread_)) {
    edit(budget_)->deadline.reset();
  }
  if (hasPassed(budget_->deadline)) {
    stopThread({FailureCode::DeadlineExceeded,
                "The thread passed its deadline, and was stopped. Send a message to go on without one."});
  } else if (isSpent(budget_->usage, budget_->maxTokens)) {
    stopThread({FailureCode::BudgetExceeded,
                fmt::format("The thread passed its budget of {} tokens, and was stopped. Send a message to "
                            "go on without one.",
                            *budget_->maxTokens)});
  }
}

/// It pauses the thread as a person's stop does, so that only a person starts it again.
void Tasks::stopThread(const Failure& cause) {
  budget_.reset();
  step_.queue.pause();
  step_.turns.failWaiting(cause);
  step_.turns.failNext(cause);
  step_.life.stopAll(cause);
}

} // namespace t3::core
