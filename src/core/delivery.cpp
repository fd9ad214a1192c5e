// Messages that are in the conversation, and that no agent has yet shown that it took.

#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

/// A message that ends every agent that is sent it must not spoil all later prompts.
constexpr std::int64_t maxSends = 3;

const UserMessage& sentAs(const ThreadState& state, const PendingMessage& pending) {
  return std::get<UserMessage>(state.openItem(pending.item)->item.detail);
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

PendingMessage& Step::showMessage(const Message& message, InputIntent intent) {
  if (control_.pendingMessages.size() >= maxPendingMessages) {
    const std::int64_t oldest = control_.pendingMessages.front().item;
    closeMessages([&](const PendingMessage& each) { return each.item == oldest; }, ItemStatus::Failed);
  }
  const TurnItem& item = addOpenItem(newItem(UserMessage{message.id, message.origin, intent,
                                                         message.attachments, message.sender},
                                             ItemStatus::Pending, message.text))
                             .item;
  preview(item, Role::User);
  emit(item);
  return control_.pendingMessages.emplace_back(
      PendingMessage{.item = item.ordinal, .id = message.id, .unprompted = message.unprompted});
}

void Step::closeMessages(const std::function<bool(const PendingMessage&)>& which, ItemStatus status) {
  for (PendingMessage& pending : std::exchange(control_.pendingMessages, {})) {
    if (which(pending)) {
      closeItem(pending.item, status);
    } else {
      control_.pendingMessages.push_back(std::move(pending));
    }
  }
}

void Step::closeMessage(const MessageId& id, ItemStatus status) {
  closeMessages([&](const PendingMessage& each) { return each.id == id; }, status);
}

/// Puts the messages that no agent has taken ahead of the active run's own.
void Step::carryMessages(StartTurn& start) {
  const Run& run = *state_.activeRun;
  const auto isCarried = [&](const PendingMessage& each) {
    return each.id != run.message->id && std::ranges::none_of(state_.queue, [&](const Run& queued) {
             return queued.message->id == each.id;
           });
  };
  closeMessages(
      [&](const PendingMessage& each) {
        const bool isSentAgain = state_.openItem(each.item)->item.text == start.prompt.text &&
                                 sentAs(state_, each).attachments.size() == start.attachments.size();
        return isCarried(each) &&
               (each.sends >= maxSends || (each.lapsed && (run.freshContext || isSentAgain)));
      },
      ItemStatus::Failed);
  // A CLI knows its own commands only at the start of a prompt, and would take the rest for arguments.
  const std::string_view word =
      std::string_view(start.prompt.text).substr(0, start.prompt.text.find_first_of(" \n"));
  const bool isCommand = word.starts_with('/') && word.rfind('/') == 0;
  std::string carried;
  for (PendingMessage& pending : control_.pendingMessages) {
    pending.promptId.clear();
    if (isCarried(pending) && !isCommand) {
      carried += carriedText(pending, state_.openItem(pending.item)->item.text);
      std::ranges::copy(sentAs(state_, pending).attachments, std::back_inserter(start.attachments));
    } else if (pending.id != run.message->id) {
      continue;
    }
    pending.promptId = start.prompt.id;
    ++pending.sends;
  }
  control_.openingPrompt = start.prompt.id;
  if (!carried.empty()) {
    start.prompt.text = carried + "The new message:\n\n" + start.prompt.text;
  }
}

void Step::on(const PromptSettled& event) {
  const std::string id = event.id.value_or(control_.openingPrompt);
  const auto isOfPrompt = [&](const PendingMessage& each) { return !id.empty() && each.promptId == id; };
  if (!id.empty() && id == control_.openingPrompt) {
    control_.openingPrompt.clear();
    dirty_ = true;
    if (event.fate == PromptFate::Taken) {
      control_.needsHandoff = false;
      control_.mergedText.clear();
    }
  }
  if (event.fate != PromptFate::Returned) {
    closeMessages(isOfPrompt, event.fate == PromptFate::Taken ? ItemStatus::Completed : ItemStatus::Failed);
    return;
  }
  for (PendingMessage& pending : control_.pendingMessages) {
    if (isOfPrompt(pending)) {
      pending.promptId.clear();
      dirty_ = true;
    }
  }
}

/// For an agent that does not say when it takes a prompt, its first work on it has to do.
void Step::noteWork() {
  if (!control_.openingPrompt.empty() && state_.activeRun && state_.activeRun->status == RunStatus::Running &&
      !context_.provider(state_.activeRun->modelSelection.instanceId).confirmsPrompts) {
    on(PromptSettled{});
  }
}

/// Its run has ended, so it waits to go with the next prompt. What t3d said only to keep that run going is
/// void.
void Step::lapseMessage(const MessageId& id) {
  const auto pending = std::ranges::find(control_.pendingMessages, id, &PendingMessage::id);
  if (pending == control_.pendingMessages.end()) {
    return;
  }
  pending->lapsed = true;
  pending->promptId.clear();
  dirty_ = true;
  const bool isNews = pending->isWake || pending->unprompted;
  if (control_.remote || (sentAs(state_, *pending).origin.createdBy == CreatedBy::System && !isNews)) {
    closeMessage(id, ItemStatus::Failed);
  }
}

void Step::lapseOpeningMessages() {
  control_.openingPrompt.clear();
  for (const PendingMessage& pending : std::vector(control_.pendingMessages)) {
    const bool isQueued =
        std::ranges::any_of(state_.queue, [&](const Run& run) { return run.message->id == pending.id; });
    if (!pending.isSteer && !isQueued) {
      lapseMessage(pending.id);
    }
  }
}

/// Gives each steer that was not taken a run of its own, at the head of the queue.
void Step::returnSteers() {
  const auto earlier = unannounced_;
  std::size_t place = 0;
  for (const PendingMessage& pending : std::vector(control_.pendingMessages)) {
    if (!pending.isSteer) {
      continue;
    }
    const UserMessage& sent = sentAs(state_, pending);
    Message message{{context_.newId()},  state_.openItem(pending.item)->item.text,
                    sent.origin,         sent.attachments,
                    sent.senderThreadId, pending.unprompted};
    const bool taskIsOver = control_.task && control_.task->stopCause;
    if (state_.queue.size() >= maxQueuedRuns || (taskIsOver && (pending.isWake || message.isAutomatic()))) {
      closeMessage(pending.id, ItemStatus::Failed);
      continue;
    }
    closeMessage(pending.id, ItemStatus::Cancelled);
    addRun(std::move(message), false);
    Run& run = state_.queue.back();
    run.isWake = pending.isWake;
    run.queueHeld = pending.held;
    run.interactionMode = pending.interactionMode;
    emit(run);
    moveQueued(state_.queue.size() - 1, place++);
  }
  unannounced_ = earlier;
}

} // namespace t3::core
