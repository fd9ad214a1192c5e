#include "step.hpp"

#include "t3/base/text.hpp"

namespace t3::core {
namespace {

Result<std::string> cleanTitle(std::string_view text) {
  std::string title = oneLine(text);
  if (title.empty()) {
    return invalid("The title is blank. Give the thread a title.");
  }
  if (countCharacters(title) > maxTitleCharacters) {
    return invalid("The title is longer than {} characters. Shorten it.", maxTitleCharacters);
  }
  return title;
}

} // namespace

Result<> Step::apply(CreateThread command) {
  if (!command.reuse && !thread_.id.value.empty()) {
    return invalid("Thread {} exists already. Choose another id.", thread_.id.value);
  }
  if (command.reuse && (thread_.projectId != command.thread.projectId || thread_.runCount > 0 ||
                        thread_.archivedAt || thread_.deletedAt || state_.control.worktree)) {
    return invalid("Only an empty, active thread of that project can be reused. Launch a new one.");
  }
  const Time createdAt = command.reuse ? thread_.createdAt : context_.now;
  T3_LET(title, cleanTitle(command.thread.title));
  thread_ = std::move(command.thread);
  thread_.title = std::move(title);
  if (!thread_.lineage.parentThreadId) {
    thread_.lineage.rootThreadId = thread_.id;
  }
  thread_.createdAt = createdAt;
  thread_.updatedAt = context_.now;
  state_.control.worktree = std::move(command.worktree);
  if (control_.worktree) {
    thread_.branch = control_.worktree->branch;
  }
  control_.check = std::move(command.check);
  control_.budget = command.budget;
  control_.depth = command.depth;
  control_.generation = command.generation;
  control_.remote = std::move(command.remote);
  state_.control.subdirectory = std::move(command.subdirectory);
  emit(command.reuse ? ThreadChange::MetadataUpdated : ThreadChange::Created);
  if (state_.control.worktree) {
    beginPreparing();
  }
  return {};
}

Result<> Step::apply(InheritHistory command) {
  thread_.itemCount = command.itemCount;
  state_.control.fork = std::move(command.fork);
  dirty_ = true;
  decided_.effects.emplace_back(CopyItems{std::move(command.source), command.itemCount});
  return {};
}

Result<> Step::apply(AdoptConversation command) {
  newProviderThread(thread_.modelSelection.instanceId, 1);
  state_.providerThread->nativeThreadRef =
      NativeRef{state_.providerThread->driver, std::move(command.nativeId)};
  decided_.changes.emplace_back(ProviderThreadEvent{*state_.providerThread});
  emit(ThreadChange::MetadataUpdated);
  if (command.leftOut > 0) {
    on(Notice{
        fmt::format("{} earlier messages are not shown here. The agent still has them.", command.leftOut)});
  }
  for (const ImportedMessage& message : command.messages) {
    ItemDetail detail = AssistantMessage{};
    if (message.role == Role::User) {
      detail = UserMessage{{context_.newId()}, {CreatedBy::User, CreationSource::Provider}};
    }
    TurnItem item =
        newItem(std::move(detail), ItemStatus::Completed, keepHeadAndTail(message.text, maxMessageBytes));
    item.startedAt = item.updatedAt = message.time.value_or(context_.now);
    preview(item, message.role);
    emit(item);
  }
  return {};
}

Result<> Step::apply(ReceiveTransfer command) {
  constexpr std::size_t maxTransfers = 8;
  auto& transfers = control_.transfers;
  if (transfers.size() == maxTransfers && transfers.front().text) {
    return invalid("The thread has {} merges that its agent has not seen. Send it a message first.",
                   maxTransfers);
  }
  if (transfers.size() == maxTransfers) {
    transfers.erase(transfers.begin());
  }
  on(Notice{fmt::format("The agent gets the messages of thread {} with the next prompt.",
                        command.transfer.sourceThreadId.value)});
  transfers.push_back(std::move(command.transfer));
  return {};
}

Result<> Step::checkMetadata(const UpdateMetadata& command) const {
  if (command.expectedBranch.value_or(thread_.branch) != thread_.branch ||
      command.expectedWorktreePath.value_or(thread_.worktreePath) != thread_.worktreePath ||
      (command.expectedEmpty && (thread_.runCount > 0 || thread_.itemCount > 0))) {
    return invalid("The thread has changed since it was read. Read it again.");
  }
  const auto& plan = control_.worktree;
  const bool moves = command.worktreePath.value_or(thread_.worktreePath) != thread_.worktreePath;
  if (moves && (state_.isBusy() || control_.preparing)) {
    return invalid("The thread is working. Stop it, or wait, before changing its checkout.");
  }
  if (moves && plan && plan->stage == WorktreeStage::Removed) {
    return invalid("The thread's work is saved from its worktree. Run `t3 worktree restore` first.");
  }
  if (!moves && plan && plan->stage != WorktreeStage::Ready &&
      command.branch.value_or(thread_.branch) != thread_.branch) {
    return invalid("The thread's worktree, on branch {}, is not ready. Change the branch once it is.",
                   plan->branch);
  }
  return {};
}

Result<> Step::apply(UpdateMetadata command) {
  if (thread_.deletedAt || (command.replacingTitle && *command.replacingTitle != thread_.title)) {
    return {};
  }
  T3_TRY(checkMetadata(command));
  const bool moves = command.worktreePath && *command.worktreePath != thread_.worktreePath;
  T3_LET(title, cleanTitle(command.title.value_or(thread_.title)));
  thread_.title = std::move(title);
  thread_.branch = command.branch.value_or(thread_.branch);
  if (moves) {
    noteFolderBeforeMove();
    thread_.worktreePath = *command.worktreePath;
    state_.control.worktree.reset();
    state_.control.subdirectory = std::move(command.subdirectory);
  }
  thread_.updatedAt = context_.now;
  emit(ThreadChange::MetadataUpdated);
  return {};
}

Result<> Step::apply(Configure command) {
  thread_.updatedAt = context_.now;
  dirty_ = true;
  if (command.modelSelection) {
    selectModel(std::move(*command.modelSelection));
  }
  if (command.runtimeMode) {
    thread_.runtimeMode = *command.runtimeMode;
    emit(ThreadChange::RuntimeModeUpdated);
  }
  if (command.interactionMode) {
    thread_.interactionMode = *command.interactionMode;
    emit(ThreadChange::InteractionModeUpdated);
  }
  return {};
}

void Step::selectModel(ModelSelection selection) {
  const bool switches = selection.instanceId != thread_.modelSelection.instanceId;
  thread_.modelSelection = std::move(selection);
  emit(switches ? ThreadChange::ProviderSwitched : ThreadChange::ModelSelectionUpdated);
}

Result<> Step::apply(Organize command) {
  const Time now = context_.now;
  const auto changed = [&](ThreadChange change) -> Result<> {
    thread_.updatedAt = now;
    emit(change);
    return {};
  };
  switch (command.action) {
  case Arrangement::Pin:
    thread_.pinnedAt = thread_.pinnedAt.value_or(now);
    return changed(ThreadChange::Pinned);
  case Arrangement::Unpin:
    thread_.pinnedAt.reset();
    return changed(ThreadChange::Unpinned);
  case Arrangement::Snooze:
    if (!command.time || *command.time <= now) {
      return invalid("A snooze needs snoozedUntil, a time in the future.");
    }
    thread_.snoozedUntil = command.time;
    return changed(ThreadChange::Snoozed);
  case Arrangement::Unsnooze:
    thread_.snoozedUntil.reset();
    return changed(ThreadChange::Unsnoozed);
  case Arrangement::Archive:
    closeDown({FailureCode::Stopped, "The thread was archived."});
    endShare();
    thread_.archivedAt = thread_.archivedAt.value_or(now);
    return changed(ThreadChange::Archived);
  case Arrangement::Unarchive:
    thread_.archivedAt.reset();
    return changed(ThreadChange::Unarchived);
  case Arrangement::Settle:
    if (state_.activeRun || state_.nextRun() != nullptr || !thread_.pendingBackgroundTasks.empty() ||
        thread_.pendingTaskCount > 0 || !state_.pendingRequests.empty()) {
      return invalid("The thread is working or waiting for an answer. Stop it, or wait, before settling it.");
    }
    dropRecovery();
    endWatches();
    thread_.settledOverride = SettledOverride::Settled;
    thread_.settledAt = thread_.settledAt.value_or(now);
    return changed(ThreadChange::Settled);
  case Arrangement::AutoSettle:
    if (const auto since = idleSince(thread_); since && since <= command.time) {
      endWatches();
      thread_.settledAt = now;
      emit(ThreadChange::Settled);
    }
    break;
  case Arrangement::Unsettle:
    thread_.settledOverride = SettledOverride::Active;
    thread_.settledAt.reset();
    return changed(ThreadChange::Unsettled);
  case Arrangement::Delete:
    return deleteThread(command.onlyIfUnused);
  // Looking at a thread is no activity, so these two leave `updatedAt` alone.
  case Arrangement::Visit:
    thread_.lastVisitedAt = std::max(thread_.lastVisitedAt, std::optional(command.time.value_or(now)));
    emit(ThreadChange::Visited);
    break;
  case Arrangement::MarkUnread:
    // Clients show a thread as unread when its last run ended after the last visit.
    thread_.lastVisitedAt = thread_.latestRunCompletedAt.value_or(thread_.createdAt) - Duration(1);
    emit(ThreadChange::MarkedUnread);
    break;
  }
  return {};
}

void Step::closeDown(const Failure& cause) {
  holdQueue();
  stopPreparing();
  finishWaiting();
  dropRecovery();
  endWatches();
  closeLinkRequests();
  // A run that left work to its tasks must not pass for done, so another says how that ended.
  const bool cutOff =
      !state_.activeRun && (thread_.pendingTaskCount > 0 || control_.checkOwed) && !thread_.deletedAt;
  cancelChildren(cause);
  control_.checkOwed = false;
  if (cutOff) {
    beginOwnRun();
    orderStart();
    control_.interruption = {.cause = cause};
    control_.agent ? stopAgent() : finishInterruption();
  }
  // Its run is now held, and its parent must not wait for that.
  if (auto& task = control_.task; task && findQueued(task->childRunId) && !task->stopCause) {
    task->stopCause = cause;
  }
  if (state_.activeRun) {
    interrupt({.cause = cause});
  } else {
    stopIdleAgent(cause);
  }
}

void Step::wake() {
  if (thread_.snoozedUntil) {
    thread_.snoozedUntil.reset();
    emit(ThreadChange::Unsnoozed);
  }
  if (thread_.settledAt || thread_.settledOverride) {
    thread_.settledAt.reset();
    thread_.settledOverride.reset();
    emit(ThreadChange::Unsettled);
  }
}

} // namespace t3::core
