#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {

Result<> checkPrompt(std::string_view text, bool hasAttachments) {
  if (trim(text).empty() && !hasAttachments) {
    return invalid("The message is blank. Say what the agent should do.");
  }
  if (countCharacters(text) > maxPromptCharacters) {
    return fail(ErrorCode::TooLarge, "The message is longer than the limit of 120,000 characters. Put the "
                                     "text in a file, and name the file.");
  }
  return {};
}

Result<> Step::apply(SendMessage command) {
  T3_TRY(checkPrompt(command.message.text, !command.message.attachments.empty()));
  if (thread_.archivedAt) {
    return fail(ErrorCode::ThreadNotSendable, "The thread is archived. Unarchive it first.");
  }
  if (const auto& child = thread_.remoteChild; child && thread_.runCount > 0) {
    return fail(ErrorCode::ThreadNotSendable,
                "That thread is on {}. Send to it with the environmentId {}. Once its task has ended that "
                "brings no wake, so then delegate a new one.",
                child->label, child->environmentId);
  }
  command.message.unprompted = command.cause == SendCause::News;
  const auto sender = command.message.sender;
  const bool automatic = command.message.isAutomatic();
  if (automatic && control_.paused) {
    return fail(ErrorCode::ThreadNotSendable,
                "The thread is paused until a person resumes it. Do not try again; tell the user.");
  }
  if (automatic && control_.task && control_.task->stopCause) {
    return fail(ErrorCode::ThreadNotSendable,
                "The thread's task is being stopped. Send the message once it has ended.");
  }
  T3_LET(delivery, chooseDelivery(command));
  if (delivery == Delivery::Queued && state_.queue.size() >= maxQueuedRuns) {
    return fail(ErrorCode::ThreadNotSendable,
                "The thread has {} queued messages, the limit. Wait, or cancel some.", maxQueuedRuns);
  }

  wake();
  if (command.modelSelection && *command.modelSelection != thread_.modelSelection) {
    selectModel(std::move(*command.modelSelection));
  }
  if (!automatic) {
    control_.paused = control_.paused && command.cause == SendCause::Schedule;
    control_.automaticTurns = 0;
    control_.fruitlessResumes = 0;
  }
  thread_.latestUserMessageAt = context_.now;
  thread_.hasActionableProposedPlan = false;
  decided_.outcome = {.messageId = command.message.id, .delivery = delivery};
  if (command.task && !control_.task) {
    openTask(*command.task, command.message.text);
  }
  if (control_.task && sender == control_.task->parentThreadId) {
    decided_.outcome.taskId = control_.task->id;
  }
  if (delivery == Delivery::Queued) {
    enqueue(std::move(command));
    return {};
  }
  control_.automaticTurns += automatic ? 1 : 0;
  if (delivery == Delivery::Steered) {
    steer(std::move(command.message), InputIntent::Steer);
  } else {
    interrupt({.restartWith = std::move(command.message)});
  }
  decided_.outcome.runId = state_.activeRun->id;
  decided_.outcome.status = state_.activeRun->status;
  return {};
}

Result<Delivery> Step::chooseDelivery(const SendMessage& command) const {
  const auto& active = state_.activeRun;
  const bool hitsTarget = active && command.targetRunId.value_or(active->id) == active->id;
  // A message past the limit must become a run of its own, for the loop breaker to see it.
  const bool loops = command.message.isAutomatic() && control_.automaticTurns >= context_.automaticTurns;
  const bool needsOwnRun = command.outputSchema || loops || (command.task && !control_.task);
  if (needsOwnRun && command.mode == SendMode::Restart && hitsTarget) {
    return Delivery::Queued;
  }
  const bool leavesPlanMode = thread_.interactionMode == InteractionMode::Plan && control_.agent &&
                              control_.agent->setup.interactionMode != InteractionMode::Plan;
  const bool joins = hitsTarget && canSteer() && !leavesPlanMode && !command.freshContext && !needsOwnRun &&
                     command.modelSelection.value_or(active->modelSelection) == active->modelSelection;
  switch (command.mode) {
  case SendMode::Restart:
    if (!hitsTarget || active->status != RunStatus::Running || state_.control.interruption) {
      return fail(ErrorCode::ThreadNotSendable,
                  "That turn is not running, so it cannot be restarted. Queue the message.");
    }
    return Delivery::Restarted;
  case SendMode::Steer:
    // A steer for a run that has only just ended becomes the next turn.
    if (!active && !command.targetRunId) {
      return fail(ErrorCode::ThreadNotSendable,
                  "No turn is running, so there is nothing to steer. Queue the message.");
    }
    [[fallthrough]];
  case SendMode::Auto:
    return joins ? Delivery::Steered : Delivery::Queued;
  case SendMode::Queue:
    break;
  }
  return Delivery::Queued;
}

