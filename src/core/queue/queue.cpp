#include "../step.hpp"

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

Result<> Queue::checkNotArchived() const {
  return thread_.archivedAt
             ? fail(ErrorCode::ThreadNotSendable, "The thread is archived. Unarchive it first.")
             : Result<>();
}

Result<> Queue::checkRoom() const {
  if (thread_.archivedAt || queue_.size() >= maxQueuedRuns) {
    return fail(ErrorCode::ThreadNotSendable,
                "The thread is archived, or its queue is full. Fix that first.");
  }
  return {};
}

Result<> Queue::apply(SendMessage command) {
  T3_TRY(checkPrompt(command.message.text, !command.message.attachments.empty()));
  T3_TRY(checkNotArchived());
  if (thread_.companionOf) {
    return fail(ErrorCode::ThreadNotSendable,
                "That thread only holds a worktree for thread {}. Send to that one.",
                thread_.companionOf->value);
  }
  if (const auto& child = thread_.remoteChild; child && thread_.runCount > 0) {
    return fail(ErrorCode::ThreadNotSendable,
                "That thread is on {}. Send to it with the environmentId {}. Once its task has ended that "
                "brings no wake, so then delegate a new one.",
                child->label, child->environmentId);
  }
  command.message.unprompted = command.cause == SendCause::News;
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

  step_.life.reactivate();
  step_.landings.noteMessage(command);
  if (command.modelSelection && *command.modelSelection != thread_.modelSelection) {
    step_.life.selectModel(std::move(*command.modelSelection));
  }
  if (!automatic) {
    paused_ = paused_ && command.cause == SendCause::Schedule;
    automaticTurns_ = 0;
    step_.recovery.forgetResumes();
  }
  latestMessageAt_ = context_.now;
  step_.timeline.dropPlan();
  outcome_ = {.messageId = command.message.id, .delivery = delivery};
  if (command.task && !control_.task) {
    step_.tasks.open(*command.task, command.message.text);
  }
  if (control_.task && command.message.sender == control_.task->parentThreadId) {
    outcome_.taskId = control_.task->id;
  }
  if (delivery == Delivery::Queued) {
    enqueue(std::move(command));
    return {};
  }
  automaticTurns_ += automatic ? 1 : 0;
  if (delivery == Delivery::Steered) {
    step_.messages.steer(std::move(command.message), InputIntent::Steer);
  } else {
    step_.turns.interrupt({.restartWith = std::move(command.message)});
  }
  outcome_.runId = run_->id;
  outcome_.status = run_->status;
  return {};
}

Result<> Queue::sendNews(std::string text) {
  return apply(SendMessage{
      .message = systemMessage(std::move(text)), .mode = SendMode::Auto, .cause = SendCause::News});
}

Result<Delivery> Queue::chooseDelivery(const SendMessage& command) const {
  const bool hitsTarget = run_ && command.targetRunId.value_or(run_->id) == run_->id;
  // A message past the limit must become a run of its own, for `breakLoop` to see it.
  const bool loops = command.message.isAutomatic() && automaticTurns_ >= context_.automaticTurns;
  const bool needsOwnRun = command.outputSchema || loops || (command.task && !control_.task);
  if (needsOwnRun && command.mode == SendMode::Restart && hitsTarget) {
    return Delivery::Queued;
  }
  const bool leavesPlanMode = thread_.interactionMode == InteractionMode::Plan && control_.agent &&
                              control_.agent->setup.interactionMode != InteractionMode::Plan;
  const bool joins = hitsTarget && step_.messages.canSteer() && !leavesPlanMode && !command.freshContext &&
                     !needsOwnRun && !step_.messages.isCommand(command.message) &&
                     command.modelSelection.value_or(run_->modelSelection) == run_->modelSelection;
  if (command.mode == SendMode::Restart) {
    if (!hitsTarget || !runIs(RunStatus::Running) || control_.interruption) {
      return fail(ErrorCode::ThreadNotSendable,
                  "That turn is not running, so it cannot be restarted. Queue the message.");
    }
    return Delivery::Restarted;
  }
  // A steer for a run that has only just ended becomes the next turn.
  if (command.mode == SendMode::Steer && !run_ && !command.targetRunId) {
    return fail(ErrorCode::ThreadNotSendable,
                "No turn is running, so there is nothing to steer. Queue the message.");
  }
  return joins && command.mode != SendMode::Queue ? Delivery::Steered : Delivery::Queued;
}

