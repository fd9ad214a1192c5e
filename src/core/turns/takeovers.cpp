#include "../step.hpp"

namespace t3::core {

Result<> Takeovers::apply(TakeOver command) {
  const auto& conversation = state_.providerThread;
  if (!isIdle() || step_.life.awaited() || !state_.pendingRequests.empty() || state_.isBusy()) {
    return invalid("The thread is working or attached. Wait, or stop it with `t3 thread stop`.");
  }
  if (context_.checkoutHeld || step_.workspace.isBeingChanged() || thread_.state == WorkState::Landing ||
      thread_.archivedAt || thread_.deletedAt || thread_.reviewOf) {
    return invalid("The thread is landing, being reverted, archived or a review, so it cannot be attached.");
  }
  if (!conversation || !conversation->nativeThreadRef ||
      conversation->nativeThreadRef->nativeId != command.takeover.nativeId) {
    return invalid("The thread has gone on in another conversation. Attach it again.");
  }
  const bool hasMoved =
      control_.folderMoved || (!control_.turnFolder.empty() && control_.turnFolder != folder());
  if (hasMoved && context_.provider(conversation->providerInstanceId).staysInFolder) {
    return invalid(
        "The thread has moved, and its conversation would go on in the old folder. Send it a message first.");
  }
  T3_TRY(step_.workspace.apply(StopIdleAgent{}));

  step_.life.reactivate();
  step_.checkpoints.forgetReverts();
  if (!thread_.latestRunStartedAt) {
    step_.checkpoints.add({.turn = 0, .folder = folder()});
  }
  edit(takeover_) = std::move(command.takeover);
  attachedAt_ = context_.now;
  step_.turns.beginOwnRun();
  // If its check fails, no agent is sent to change what a person has just left.
  step_.turns.active().onlyChecks = true;
  step_.checkpoints.orderStart();
  step_.turns.setStatus(RunStatus::Waiting);
  notice("The conversation is open in a terminal. Messages wait until that is left.");
  outcome_ = {run_->id, run_->status};
  return {};
}

Result<> Takeovers::apply(HandBack command) {
  if (!takeover_ || takeover_->id != command.id) {
    return invalid("The thread has been handed back already.");
  }
  if (!thread_.deletedAt) {
    takeIn(std::move(command));
  }
  edit(takeover_).reset();
  attachedAt_.reset();
  if (!control_.interruption) {
    step_.checks.judgeTurn();
  } else if (!control_.agent) {
    step_.turns.finishInterruption();
  }
  return {};
}

void Takeovers::takeIn(HandBack command) {
  if (command.nativeId) {
    notice("The terminal began a new conversation, and the thread goes on in that.");
    step_.agents.openConversation(takeover_->instanceId, run_->ordinal, std::move(command.nativeId));
    step_.turns.active().providerThreadId = state_.providerThread->id;
  }
  if (command.problem) {
    notice("What was said in the terminal cannot be shown here. " + *command.problem);
  }
  step_.timeline.addImported(command.messages, command.leftOut);
  if (!command.messages.empty()) {
    step_.timeline.dropPlan();
    if (command.messages.back().role == Role::Assistant) {
      step_.turns.active().replyItem = thread_.itemCount - 1;
    }
  }
}

} // namespace t3::core