bool Step::canSteer() const {
  return state_.activeRun && state_.activeRun->status == RunStatus::Running && !state_.control.interruption &&
         !control_.leaveBy && control_.pendingMessages.size() < maxPendingMessages &&
         context_.provider(state_.activeRun->modelSelection.instanceId).canSteer;
}

RunId Step::addRun(Message message, bool freshContext, std::optional<RunId> chosenId) {
  RunId id = chosenId ? std::move(*chosenId) : RunId{context_.newId()};
  state_.queue.push_back(
      {.id = id,
       .threadId = thread_.id,
       .ordinal = ++thread_.runCount,
       .modelSelection = thread_.modelSelection,
       .userMessageId = message.id,
       .requestedAt = context_.now,
       .queuePosition = state_.queue.empty() ? 1 : state_.queue.back().queuePosition.value_or(0) + 1,
       .freshContext = freshContext,
       .message = std::move(message)});
  thread_.latestRunId = id;

  unannounced_ = id;
  return id;
}

void Step::enqueue(SendMessage command) {
  const bool byPerson = command.cause == SendCause::Caller && !command.message.isAutomatic();
  // A message that must wait its turn waits behind those that are on hold.
  const bool joinsHeld = byPerson && command.mode == SendMode::Queue && state_.activeRun &&
                         std::ranges::any_of(state_.queue, [](const Run& run) {
                           return run.queueHeld && !run.isWake && !run.message->isAutomatic();
                         });
  const RunId id = addRun(std::move(command.message), command.freshContext, std::move(command.runId));
  state_.queue.back().queueHeld = control_.paused || joinsHeld;
  // Only a person's message may build in a thread that has since been put in plan mode.
  if (byPerson || thread_.interactionMode == InteractionMode::Plan) {
    state_.queue.back().interactionMode = thread_.interactionMode;
  }
  state_.queue.back().outputSchema = std::move(command.outputSchema);
  if (auto& task = control_.task; task && task->childRunId.value.empty()) {
    task->childRunId = id;
    state_.queue.back().queueHeld = !task->after.empty();
    decided_.changes.emplace_back(TaskEvent{*task});
  }
  // A run that can begin at once is never shown as queued.
  advance();
  const bool started = !unannounced_;
  if (!started) {
    emit(state_.queue.back());
  }
  decided_.outcome.runId = id;
  // The loop breaker ends a run as soon as it begins.
  decided_.outcome.status = !started           ? RunStatus::Queued
                            : state_.activeRun ? state_.activeRun->status
                                               : RunStatus::Failed;
  decided_.outcome.delivery = started ? Delivery::Started : Delivery::Queued;
}

/// Puts the active run back at the head of the queue, where it shows only if it must wait for a place.
void Step::requeue() {
  for (Run& later : state_.queue) {
    later.queuePosition = later.queuePosition.value_or(0) + 1;
    emit(later);
  }
  state_.activeRun->status = RunStatus::Queued;
  state_.activeRun->queuePosition = 1;
  state_.queue.push_front(*std::exchange(state_.activeRun, std::nullopt));
  const RunId id = state_.queue.front().id;
  advance();
  if (findQueued(id)) {
    emit(state_.queue.front());
  }
}

void Step::steer(Message message, InputIntent intent, bool isWake) {
  PendingMessage& pending = showMessage(message, intent);
  pending.promptId = context_.newId();
  pending.sends = 1;
  pending.isSteer = true;
  pending.isWake = isWake;
  // A steer can end the turn before the agent has told of a command that it has begun.
  control_.turnIsOpen = true;
  pending.interactionMode = state_.activeRun->interactionMode;
  decided_.effects.emplace_back(
      SteerTurn{{pending.promptId, std::move(message.text)}, std::move(message.attachments)});
}

Result<std::size_t> Step::findQueued(const RunId& id) const {
  const auto found = std::ranges::find(state_.queue, id, &Run::id);
  if (found == state_.queue.end()) {
    return fail(ErrorCode::RunNotFound, "Run {} is not in the thread's queue. It may have started or ended.",
                id.value);
  }
  return static_cast<std::size_t>(found - state_.queue.begin());
}

