#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t maxFailureCharacters = 2000;
constexpr std::size_t maxMergedBytes = 1U << 20U;

ItemStatus itemStatusAfter(RunStatus status) {
  return status == RunStatus::Completed ? ItemStatus::Completed
         : status == RunStatus::Failed  ? ItemStatus::Failed
                                        : ItemStatus::Interrupted;
}

} // namespace

void Step::advance() {
  if (!context_.online) {
    return;
  }
  beginContinuation();
  beginNextRun();
  if (state_.activeRun && state_.activeRun->status == RunStatus::Starting && !control_.remote) {
    driveAgent();
  }
}

void Step::forgetFailure() {
  thread_.lastError.reset();
  thread_.lastErrorClass.reset();
  thread_.usageLimitResetAt.reset();
  thread_.limitRecovery.reset();
  control_.limited.reset();
}

void Step::beginNextRun() {
  const Run* next = state_.nextRun();
  const bool worksHere = !control_.remote;
  if (holdForLimit(worksHere ? next : nullptr) || next == nullptr || (worksHere && context_.checkoutHeld) ||
      control_.intent || control_.move) {
    return;
  }
  const bool prepares = lacksWorktree();
  if (worksHere && !prepares && !context_.placeFree) {
    return;
  }
  const bool waited = unannounced_ != next->id;
  const auto place = state_.queue.begin() + static_cast<std::ptrdiff_t>(*findQueued(next->id));
  Run& run = state_.activeRun.emplace(std::move(*place));
  state_.queue.erase(place);
  state_.control.launches = 0;
  control_.reverts.clear();
  control_.savedForRevert.reset();
  forgetFailure();

  const bool shown = run.firstItem.has_value();
  run.firstItem = run.firstItem.value_or(thread_.itemCount);
  run.status = prepares ? RunStatus::Preparing : RunStatus::Starting;
  run.queuePosition.reset();
  if (!shown && breaksLoop(run)) {
    return;
  }
  if (prepares) {
    beginPreparing();
  } else if (worksHere) {
    chooseProviderThread();
    orderStart();
  } else {
    control_.remote->mayRun = true;
  }
  emit(run);
  if (!shown) {
    showMessage(*run.message, waited ? InputIntent::QueuedTurn : InputIntent::TurnStart).isWake = run.isWake;
  }
}

bool Step::breaksLoop(const Run& run) {
  if ((!run.isWake && !run.message->isAutomatic()) || ++control_.automaticTurns <= context_.automaticTurns) {
    return false;
  }
  showMessage(*run.message, InputIntent::QueuedTurn).isWake = run.isWake;
  for (Run& later : state_.queue) {
    if ((later.isWake || later.message->isAutomatic()) && !std::exchange(later.queueHeld, true)) {
      emit(later);
    }
  }
  control_.paused = true;
  endRun(RunStatus::Failed,
         Failure{FailureCode::LoopDetected,
                 fmt::format(
                     "Agents started {} turns in a row in this thread with no person behind them, so it is "
                     "paused. Look at what they are doing, then send a message to go on.",
                     context_.automaticTurns)});
  beginNextRun();
  return true;
}

Result<> Step::apply(Recover /*input*/) {
  const auto& agent = state_.control.agent;
  prepare();
  takesCheckpoint_ = true;
  recoverIntent();
  inspectChange();
  catchUp();
  releaseAttachments();
  if (control_.droppingRefs) {
    decided_.effects.emplace_back(owedDrop());
  }
  if (control_.job && !control_.job->deadline) {
    decided_.effects.emplace_back(StopJob{});
  }
  if (agent && agent->phase == AgentPhase::Stopping) {
    decided_.effects.emplace_back(StopAgent{agent->id});
  }
  // The time without a daemon was not the agent's, and its output from then is still to be read.
  if (agent && agent->deadline && agent->phase != AgentPhase::Interrupting) {
    const Duration allowed = agent->phase == AgentPhase::Starting ? context_.agentStart : interruptGrace;
    state_.control.agent->deadline = std::max(*agent->deadline, context_.now + allowed);
    dirty_ = true;
  }
  return {};
}

