#include "../step.hpp"

namespace t3::core {

DelegatedTask outlineOf(DelegatedTask task) {
  task.summary.clear();
  task.output.reset();
  task.outputSchema.reset();
  return task;
}

std::string describeResult(const DelegatedTask& task, std::size_t summaryCharacters) {
  std::string text =
      fmt::format("Task {} (\"{}\"): {}.", task.id.value, task.title, nameOf(task.status.value()));
  if (const auto& check = task.verification) {
    text += fmt::format(" Its check {} on attempt {}.", nameOf(check->status), check->attempts);
    if (!check->edits.empty()) {
      text += fmt::format(" Its change {}.", describeEdits(countEdits(check->edits)));
    }
  }
  if (task.failure) {
    text += fmt::format(" Cause ({}): {}", nameOf(task.failure->code), task.failure->message);
  }
  if (!task.summary.empty()) {
    text += fmt::format("\n<summary>\n{}\n</summary>", ellipsize(task.summary, summaryCharacters + 1));
  }
  return withoutMentions(text);
}

std::string describeDependency(const DelegatedTask& task) {
  constexpr std::size_t handedOnCharacters = 8000;
  return "\n\nThis follows other work. " + describeResult(task, handedOnCharacters);
}

void Tasks::open(DelegatedTask task, std::string prompt) {
  task.childThreadId = thread_.id;
  task.title = thread_.title;
  task.modelSelection = thread_.modelSelection;
  task.createdAt = context_.now;
  task.remoteChild = thread_.remoteChild;
  task_ = std::move(task);
  tell(task_->parentThreadId, TaskOpened{*task_, std::move(prompt)});
}

void Tasks::setRun(const RunId& id) {
  task_->childRunId = id;
  addEvent(TaskEvent{*task_});
}

void Tasks::apply(const DependencyEnded& input) {
  if (!task_ || std::erase(task_->after, input.task.id) == 0) {
    return;
  }
  dirty_ = true;
  if (input.task.status != RunStatus::Completed) {
    stop({FailureCode::DependencyFailed,
          fmt::format("It was to follow task {}, which ended as {}. Delegate it again if it is still wanted.",
                      input.task.id.value, nameOf(*input.task.status))});
  } else {
    step_.queue.addText(task_->childRunId, describeDependency(input.task), !task_->after.empty());
  }
}

void Tasks::noteReply(const TurnItem& item) {
  constexpr std::size_t storedSummaryBytes = 8192;
  if (task_) {
    task_->summary = firstBytes(item.text, storedSummaryBytes);
    task_->replyItem = item.ordinal;
  }
}

void Tasks::noteRemoteResult(const RemoteProgress& progress) {
  if (task_) {
    task_->output = progress.output;
    task_->remoteWorkspace = progress.workspace;
  }
}

void Tasks::noteEnd(const Run& run) {
  // Taking another message out of the queue says nothing of how the work went.
  if (task_ &&
      (run.status != RunStatus::Cancelled || run.id == task_->childRunId || run.firstItem || run.isWake)) {
    task_->status = run.status;
    task_->resultRunId = run.id;
    task_->failure = run.failure;
    task_->verification = run.verification;
    task_->executedModel = run.executedModel ? run.executedModel : task_->executedModel;
  }
}

void Tasks::demandOutput() {
  if (!std::exchange(task_->remindedOfOutput, true)) {
    step_.turns.retry("You have not submitted your result. Call the t3_submit_output tool with JSON that "
                      "fits this schema: " +
                      *task_->outputSchema);
  } else {
    step_.turns.fail(FailureCode::EmptyResult, "The agent ended without submitting the output that was asked "
                                               "for. Read its reply, or send it a message.");
  }
}

Result<> Tasks::apply(SubmitOutput command) {
  if (!run_ || run_->id != command.runId) {
    return fail(ErrorCode::ParentNotActive,
                "That run has ended. Submit the output during the turn that is asked for it.");
  }
  if (task_ && task_->outputSchema) {
    task_->output = command.output;
  }
  step_.turns.active().output = std::move(command.output);
  emit(*run_);
  return {};
}

void Tasks::tellParentOfRequests() {
  if (!task_) {
    return;
  }
  const bool needsPerson = !std::ranges::all_of(state_.pendingRequests, isQuestion) ||
                           step_.life.awaited() == Awaited::TaskRequest;
  const bool isAsking = std::ranges::any_of(state_.pendingRequests, isQuestion);
  if (task_->needsPerson != needsPerson || task_->isAsking != isAsking) {
    task_->needsPerson = needsPerson;
    task_->isAsking = isAsking;
    tell(task_->parentThreadId, TaskBlocked{task_->id, needsPerson, isAsking});
  }
}

void Tasks::apply(StopTask input) {
  if (task_ && task_->id == input.taskId) {
    stop(std::move(input.cause));
  }
}

/// For a queue that has been put on hold, which the task's parent must not wait for.
void Tasks::stopIfQueued(const Failure& cause) {
  if (task_ && step_.queue.find(task_->childRunId) && !task_->stopCause) {
    task_->stopCause = cause;
  }
}

void Tasks::stop(Failure cause) {
  if (task_->stopCause) {
    return;
  }
  task_->stopCause = cause;
  // The run ends before its check is dropped, so that it still shows as unchecked.
  step_.turns.finishWaiting();
  step_.checks.dropOwed();
  dirty_ = true;
  // What a person has queued is not the task's.
  for (std::size_t index = state_.queue.size(); index-- > 0;) {
    if (const Run& run = state_.queue[index]; isAutomatic(run) || run.firstItem || run.recoveries > 0) {
      step_.queue.cancel(run.id, {FailureCode::Stopped, cause.message});
    }
  }
  step_.children.cancelAll(cause);
  step_.recovery.cancel();
  step_.watches.endAll();
  step_.workspace.stopPreparing();
  step_.turns.stop(std::move(cause));
}

void Tasks::settle() {
  if (!task_ || (task_->stopCause && run_ && control_.interruption)) {
    return;
  }
  if (task_->stopCause) {
    task_->status = isPastCap(*task_->stopCause) ? RunStatus::Failed : RunStatus::Cancelled;
    task_->failure = task_->stopCause;
  } else if (!task_->status || !isIdle() || control_.continuation ||
             (thread_.limitRecovery && thread_.limitRecovery->autoResume) ||
             (task_->status == RunStatus::Completed &&
              (control_.checkOwed || hasWorkOut(thread_, control_) || step_.queue.find(task_->childRunId)))) {
    return;
  }

  DelegatedTask ended = *std::exchange(task_, std::nullopt);
  ended.completedAt = context_.now;
  step_.queue.cancel(ended.childRunId, {FailureCode::Stopped, "Its task has ended."});
  step_.checks.dropOwed();
  step_.children.cancelAll({FailureCode::Stopped, "The task that it was part of has ended."});
  // Most children get no second message, and an idle agent takes much memory.
  if (!run_ && !hasBackground()) {
    step_.agents.stop();
  }
  addEvent(TaskEvent{ended});
  tell(ended.parentThreadId, TaskEnded{ended});
}

} // namespace t3::core
