#include "../step.hpp"

#include "t3/core/slash.hpp"

namespace t3::core {
namespace {

/// A message that crashes every agent is given up, so that it does not spoil all later prompts.
constexpr std::int64_t maxSends = 3;
constexpr std::size_t maxTransfers = 8;
constexpr std::size_t maxMergedBytes = 1U << 20U;

bool isQueued(const ThreadState& state, const PendingMessage& pending) {
  return std::ranges::any_of(state.queue, [&](const Run& run) { return run.message->id == pending.id; });
}

const UserMessage& sentAs(const ThreadState& state, const PendingMessage& pending) {
  return std::get<UserMessage>(state.openItem(pending.item)->item.detail);
}

/// A command may read the user's files, run a shell or lift a mode, so others can only tidy the conversation.
bool mayCommand(const Message& message) {
  return (message.origin.createdBy == CreatedBy::User && !message.isAutomatic()) ||
         trim(message.text) == "/compact" || trim(message.text) == "/clear";
}

std::string textToSend(const Message& message) {
  return mayCommand(message) ? message.text : asPlainText(message.text);
}

std::string carriedText(const PendingMessage& pending, const std::string& text) {
  if (!pending.lapsed) {
    return fmt::format("This message came before your turn was cut off, and may not have reached you. It "
                       "still holds.\n<message>\n{}\n</message>\n\n",
                       text);
  }
  return fmt::format("This earlier message of the conversation may not have reached you, since its turn was "
                     "stopped or failed.\n<message>\n{}\n</message>\n\n",
                     withoutMentions(text));
}

} // namespace

PendingMessage& Messages::show(const Message& message, InputIntent intent, bool isWake) {
  if (pending_.size() >= maxPendingMessages) {
    const std::int64_t oldest = pending_.front().item;
    closeIf(ItemStatus::Failed, [&](const PendingMessage& each) { return each.item == oldest; });
  }
  const UserMessage detail{message.id, message.origin, intent, message.attachments, message.sender};
  const TurnItem& item = step_.timeline.open(detail, ItemStatus::Pending, message.text);
  step_.timeline.preview(item);
  emit(item);
  return pending_.emplace_back(PendingMessage{
      .item = item.ordinal, .id = message.id, .unprompted = message.unprompted, .isWake = isWake});
}

bool Messages::canSteer() const {
  return runIs(RunStatus::Running) && !control_.interruption && !control_.leaveBy &&
         pending_.size() < maxPendingMessages && context_.provider(run_->modelSelection.instanceId).canSteer;
}

bool Messages::isCommand(const Message& message) const {
  const auto call = slashCallIn(message.text);
  return call && mayCommand(message) && !context_.folderExists(fmt::format("/{}", call->name));
}

void Messages::steer(Message message, InputIntent intent, bool isWake) {
  PendingMessage& pending = show(message, intent, isWake);
  pending.promptId = context_.newId();
  pending.sends = 1;
  pending.isSteer = true;
  pending.interactionMode = run_->interactionMode;
  // A steer can end the turn before the agent has reported a command that it has begun.
  step_.checkpoints.keepTurnOpen();
  addEffect(SteerTurn{{pending.promptId, textToSend(message)}, std::move(message.attachments)});
}

void Messages::closeIf(ItemStatus status, const std::function<bool(const PendingMessage&)>& which) {
  for (PendingMessage& pending : std::exchange(pending_, {})) {
    if (which(pending)) {
      step_.timeline.close(pending.item, status);
    } else {
      pending_.push_back(std::move(pending));
    }
  }
}

void Messages::close(const MessageId& id, ItemStatus status) {
  closeIf(status, [&](const PendingMessage& each) { return each.id == id; });
}

void Messages::hold() {
  for (PendingMessage& pending : pending_) {
    dirty_ |= !std::exchange(pending.held, true);
  }
}

void Messages::dropAll() {
  closeIf(ItemStatus::Failed, [](const PendingMessage&) { return true; });
  transfers_.clear();
  mergedText_.clear();
}

Result<> Messages::apply(ReceiveTransfer command) {
  // The history of a handoff, which could not go with a command.
  if (command.transfer.sourceThreadId == thread_.id) {
    notice("A command goes alone, so those messages follow with the next one that is no command.");
    needsHandoff_ = false;
    mergedText_.insert(0, "\n\n" + command.transfer.text.value_or(""));
    return {};
  }
  if (transfers_.size() == maxTransfers && transfers_.front().text) {
    return invalid("The thread has {} merges that its agent has not seen. Send it a message first.",
                   maxTransfers);
  }
  if (transfers_.size() == maxTransfers) {
    transfers_.erase(transfers_.begin());
  }
  notice(fmt::format("The agent gets the messages of thread {} with the next prompt.",
                     command.transfer.sourceThreadId.value));
  transfers_.push_back(std::move(command.transfer));
  return {};
}

StartTurn Messages::makePrompt() {
  const Message& message = *run_->message;
  const bool goesAlone = isCommand(message);
  StartTurn start{.prompt = {context_.newId(), textToSend(message)}, .attachments = message.attachments};
  carry(start, goesAlone);
  if (needsHandoff_) {
    // After a restart the run's own earlier items are history too.
    start.handoffBefore = run_->attempt > 1 ? control_.restartItem : *run_->firstItem;
    notice("This agent does not have the earlier conversation, so it starts a new one and is given the "
           "latest messages of this thread.");
  }
  for (Transfer& transfer : transfers_) {
    if (const auto text = std::exchange(transfer.text, std::nullopt)) {
      mergedText_ = keepHeadAndTail(mergedText_ + "\n\n" + *text, maxMergedBytes);
    }
  }
  start.prompt.text += goesAlone ? "" : mergedText_;
  return start;
}

/// Puts the messages that no agent has taken ahead of the active run's own.
void Messages::carry(StartTurn& start, bool goesAlone) {
  const auto isCarried = [&](const PendingMessage& each) {
    return each.id != run_->message->id && !isQueued(state_, each);
  };
  closeIf(ItemStatus::Failed, [&](const PendingMessage& each) {
    const bool isSentAgain = state_.openItem(each.item)->item.text == run_->message->text &&
                             sentAs(state_, each).attachments.size() == start.attachments.size();
    return isCarried(each) &&
           (each.sends >= maxSends || (each.lapsed && (run_->freshContext || isSentAgain)));
  });
  std::string carried;
  for (PendingMessage& pending : pending_) {
    pending.promptId.clear();
    if (isCarried(pending) && !goesAlone) {
      carried += carriedText(pending, state_.openItem(pending.item)->item.text);
      std::ranges::copy(sentAs(state_, pending).attachments, std::back_inserter(start.attachments));
    } else if (pending.id != run_->message->id) {
      continue;
    }
    pending.promptId = start.prompt.id;
    ++pending.sends;
  }
  openingPrompt_ = start.prompt.id;
  if (!carried.empty()) {
    start.prompt.text = carried + "The new message:\n\n" + start.prompt.text;
  }
}

void Messages::apply(const PromptSettled& event) {
  const std::string id = event.id.value_or(openingPrompt_);
  const auto isOfPrompt = [&](const PendingMessage& each) { return !id.empty() && each.promptId == id; };
  if (!id.empty() && id == openingPrompt_) {
    edit(openingPrompt_).clear();
    if (event.fate == PromptFate::Taken) {
      const auto wentAlone = [&](const PendingMessage& each) {
        const UserMessage& sent = sentAs(state_, each);
        return isOfPrompt(each) && isCommand({.text = state_.openItem(each.item)->item.text,
                                              .origin = sent.origin,
                                              .sender = sent.senderThreadId,
                                              .unprompted = each.unprompted});
      };
      needsHandoff_ = false;
      if (std::ranges::none_of(pending_, wentAlone)) {
        mergedText_.clear();
      }
    }
  }
  if (event.fate != PromptFate::Returned) {
    closeIf(event.fate == PromptFate::Taken ? ItemStatus::Completed : ItemStatus::Failed, isOfPrompt);
    return;
  }
  for (PendingMessage& pending : pending_) {
    if (isOfPrompt(pending)) {
      edit(pending).promptId.clear();
    }
  }
}

/// If an agent does not confirm its prompts, its first output counts as the confirmation.
void Messages::noteWork() {
  if (!openingPrompt_.empty() && runIs(RunStatus::Running) &&
      !context_.provider(run_->modelSelection.instanceId).confirmsPrompts) {
    apply(PromptSettled{});
  }
}

/// Its run has ended, so it goes with the next prompt, unless t3d sent it only to keep that run going.
void Messages::lapse(const MessageId& id) {
  PendingMessage* pending = findBy(pending_, id, &PendingMessage::id);
  if (pending == nullptr) {
    return;
  }
  edit(pending)->lapsed = true;
  pending->promptId.clear();
  const bool isNews = pending->isWake || pending->unprompted;
  if (control_.remote || (sentAs(state_, *pending).origin.createdBy == CreatedBy::System && !isNews)) {
    close(id, ItemStatus::Failed);
  }
}

void Messages::lapseOpening() {
  openingPrompt_.clear();
  for (const PendingMessage& pending : std::vector(pending_)) {
    if (!pending.isSteer && !isQueued(state_, pending)) {
      lapse(pending.id);
    }
  }
}

/// Gives each steer that was not taken a run of its own, at the head of the queue.
void Messages::returnSteers() {
  std::size_t place = 0;
  for (const PendingMessage& pending : std::vector(pending_)) {
    if (!pending.isSteer) {
      continue;
    }
    const UserMessage& sent = sentAs(state_, pending);
    Message message{{context_.newId()},  state_.openItem(pending.item)->item.text,
                    sent.origin,         sent.attachments,
                    sent.senderThreadId, pending.unprompted};
    Run run{.interactionMode = pending.interactionMode,
            .queueHeld = pending.held,
            .message = std::move(message),
            .isWake = pending.isWake};
    const bool taskIsOver = control_.task && control_.task->stopCause;
    if (state_.queue.size() >= maxQueuedRuns || (taskIsOver && isAutomatic(run))) {
      close(pending.id, ItemStatus::Failed);
    } else {
      close(pending.id, ItemStatus::Cancelled);
      step_.queue.insertNew(std::move(run), place++);
    }
  }
}

} // namespace t3::core
