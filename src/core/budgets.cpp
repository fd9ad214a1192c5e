// The deadlines and token caps of tasks and of launches.

#include "step.hpp"

#include <algorithm>

namespace t3::core {
namespace {

/// For a daemon that has just started to read what happened without one.
constexpr Duration catchUpTime{3000};

bool isSpent(const Usage& usage, std::optional<std::int64_t> maxTokens) {
  return maxTokens && usage.inputTokens + usage.outputTokens > *maxTokens;
}

} // namespace

std::optional<Time> Control::nextDeadline() const {
  const Time due = std::min(task && !task->stopCause ? task->deadline.value_or(Time::max()) : Time::max(),
                            budget ? budget->deadline.value_or(Time::max()) : Time::max());
  return due == Time::max() ? std::nullopt : std::optional(std::max(due, catchUpUntil.value_or(due)));
}

void Step::catchUp() {
  if (control_.nextDeadline()) {
    control_.catchUpUntil = context_.now + catchUpTime;
    dirty_ = true;
  }
}

// Nothing can follow a turn, a check or a task until a daemon has heard of its end, so that wait is not
// counted.
void Step::workEndedAt(std::optional<Time> endedAt) {
  if ((!control_.task && !control_.budget) || control_.awaitedChildren() > 0) {
    return;
  }
  const Time end = std::min(endedAt.value_or(context_.now), context_.now);
  const Duration lost = context_.now - std::max(end, control_.refundedUntil.value_or(end));
  const auto refund = [&](std::optional<Time>& deadline) {
    if (deadline >= end) {
      *deadline += lost;
    }
  };
  if (auto& task = control_.task) {
    refund(task->deadline);
    task->lostMs += lost.count();
  }
  if (control_.budget) {
    refund(control_.budget->deadline);
  }
  control_.refundedUntil = context_.now;
  control_.catchUpUntil.reset();
  dirty_ = true;
}

void Step::on(const UsageSoFar& event) {
  if (state_.activeRun && state_.activeRun->status == RunStatus::Running) {
    chargeTurn(event.usage);
  }
}

/// `total` is for the whole turn, part of which may have been charged.
void Step::chargeTurn(const Usage& total) {
  on(UsageAdded{total - std::exchange(control_.charged, total)});
}

Result<> Step::apply(const UsageBelow& input) {
  if (auto& budget = control_.budget) {
    budget->usage += input.usage;
    dirty_ = true;
  }
  if (auto& task = control_.task) {
    task->usage += input.usage;
    tell(task->parentThreadId, input);
  }
  return {};
}

void Step::enforceBudgets() {
  const bool mayJudge = context_.online && control_.catchUpUntil <= context_.now;
  const auto hasPassed = [&](std::optional<Time> deadline) {
    return mayJudge && deadline && *deadline <= context_.now;
  };
  if (const auto& task = control_.task; task && hasPassed(task->deadline)) {
    stopTask({FailureCode::DeadlineExceeded,
              "The task passed its deadline, and was stopped. Give it more time, or less to do."});
  } else if (task && isSpent(task->usage, task->maxTokens)) {
    stopTask(
        {FailureCode::BudgetExceeded,
         fmt::format("The task passed its budget of {} tokens, and was stopped. Give it more, or less to do.",
                     *task->maxTokens)});
  }

  auto& budget = control_.budget;
  if (!budget || thread_.runCount == 0) {
    return;
  }
  const bool isOver =
      !state_.activeRun && state_.nextRun() == nullptr && !awaitedNow() && !resumeTime(thread_);
  if (isOver && budget->deadline) {
    budget->deadline.reset();
    dirty_ = true;
  }
  if (hasPassed(budget->deadline)) {
    stopThread({FailureCode::DeadlineExceeded,
                "The thread passed its deadline, and was stopped. Send a message to go on without one."});
  } else if (isSpent(budget->usage, budget->maxTokens)) {
    stopThread(
        {FailureCode::BudgetExceeded,
         fmt::format("The thread passed its budget of {} tokens, and was stopped. Send a message to go "
                     "on without one.",
                     *budget->maxTokens)});
  }
}

/// As a person's stop does, so that only a person starts it again.
void Step::stopThread(Failure cause) {
  control_.budget.reset();
  control_.paused = true;
  dirty_ = true;
  if (auto& ending = control_.ending; ending && ending->status == RunStatus::Completed) {
    ending = {RunStatus::Failed, cause};
  }
  if (const Run* next = state_.nextRun()) {
    cancelQueued(*findQueued(next->id), cause.message, cause.code);
    thread_.lastError = cause.message;
    thread_.lastErrorClass = classOf(cause.code);
    thread_.latestRunCompletedAt = context_.now;
  }
  closeDown(cause);
}

} // namespace t3::core
