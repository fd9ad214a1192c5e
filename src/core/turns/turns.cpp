#include "../step.hpp"

namespace t3::core {

constexpr std::size_t maxFailureCharacters = 2000;

void Turns::advance() {
  if (!context_.online) {
    return;
  }
  step_.recovery.beginContinuation();
  beginNext();
  if (runIs(RunStatus::Starting) && !remote_) {
    step_.agents.drive();
  }
}

void Turns::forgetFailure() {
  error_.reset();
  errorClass_.reset();
  limitResetAt_.reset();
  step_.recovery.forgetLimit();
}

void Turns::beginNext() {
  const Run* next = state_.nextRun();
  const bool worksHere = !remote_;
  if (step_.recovery.holdForLimit(worksHere ? next : nullptr) || next == nullptr ||
      (worksHere && context_.checkoutHeld) || step_.workspace.isBeingChanged()) {
    return;
  }
  const bool prepares = step_.workspace.lacksWorktree();
  if (worksHere && !prepares && !context_.placeFree) {
    return;
  }
  const bool waited = unannounced_ != next->id;
  Run& run = active_.emplace(step_.queue.take(next->id));
  step_.agents.resetLaunches();
  step_.checkpoints.forgetReverts();
  forgetFailure();

  const bool shown = run.firstItem.has_value();
  run.firstItem = run.firstItem.value_or(thread_.itemCount);
  run.status = prepares ? RunStatus::Preparing : RunStatus::Starting;
  if (!shown && step_.queue.breakLoop()) {
    beginNext();
    return;
  }
  if (prepares) {
    step_.workspace.beginPreparing();
  } else if (worksHere) {
    step_.agents.chooseConversation();
    step_.checkpoints.orderStart();
  } else {
    remote_->mayRun = true;
  }
  emit(run);
  if (!shown) {
    step_.messages.show(*run.message, waited ? InputIntent::QueuedTurn : InputIntent::TurnStart, run.isWake);
  }
}

void Turns::sendPrompt() {
  Run& run = *active_;
  step_.timeline.dropPlan();
  run.status = RunStatus::Running;
  startedAt_ = run.startedAt = run.startedAt.value_or(context_.now);
  run.executedModel = control_.agent->model;
  // Output from before the prompt, by an earlier attempt or an agent that was stopping, is no answer to it.
  run.replyItem.reset();
  run.usedTools = false;
  step_.tasks.resetCharge();
  StartTurn start = step_.messages.makePrompt();
  if (run.outputSchema && run.attempt == 1) {
    start.prompt.text += "\n\nBefore you end, call the t3_submit_output tool with your result as JSON that "
                         "fits this schema: " +
                         *run.outputSchema;
  }
  run.message.reset();
  addEffect(std::move(start));
  emit(run);
}

void Turns::apply(TurnBegan /*event*/) {
  finishWaiting();
  // Its files may change again, so the check starts over after this turn.
  if (control_.checking && agentIs(AgentPhase::Ready)) {
    step_.checks.stop();
    setStatus(RunStatus::Running);
  }
  if (!run_ && agentIs(AgentPhase::Ready)) {
    beginOwnRun();
    notice("The agent went on by itself.");
  }
}

void Turns::beginOwnRun() {
  const auto& agent = control_.agent;
  active_ = Run{.modelSelection = agent ? agent->setup.modelSelection : thread_.modelSelection,
                .providerThreadId = thread_.activeProviderThreadId.optional(),
                .status = RunStatus::Running,
                .startedAt = context_.now,
                .selfStarted = true,
                .firstItem = thread_.itemCount,
                .executedModel = agent ? agent->model : std::nullopt};
  step_.queue.number(*active_);
  active_->userMessageId = {"none:" + run_->id.value};
  startedAt_ = context_.now;
  forgetFailure();
  emit(*run_, true);
}

/// Background work that is about to be cut off must not look done, so it gets a run to say how it ended.
void Turns::coverBackground() {
  if (hasBackground()) {
    finishWaiting();
    if (agentIs(AgentPhase::Ready) && !run_) {
      beginOwnRun();
    }
  }
}

void Turns::setStatus(RunStatus status) {
  if (std::exchange(active_->status, status) != status) {
    emit(*run_);
  }
}

void Turns::requeue() {
  step_.queue.putBack(*std::exchange(active_, std::nullopt));
}

/// Gives the same run another turn, so that whoever waits for it hears only how it ends.
void Turns::retry(std::string text) {
  ++active_->attempt;
  active_->message = systemMessage(std::move(text));
  leaveBy_.reset();
  restartItem_ = thread_.itemCount;
  step_.messages.show(*run_->message, InputIntent::Steer);
  requeue();
}

void Turns::addUsage(const Usage& usage) {
  if (auto& run = active_ ? active_ : backgroundRun_) {
    run->usage = run->usage.value_or(Usage{});
    *run->usage += usage;
    if (!active_) {
      addEvent(RunEvent{.run = *run, .amended = true});
    }
  }
}

void Turns::releaseBackgroundRun() {
  if (!hasBackground()) {
    backgroundRun_.reset();
  }
}

void Turns::apply(TurnEnded event) {
  step_.agents.noteTurnEnd();
  if (!runIs(RunStatus::Running)) {
    // The agent began this turn by itself, while a run was waiting for something else.
    if (event.usage && agentIs(AgentPhase::Ready)) {
      step_.tasks.apply(UsageAdded{*event.usage});
    }
    return;
  }
  if (event.usage) {
    step_.tasks.chargeTurn(*event.usage);
  }
  if (event.outcome == TurnOutcome::Completed) {
    step_.messages.apply(PromptSettled{});
    step_.messages.closeIf(ItemStatus::Completed,
                           [](const PendingMessage& each) { return !each.promptId.empty(); });
  }
  step_.tasks.resetCharge();
  active_->nativeTurn = std::move(event.nativeTurn);
  if (interruption_) {
    // Commands of the turn may still be running, so the run ends only when the agent's whole tree has.
    step_.agents.stop();
  } else if (event.outcome == TurnOutcome::Interrupted) {
    end(RunStatus::Interrupted,
        Failure{FailureCode::Stopped, "The turn was cancelled. Send a message to go on."});
  } else if (event.outcome == TurnOutcome::Failed) {
    step_.recovery.failOrFallBack(
        event.failure.value_or(Failure{FailureCode::ProviderError, "The agent's turn failed."}));
  } else {
    step_.timeline.closeTurn(ItemStatus::Completed);
    event.wasCommand ? step_.checks.judgeTurn() : complete();
  }
}

void Turns::complete() {
  if (!run_->replyItem && !run_->usedTools && !run_->selfStarted) {
    fail(FailureCode::EmptyResult,
         "The agent ended its turn without saying or doing anything. Send the message again.");
    return;
  }
  const AgentSetup& setup = control_.agent->setup;
  if (setup.interactionMode == InteractionMode::Plan && run_->replyItem &&
      !thread_.hasActionableProposedPlan &&
      !context_.provider(setup.modelSelection.instanceId).proposesPlans) {
    step_.timeline.offerPlan(*run_->replyItem, true);
  }
  step_.checks.judgeTurn();
}

void Turns::apply(const Interrupt& command) {
  if (!run_ && !command.runId) {
    step_.workspace.stopPreparing();
    step_.recovery.cancel();
  }
  if (command.holdQueue && command.byPerson) {
    step_.queue.pause();
  }
  const Run* target = run_ ? &*run_ : state_.nextRun();
  if (command.runId && !command.holdQueue && (!run_ || *command.runId != run_->id)) {
    const auto queued = step_.queue.find(*command.runId);
    target = queued ? &state_.queue[*queued] : nullptr;
  }
  const std::string reason = ellipsize(oneLine(command.reason.value_or("")), maxFailureCharacters);
  const Failure cause{FailureCode::Stopped,
                      reason.empty() ? "The run was stopped." : "The run was stopped: " + reason};
  if (target == nullptr) {
    if (command.holdQueue) {
      const std::int64_t runsBefore = thread_.runCount;
      step_.life.stopAll(cause);
      if (!run_ && thread_.runCount > runsBefore) {
        outcome_ = {thread_.latestRunId.optional(), RunStatus::Interrupted};
      }
    } else if (!command.runId && hasBackground()) {
      stopIdle(cause);
    }
    if (run_ && command.runId.value_or(run_->id) == run_->id) {
      outcome_ = {run_->id, run_->status};
    }
    return;
  }
  outcome_.runId = target->id;
  const bool queued = target->status == RunStatus::Queued;
  const RunStatus ending = ending_ ? ending_->status : RunStatus::Interrupted;
  if (command.holdQueue) {
    step_.life.stopAll(cause);
  } else if (queued) {
    step_.queue.cancel(target->id, cause);
  } else {
    interrupt({cause});
  }
  outcome_.status = queued ? RunStatus::Cancelled : run_ ? run_->status : ending;
}

void Turns::tick() {
  if (leaveBy_ && *leaveBy_ <= context_.now) {
    edit(leaveBy_).reset();
    if (!interruption_) {
      interrupt({.cause = {FailureCode::Stopped, "The thread has moved to its worktree."}});
    }
  }
}

void Turns::interrupt(Interruption interruption) {
  step_.recovery.dropContinuation();
  // The turn is over already. The run ends now, and its checkpoint is still taken.
  if (ending_) {
    finishWaiting();
    return;
  }
  if (runIs(RunStatus::Preparing)) {
    step_.workspace.stopPreparing();
  }
  step_.checks.stop();
  // A message that was waiting to restart the turn stays in the conversation.
  if (interruption_ && interruption_->restartWith) {
    step_.messages.show(*interruption_->restartWith, InputIntent::Steer);
  }
  edit(interruption_) = std::move(interruption);
  control_.agent ? step_.agents.interrupt() : finishInterruption();
}

void Turns::finishInterruption() {
  // The terminal interface is ended first, and what was said in it taken in.
  if (control_.takeover) {
    return;
  }
  auto [cause, restartWith] = *std::exchange(interruption_, std::nullopt);
  if (!restartWith) {
    // If the cap was a task's, the task fails instead of the run.
    const bool fails = isPastCap(cause) && !control_.task;
    end(fails ? RunStatus::Failed : RunStatus::Interrupted, std::move(cause));
    return;
  }
  step_.timeline.closeTurn(ItemStatus::Interrupted);
  Run& run = *active_;
  ++run.attempt;
  run.status = RunStatus::Starting;
  run.modelSelection = thread_.modelSelection;
  run.interactionMode.reset();
  step_.messages.lapseOpening();
  run.message = std::move(restartWith);
  restartItem_ = thread_.itemCount;
  step_.agents.resetLaunches();
  step_.agents.chooseConversation();
  emit(run);
  step_.messages.show(*run.message, InputIntent::Steer);
}

void Turns::stopIdle(Failure cause) {
  // Stopping a server that the agent had left running does not make its finished work count as cut off.
  if (cause.code != FailureCode::Stopped || control_.hasNewJob || control_.jobsCountUntil ||
      awaitsBackground(thread_, control_)) {
    coverBackground();
  } else if (hasBackground() && !thread_.deletedAt) {
    notice("The agent's background jobs were ended. " + cause.message);
  }
  if (run_ && !interruption_) {
    interruption_ = {.cause = std::move(cause)};
  }
  step_.agents.stop();
}

void Turns::recordCutOff(const Failure& cause) {
  beginOwnRun();
  step_.checkpoints.orderStart();
  interruption_ = {.cause = cause};
  control_.agent ? step_.agents.stop() : finishInterruption();
}

void Turns::end(RunStatus status, std::optional<Failure> failure) {
  // Requests for secrets end with the turn, whose tool calls were to take the answers.
  step_.requests.closeIf(RequestStatus::Cancelled,
                         [](const Request& each) { return each.isSecret && !each.isOwn(); });
  const bool ranToEnd = status == RunStatus::Completed || status == RunStatus::Failed;
  step_.timeline.closeTurn(ranToEnd ? statusAs<ItemStatus>(status) : ItemStatus::Interrupted);
  leaveBy_.reset();
  step_.tasks.resetCharge();
  if (status != RunStatus::Completed) {
    step_.checks.dropOwed();
  }
  const bool ordered = step_.checkpoints.orderEnd(status);
  active_->checkpointed = ordered && control_.lastCheckpoint;
  // A stop must show at once, however long the checkpoint takes.
  if (!ordered || status == RunStatus::Interrupted) {
    finish({status, std::move(failure)});
    return;
  }
  ending_ = {status, std::move(failure)};
  active_->status = RunStatus::Waiting;
  emit(*run_);
}

void Turns::failWaiting(Failure failure) {
  if (ending_ && ending_->status == RunStatus::Completed) {
    ending_ = {RunStatus::Failed, std::move(failure)};
  }
}

void Turns::failNext(const Failure& failure) {
  if (const Run* next = state_.nextRun()) {
    step_.queue.cancel(next->id, failure);
    error_ = failure.message;
    errorClass_ = classOf(failure.code);
    completedAt_ = context_.now;
  }
}

void Turns::finishWaiting() {
  if (ending_) {
    finish(*std::exchange(ending_, std::nullopt));
  }
}

void Turns::finish(Ending ending) {
  if (auto& failure = ending.failure) {
    failure->message = ellipsize(oneLine(failure->message), maxFailureCharacters);
    if (ending.status == RunStatus::Failed) {
      error_ = failure->message;
      errorClass_ = classOf(failure->code);
      limitResetAt_ = failure->resetAt;
      step_.life.reactivate();
      step_.timeline.addClosed(ErrorReport{failure->code}, ItemStatus::Failed, failure->message);
    } else {
      step_.timeline.addClosed(InterruptResult{}, ItemStatus::Completed, failure->message);
    }
  }
  // If another run is to go on with this one, it carries the messages instead.
  if (!run_->continued) {
    step_.messages.lapseOpening();
    step_.messages.returnSteers();
  }
  Run run = *std::exchange(active_, std::nullopt);
  completedAt_ = context_.now;
  run.awaitsTasks = ending.status == RunStatus::Completed &&
                    (control_.checkOwed || !control_.news.empty() || control_.awaitedChildren() > 0);
  if (run.verification) {
    step_.checks.show(run.verification);
  }
  run.message.reset();
  run.lastItem = thread_.itemCount - 1;
  recordEnd(run, std::move(ending));
  if (std::ranges::any_of(thread_.pendingBackgroundTasks, &BackgroundTask::isSubagent)) {
    backgroundRun_ = run;
  }
  if (!remote_) {
    step_.recovery.noteEnd(run);
  }
}

/// Every run ends here, also one that never left the queue.
void Turns::recordEnd(Run& run, Ending ending) {
  run.status = ending.status;
  run.failure = std::move(ending.failure);
  run.completedAt = context_.now;
  // One that never began does not finish what the run before it has left undone.
  const bool isUndone = restingStatus_ == ThreadStatus::Interrupted || restingStatus_ == ThreadStatus::Failed;
  if (run.status != RunStatus::Cancelled || !isUndone) {
    restingStatus_ = statusAs<ThreadStatus>(run.status);
  }
  step_.tasks.noteEnd(run);
  step_.reviews.noteEnd(run);
  emit(run);
}

} // namespace t3::core