Result<> Step::apply(ResumeQueue command) {
  if (thread_.archivedAt) {
    return fail(ErrorCode::ThreadNotSendable, "The thread is archived. Unarchive it first.");
  }
  if (control_.paused && !command.byPerson) {
    return fail(ErrorCode::ThreadNotSendable, "Only a person can resume this thread. Tell the user.");
  }
  if (std::exchange(control_.paused, false)) {
    control_.automaticTurns = 0;
    dirty_ = true;
  }
  for (Run& run : state_.queue) {
    const auto& task = control_.task;
    const bool followsOthers = task && !task->after.empty() && run.id == task->childRunId;
    if (!followsOthers && std::exchange(run.queueHeld, false)) {
      emit(run);
    }
  }
  return {};
}

void Step::holdQueue() {
  // With nothing ahead of it, the next run is the one that is being stopped.
  if (const Run* next = state_.nextRun()) {
    cancelQueued(*findQueued(next->id), "The run was stopped before it started.");
  }
  for (PendingMessage& pending : control_.pendingMessages) {
    dirty_ = !std::exchange(pending.held, true) || dirty_;
  }
  for (Run& run : state_.queue) {
    if (!std::exchange(run.queueHeld, true)) {
      emit(run);
    }
  }
}

Result<> Step::apply(const CancelQueued& command) {
  T3_LET(index, findQueued(command.runId));
  closeMessage(state_.queue[index].message->id, ItemStatus::Failed);
  cancelQueued(index, "The message was taken out of the queue.");
  return {};
}

void Step::cancelQueued(std::size_t index, std::string why, FailureCode code) {
  Run run = std::move(state_.queue[index]);
  state_.queue.erase(state_.queue.begin() + static_cast<std::ptrdiff_t>(index));
  if (run.firstItem) {
    lapseMessage(run.message->id);
  }
  run.status = RunStatus::Cancelled;
  run.completedAt = context_.now;
  run.queuePosition.reset();
  run.queueHeld = false;
  run.failure = Failure{code, std::move(why)};
  emit(run);
}

Result<> Step::apply(EditQueued command) {
  T3_LET(index, findQueued(command.runId));
  Run& run = state_.queue[index];
  std::vector<Attachment> attachments = command.attachments.value_or(run.message->attachments);
  T3_TRY(checkPrompt(command.text, !attachments.empty()));
  if (run.firstItem) {
    return invalid("That message is in the conversation already. Cancel the run and send another.");
  }
  run.message->text = std::move(command.text);
  if (command.attachments) {
    noteAttachments(run.message->attachments);
  }
  run.message->attachments = std::move(attachments);
  emit(run);
  return {};
}

Result<> Step::apply(const ReorderQueued& command) {
  T3_LET(from, findQueued(command.runId));
  T3_LET(before,
         command.beforeRunId ? findQueued(*command.beforeRunId) : Result<std::size_t>(state_.queue.size()));
  moveQueued(from, before > from ? before - 1 : before);
  return {};
}

Result<> Step::apply(const StartQueued& command) {
  T3_LET(index, findQueued(command.runId));
  if (thread_.archivedAt) {
    return fail(ErrorCode::ThreadNotSendable, "The thread is archived. Unarchive it first.");
  }
  control_.paused = false;
  control_.automaticTurns = 0;
  dirty_ = true;
  if (std::exchange(state_.queue[index].queueHeld, false)) {
    emit(state_.queue[index]);
  }
  moveQueued(index, 0);
  return {};
}

void Step::moveQueued(std::size_t from, std::size_t to) {
  auto& queue = state_.queue;
  for (std::size_t at = from; at != to;) {
    const std::size_t next = at < to ? at + 1 : at - 1;
    std::swap(queue[at], queue[next]);
    std::swap(queue[at].queuePosition, queue[next].queuePosition);
    emit(queue[at]);
    at = next;
  }
  if (from != to) {
    emit(queue[to]);
  }
}

Result<> Step::apply(const PromoteQueued& command) {
  T3_LET(index, findQueued(command.runId));
  // One that waited for its worktree is in the conversation already, and would show twice.
  if (!canSteer() || state_.queue[index].firstItem ||
      command.targetRunId.value_or(state_.activeRun->id) != state_.activeRun->id) {
    return fail(ErrorCode::ThreadNotSendable,
                "That turn cannot be steered now. The message stays in the queue.");
  }
  Message message = *std::exchange(state_.queue[index].message, std::nullopt);
  cancelQueued(index, "The message joined the running turn.");
  steer(std::move(message), InputIntent::PromotedQueuedToSteer);
  return {};
}

} // namespace t3::core