void Step::startTurn() {
  Run& run = *state_.activeRun;
  const Agent& agent = *state_.control.agent;
  thread_.hasActionableProposedPlan = false;
  run.status = RunStatus::Running;
  run.startedAt = run.startedAt.value_or(context_.now);
  run.executedModel = agent.model;
  // What came before the prompt, from an earlier attempt or an agent on its way out, is no answer to it.
  run.replyItem.reset();
  run.usedTools = false;
  thread_.latestRunStartedAt = run.startedAt;
  StartTurn start{.prompt = {context_.newId(), std::move(run.message->text)},
                  .attachments = std::move(run.message->attachments)};
  control_.charged = {};
  carryMessages(start);
  if (control_.needsHandoff) {
    // After a restart the run's own earlier items are history too.
    start.handoffBefore = run.attempt > 1 ? state_.control.restartItem : *run.firstItem;
    on(Notice{"This agent does not have the earlier conversation, so it starts a new one and is given the "
              "latest messages of this thread."});
  }
  for (Transfer& transfer : control_.transfers) {
    if (const auto text = std::exchange(transfer.text, std::nullopt)) {
      control_.mergedText = keepHeadAndTail(control_.mergedText + "\n\n" + *text, maxMergedBytes);
    }
  }
  start.prompt.text += control_.mergedText;
  if (run.outputSchema && run.attempt == 1) {
    start.prompt.text += "\n\nBefore you end, call the t3_submit_output tool with your result as JSON that "
                         "fits this schema: " +
                         *run.outputSchema;
  }
  run.message.reset();
  decided_.effects.emplace_back(std::move(start));
  emit(run);
}

void Step::on(TurnEnded event) {
  control_.agent->lastTurnEndedAt = context_.now;
  dirty_ = true;
  if (!state_.activeRun || state_.activeRun->status != RunStatus::Running) {
    // The agent began it by itself, while a run was waiting for something else.
    if (event.usage && control_.agent->phase == AgentPhase::Ready) {
      on(UsageAdded{*event.usage});
    }
    return;
  }
  Run& run = *state_.activeRun;
  if (event.usage) {
    chargeTurn(*event.usage);
  }
  if (event.outcome == TurnOutcome::Completed) {
    on(PromptSettled{});
    closeMessages([](const PendingMessage& each) { return !each.promptId.empty(); }, ItemStatus::Completed);
  }
  control_.charged = {};
  run.nativeTurn = std::move(event.nativeTurn);
  if (state_.control.interruption) {
    // What the turn started may still be running, so the run ends only with the whole tree.
    stopAgent();
  } else if (event.outcome == TurnOutcome::Interrupted) {
    endRun(RunStatus::Interrupted,
           Failure{FailureCode::Stopped, "The turn was cancelled. Send a message to go on."});
  } else if (event.outcome == TurnOutcome::Failed) {
    failRun(event.failure.value_or(Failure{FailureCode::ProviderError, "The agent's turn failed."}));
  } else if (event.wasCommand) {
    closeItems(ItemStatus::Completed);
    judgeTurn();
  } else {
    completeTurn();
  }
}

void Step::completeTurn() {
  closeItems(ItemStatus::Completed);
  const Run& run = *state_.activeRun;
  if (!run.replyItem && !run.usedTools && !run.selfStarted) {
    endRun(RunStatus::Failed,
           Failure{FailureCode::EmptyResult,
                   "The agent ended its turn without saying or doing anything. Send the message again."});
    return;
  }
  const AgentSetup& setup = state_.control.agent->setup;
  if (setup.interactionMode == InteractionMode::Plan && run.replyItem && !thread_.hasActionableProposedPlan &&
      !context_.provider(setup.modelSelection.instanceId).proposesPlans) {
    thread_.hasActionableProposedPlan = true;
    state_.control.planItem = run.replyItem;
  }
  judgeTurn();
}

Result<> Step::apply(const Interrupt& command) {
  const auto& active = state_.activeRun;
  if (!active && !command.runId) {
    stopPreparing();
    dropRecovery();
  }
  if (command.holdQueue && command.byPerson) {
    control_.paused = true;
    dirty_ = true;
  }
  const Run* target = active ? &*active : state_.nextRun();
  if (command.runId && !command.holdQueue && (!active || *command.runId != active->id)) {
    const auto queued = findQueued(*command.runId);
    target = queued ? &state_.queue[*queued] : nullptr;
  }
  const std::string reason = ellipsize(oneLine(command.reason.value_or("")), maxFailureCharacters);
  std::string why = reason.empty() ? "The run was stopped." : "The run was stopped: " + reason;
  if (target == nullptr) {
    if (command.holdQueue) {
      const std::int64_t runsBefore = thread_.runCount;
      closeDown({FailureCode::Stopped, why});
      if (!active && thread_.runCount > runsBefore) {
        decided_.outcome = {thread_.latestRunId.optional(), RunStatus::Interrupted};
      }
    } else if (!command.runId && !thread_.pendingBackgroundTasks.empty()) {
      stopIdleAgent({FailureCode::Stopped, std::move(why)});
    }
    if (active && command.runId.value_or(active->id) == active->id) {
      decided_.outcome = {active->id, active->status};
    }
    return {};
  }
  decided_.outcome.runId = target->id;
  const bool queued = target->status == RunStatus::Queued;
  const RunStatus ending = control_.ending ? control_.ending->status : RunStatus::Interrupted;
  if (command.holdQueue) {
    closeDown({FailureCode::Stopped, why});
  } else if (queued) {
    cancelQueued(*findQueued(target->id), std::move(why));
  } else {
    interrupt({.cause = {FailureCode::Stopped, std::move(why)}});
  }
  decided_.outcome.status = queued ? RunStatus::Cancelled : active ? active->status : ending;
  return {};
}