void Queue::enqueue(SendMessage command) {
  const bool byPerson = command.cause == SendCause::Caller && !command.message.isAutomatic();
  // A person's message that must wait anyway does not overtake their earlier ones that are on hold.
  const bool joinsHeld =
      byPerson && command.mode == SendMode::Queue && run_ &&
      std::ranges::any_of(queue_, [](const Run& run) { return run.queueHeld && !isAutomatic(run); });
  Run run{.id = command.runId ? std::move(*command.runId) : RunId{context_.newId()},
          .queueHeld = paused_ || joinsHeld,
          .freshContext = command.freshContext,
          .message = std::move(command.message),
          .outputSchema = std::move(command.outputSchema),
          .sourcePlanRef = std::move(command.sourcePlanRef)};
  // If the thread enters plan mode while it waits, only a person's message keeps its right to edit.
  if (byPerson || thread_.interactionMode == InteractionMode::Plan) {
    run.interactionMode = thread_.interactionMode;
  }
  if (control_.task && control_.task->childRunId.value.empty()) {
    step_.tasks.setRun(run.id);
    run.queueHeld = !control_.task->after.empty();
  }
  outcome_.runId = run.id;
  const bool started = addAndStart(std::move(run));
  // `breakLoop` ends a run as soon as it begins.
  outcome_.status = !started ? RunStatus::Queued : run_ ? run_->status : RunStatus::Failed;
  outcome_.delivery = started ? Delivery::Started : Delivery::Queued;
}

void Queue::number(Run& run) {
  run.id = run.id.value.empty() ? RunId{context_.newId()} : run.id;
  run.threadId = thread_.id;
  run.ordinal = ++runCount_;
  run.requestedAt = context_.now;
  latestRunId_ = run.id;
}

Run& Queue::append(Run run) {
  number(run);
  run.modelSelection = thread_.modelSelection;
  run.userMessageId = run.message->id;
  run.queuePosition = queue_.empty() ? 1 : queue_.back().queuePosition.value_or(0) + 1;
  return queue_.emplace_back(std::move(run));
}

void Queue::insertNew(Run run, std::size_t place) {
  emit(append(std::move(run)), true);
  move(queue_.size() - 1, place);
}

// A run that can begin at once is never shown as queued.
bool Queue::addAndStart(Run run) {
  unannounced_ = append(std::move(run)).id;
  step_.turns.advance();
  const bool started = !unannounced_;
  if (!started) {
    emit(queue_.back());
  }
  return started;
}

/// It goes to the head, and is shown as queued only if it cannot start again at once.
void Queue::putBack(Run run) {
  for (Run& later : queue_) {
    later.queuePosition = later.queuePosition.value_or(0) + 1;
    emit(later);
  }
  run.status = RunStatus::Queued;
  run.queuePosition = 1;
  const RunId id = queue_.emplace_front(std::move(run)).id;
  step_.turns.advance();
  if (find(id)) {
    emit(queue_.front());
  }
}

Result<std::size_t> Queue::find(const RunId& id) const {
  const auto found = std::ranges::find(queue_, id, &Run::id);
  if (found == queue_.end()) {
    return fail(ErrorCode::RunNotFound, "Run {} is not in the thread's queue. It may have started or ended.",
                id.value);
  }
  return static_cast<std::size_t>(found - queue_.begin());
}

Run Queue::take(const RunId& id) {
  const auto place = std::ranges::find(queue_, id, &Run::id);
  Run run = std::move(*place);
  queue_.erase(place);
  run.queuePosition.reset();
  run.queueHeld = false;
  return run;
}

void Queue::addText(const RunId& id, const std::string& text, bool held) {
  if (Run* run = findBy(queue_, id, &Run::id)) {
    run->message->text += text;
    run->queueHeld = held;
    emit(*run);
  }
}

void Queue::replaceModel(const std::string& instanceId, const ModelSelection& selection) {
  for (Run& run : queue_) {
    if (run.modelSelection.instanceId == instanceId) {
      run.modelSelection = selection;
    }
  }
}

void Queue::setHeld(Run& run, bool held) {
  if (std::exchange(run.queueHeld, held) != held) {
    emit(run);
  }
}

void Queue::hold() {
  // With no run active, the next one is the one that is being stopped.
  if (const Run* next = state_.nextRun()) {
    cancel(next->id, {FailureCode::Stopped, "The run was stopped before it started."});
  }
  step_.messages.hold();
  for (Run& run : queue_) {
    setHeld(run, true);
  }
}

