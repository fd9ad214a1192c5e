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

Usage Tasks::priced(Usage usage) const {
  const auto price = usage.costUsd || !control_.agent
                         ? std::nullopt
                         : context_.priceOf(control_.agent->setup.modelSelection);
  if (price) {
    const auto cost = [](std::int64_t tokens, double perMillion) {
      return static_cast<double>(tokens) * perMillion / 1e6;
    };
    usage.costUsd = cost(usage.inputTokens, price->input) + cost(usage.outputTokens, price->output) +
                    cost(usage.cachedInputTokens, price->cachedInput.value_or(price->input));
    usage.costIsEstimate = true;
  }
  return usage;
}

// If the provider gives the turn's cost at its end, that corrects what was estimated.
void Tasks::chargeTurn(const Usage& total) {
  const Usage whole = priced(total);
  charge(whole - std::exchange(charged_, whole));
}

void Tasks::apply(const UsageAdded& event) {
  charge(priced(event.usage));
}

// It is counted as it comes, so that no way of ending a run can lose it.
void Tasks::charge(const Usage& usage) {
  apply(UsageBelow{usage});
  // A stand-in's usage is recorded on its own machine.
  if (!control_.remote) {
    addEffect(RecordUsage{control_.agent->setup.modelSelection.instanceId, usage});
    step_.turns.addUsage(usage);
  }
}

void Tasks::apply(const UsageBelow& input) {
  if (thread_.deletedAt && !control_.agent && !task_) {
    return;
  }
  edit(used_) = used_.value_or(Usage{});
  *used_ += input.usage;
  if (budget_) {
    budget_->usage += input.usage;
  }
  if (task_) {
    task_->usage += input.usage;
    tell(task_->parentThreadId, input);
  } else if (thread_.reviewOf) {
    tell(*thread_.reviewOf, input);
  }
}

void Tasks::enforceBudgets() {
  const auto hasPassed = [&](std::optional<Time> deadline) {
    return context_.online && catchUpUntil_ <= context_.now && deadline && *deadline <= context_.now;
  };
  // Gives the cap that is passed, in words.
  const auto passedCap = [](const auto& caps) -> std::optional<std::string> {
    if (caps.maxTokens && caps.usage.inputTokens + caps.usage.outputTokens > *caps.maxTokens) {
      return fmt::format("{} tokens", *caps.maxTokens);
    }
    if (caps.maxCostUsd && caps.usage.costUsd > caps.maxCostUsd) {
      return fmt::format("${:g}", *caps.maxCostUsd);
    }
    return std::nullopt;
  };
  if (task_ && hasPassed(task_->deadline)) {
    stop({FailureCode::DeadlineExceeded,
          "The task passed its deadline, and was stopped. Give it more time, or less to do."});
  } else if (const auto cap = task_ ? passedCap(*task_) : std::nullopt) {
    stop({FailureCode::BudgetExceeded,
          fmt::format("The task passed its budget of {}, and was stopped. Give it more, or less to do.",
                      *cap)});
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
  } else if (const auto cap = passedCap(*budget_)) {
    stopThread({FailureCode::BudgetExceeded,
                fmt::format("The thread passed its budget of {}, and was stopped. Send a message to "
                            "go on without one.",
                            *cap)});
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