void Step::interrupt(Interruption interruption) {
  control_.continuation.reset();
  // The turn is over already, and its checkpoint is taken all the same.
  if (control_.ending) {
    finishWaiting();
    return;
  }
  if (state_.activeRun->status == RunStatus::Preparing) {
    stopPreparing();
  }
  stopChecking();
  auto& pending = state_.control.interruption;
  // A message that was waiting to restart the turn stays in the conversation.
  if (pending && pending->restartWith) {
    showMessage(*pending->restartWith, InputIntent::Steer);
  }
  pending = std::move(interruption);
  dirty_ = true;
  auto& agent = state_.control.agent;
  if (!agent) {
    finishInterruption();
  } else if (state_.activeRun->status != RunStatus::Running) {
    stopAgent();
  } else if (agent->phase == AgentPhase::Ready) {
    agent->phase = AgentPhase::Interrupting;
    agent->deadline = context_.now + interruptGrace;
    closeRequests(RequestStatus::Cancelled);
    decided_.effects.emplace_back(InterruptTurn{});
  }
}

void Step::finishInterruption() {
  Interruption interruption = *std::exchange(state_.control.interruption, std::nullopt);
  if (!interruption.restartWith) {
    // A task has its own status for this.
    const FailureCode code = interruption.cause.code;
    const bool isPastCap = code == FailureCode::DeadlineExceeded || code == FailureCode::BudgetExceeded;
    endRun(isPastCap && !control_.task ? RunStatus::Failed : RunStatus::Interrupted,
           std::move(interruption.cause));
    return;
  }
  closeItems(ItemStatus::Interrupted);
  Run& run = *state_.activeRun;
  ++run.attempt;
  run.status = RunStatus::Starting;
  run.modelSelection = thread_.modelSelection;
  run.interactionMode.reset();
  lapseOpeningMessages();
  run.message = std::move(interruption.restartWith);
  state_.control.launches = 0;
  state_.control.restartItem = thread_.itemCount;
  chooseProviderThread();
  emit(run);
  showMessage(*run.message, InputIntent::Steer);
}

void Step::endRun(RunStatus status, std::optional<Failure> failure) {
  closeSecretRequests();
  closeItems(itemStatusAfter(status));
  control_.leaveBy.reset();
  control_.charged = {};
  control_.checkOwed = control_.checkOwed && status == RunStatus::Completed;
  Run& run = *state_.activeRun;
  const bool ordered = orderEnd(run, status);
  run.checkpointed = ordered && control_.lastCheckpoint;
  // A stop must show at once, however long the checkpoint takes.
  if (!ordered || status == RunStatus::Interrupted) {
    finishRun({status, std::move(failure)});
    return;
  }
  control_.ending = {status, std::move(failure)};
  run.status = RunStatus::Waiting;
  emit(run);
}

void Step::finishWaiting() {
  if (control_.ending) {
    finishRun(*std::exchange(control_.ending, std::nullopt));
  }
}

void Step::finishRun(Ending ending) {
  auto& [status, failure] = ending;
  if (failure) {
    failure->message = ellipsize(oneLine(failure->message), maxFailureCharacters);
    if (status == RunStatus::Failed) {
      thread_.lastError = failure->message;
      thread_.lastErrorClass = classOf(failure->code);
      thread_.usageLimitResetAt = failure->resetAt;
      wake();
      addClosedItem(ErrorReport{failure->code}, ItemStatus::Failed, failure->message);
    } else {
      addClosedItem(InterruptResult{}, ItemStatus::Completed, failure->message);
    }
  }
  // The run that goes on with this one carries its messages.
  if (!state_.activeRun->continued) {
    lapseOpeningMessages();
    returnSteers();
  }
  Run run = *std::exchange(state_.activeRun, std::nullopt);
  run.status = status;
  run.completedAt = thread_.latestRunCompletedAt = context_.now;
  run.failure = std::move(failure);
  run.awaitsTasks = status == RunStatus::Completed &&
                    (control_.checkOwed || !control_.news.empty() || control_.awaitedChildren() > 0);
  if (const auto& check = run.verification) {
    thread_.checkEdits = check->edits.empty() ? std::nullopt : std::optional(countEdits(check->edits));
  }
  run.message.reset();
  run.lastItem = thread_.itemCount - 1;
  emit(run);
  if (std::ranges::any_of(thread_.pendingBackgroundTasks, &BackgroundTask::isSubagent)) {
    control_.backgroundRun = run;
  }
  if (!control_.remote) {
    noteLimit(run);
  }
}

} // namespace t3::core