bool Queue::breakLoop() {
  if (!isAutomatic(*run_) || ++automaticTurns_ <= context_.automaticTurns) {
    return false;
  }
  step_.messages.show(*run_->message, InputIntent::QueuedTurn, run_->isWake);
  for (Run& later : queue_) {
    setHeld(later, later.queueHeld || isAutomatic(later));
  }
  pause();
  step_.turns.fail(FailureCode::LoopDetected,
                   fmt::format("Agents started {} turns in a row in this thread with no person behind them, "
                               "so it is paused. Look at what they are doing, then send a message to go on.",
                               context_.automaticTurns));
  return true;
}

Result<> Queue::apply(ResumeQueue command) {
  T3_TRY(checkNotArchived());
  if (paused_ && !command.byPerson) {
    return fail(ErrorCode::ThreadNotSendable, "Only a person can resume this thread. Tell the user.");
  }
  if (std::exchange(paused_, false)) {
    edit(automaticTurns_) = 0;
  }
  for (Run& run : queue_) {
    const auto& task = control_.task;
    const bool followsOthers = task && !task->after.empty() && run.id == task->childRunId;
    setHeld(run, run.queueHeld && followsOthers);
  }
  return {};
}

Result<> Queue::apply(const CancelQueued& command) {
  T3_LET(index, find(command.runId));
  step_.messages.close(queue_[index].message->id, ItemStatus::Failed);
  cancel(command.runId, {FailureCode::Stopped, "The message was taken out of the queue."});
  return {};
}

void Queue::cancel(const RunId& id, Failure cause) {
  if (find(id)) {
    Run run = take(id);
    if (run.firstItem) {
      step_.messages.lapse(run.message->id);
    }
    step_.turns.recordEnd(run, {RunStatus::Cancelled, std::move(cause)});
  }
}

Result<> Queue::apply(EditQueued command) {
  T3_LET(index, find(command.runId));
  Run& run = queue_[index];
  std::vector<Attachment> attachments = command.attachments.value_or(run.message->attachments);
  T3_TRY(checkPrompt(command.text, !attachments.empty()));
  if (run.firstItem) {
    return invalid("That message is in the conversation already. Cancel the run and send another.");
  }
  run.message->text = std::move(command.text);
  if (command.attachments) {
    step_.life.noteAttachments(run.message->attachments);
  }
  run.message->attachments = std::move(attachments);
  emit(run);
  return {};
}

Result<> Queue::apply(const HoldQueued& command) {
  T3_LET(index, find(command.runId));
  setHeld(queue_[index], command.held);
  return {};
}

Result<> Queue::apply(const ReorderQueued& command) {
  T3_LET(from, find(command.runId));
  T3_LET(before, command.beforeRunId ? find(*command.beforeRunId) : Result<std::size_t>(queue_.size()));
  move(from, before > from ? before - 1 : before);
  return {};
}

Result<> Queue::apply(const StartQueued& command) {
  T3_LET(index, find(command.runId));
  T3_TRY(checkNotArchived());
  edit(paused_) = false;
  automaticTurns_ = 0;
  setHeld(queue_[index], false);
  move(index, 0);
  return {};
}

void Queue::move(std::size_t from, std::size_t to) {
  for (std::size_t at = from; at != to;) {
    const std::size_t next = at < to ? at + 1 : at - 1;
    std::swap(queue_[at], queue_[next]);
    std::swap(queue_[at].queuePosition, queue_[next].queuePosition);
    emit(queue_[at]);
    at = next;
  }
  if (from != to) {
    emit(queue_[to]);
  }
}

Result<> Queue::apply(const PromoteQueued& command) {
  T3_LET(index, find(command.runId));
  // A run that waited for its worktree is in the conversation already, and would show twice.
  if (!step_.messages.canSteer() || queue_[index].firstItem ||
      command.targetRunId.value_or(run_->id) != run_->id) {
    return fail(ErrorCode::ThreadNotSendable,
                "That turn cannot be steered now. The message stays in the queue.");
  }
  if (step_.messages.isCommand(*queue_[index].message)) {
    return fail(ErrorCode::ThreadNotSendable, "A command cannot join a running turn. It stays in the queue.");
  }
  Message message = *std::exchange(queue_[index].message, std::nullopt);
  cancel(command.runId, {FailureCode::Stopped, "The message joined the running turn."});
  step_.messages.steer(std::move(message), InputIntent::PromotedQueuedToSteer);
  return {};
}

} // namespace t3::core
