#include "../step.hpp"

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

// The one place that writes the members of other parts, since it gives them their first values.
Result<> Life::apply(CreateThread command) {
  if (!command.reuse && !thread_.id.value.empty()) {
    return invalid("Thread {} exists already. Choose another id.", thread_.id.value);
  }
  if (command.reuse && (thread_.projectId != command.thread.projectId || thread_.runCount > 0 ||
                        thread_.archivedAt || thread_.deletedAt || control_.worktree)) {
    return invalid("Only an empty, active thread of that project can be reused. Launch a new one.");
  }
  const Time createdAt = command.reuse ? thread_.createdAt : context_.now;
  T3_LET(title, cleanTitle(command.thread.title));
  record_ = std::move(command.thread);
  record_.title = std::move(title);
  if (!thread_.lineage.parentThreadId) {
    record_.lineage.rootThreadId = thread_.id;
  }
  record_.createdAt = createdAt;
  Control& control = own().control;
  control.worktree = std::move(command.worktree);
  if (control.worktree) {
    record_.branch = control.worktree->branch;
  }
  control.check = std::move(command.check);
  control.budget = command.budget;
  control.depth = command.depth;
  control.generation = command.generation;
  control.remote = std::move(command.remote);
  control.subdirectory = std::move(command.subdirectory);
  touch();
  emit(command.reuse ? ThreadChange::MetadataUpdated : ThreadChange::Created);
  // A companion waits to be asked.
  if (control.worktree && !thread_.companionOf) {
    step_.workspace.beginPreparing();
  }
  return {};
}

Result<> Life::apply(const UpdateMetadata& command) {
  if (thread_.deletedAt || (command.replacingTitle && *command.replacingTitle != thread_.title)) {
    return {};
  }
  if (command.expectedBranch.value_or(thread_.branch) != thread_.branch ||
      command.expectedWorktreePath.value_or(thread_.worktreePath) != thread_.worktreePath ||
      (command.expectedEmpty && (thread_.runCount > 0 || thread_.itemCount > 0))) {
    return invalid("The thread has changed since it was read. Read it again.");
  }
  T3_TRY(step_.workspace.checkUpdate(command));
  T3_LET(title, cleanTitle(command.title.value_or(thread_.title)));
  record_.title = std::move(title);
  step_.workspace.update(command);
  touch();
  emit(ThreadChange::MetadataUpdated);
  return {};
}

void Life::apply(Configure command) {
  touch();
  if (command.modelSelection) {
    selectModel(std::move(*command.modelSelection));
  }
  if (command.runtimeMode) {
    record_.runtimeMode = *command.runtimeMode;
    // It decides whether their scripts, checks and hooks are confined.
    for (const Companion& companion : step_.workspace.ownCompanions()) {
      tell(companion.threadId, Configure{.runtimeMode = command.runtimeMode});
    }
    emit(ThreadChange::RuntimeModeUpdated);
  }
  if (command.interactionMode) {
    record_.interactionMode = *command.interactionMode;
    emit(ThreadChange::InteractionModeUpdated);
  }
}

Result<> Life::apply(PickAlternative /*command*/) {
  if (!thread_.batch) {
    return invalid("The thread is no alternative of a batch. `t3 batch list` shows the batches.");
  }
  edit(record_).batch->isAlternative = false;
  return {};
}

Result<> Life::apply(FileThread command) {
  constexpr std::size_t maxTags = 32;
  std::vector<std::string> tags = thread_.tags.value_or(std::vector<std::string>());
  std::erase_if(tags,
                [&](const std::string& tag) { return tag == command.addTag || tag == command.removeTag; });
  if (command.addTag && tags.size() >= maxTags) {
    return invalid("The thread has {} tags, the limit. Remove one first.", maxTags);
  }
  tags.insert(tags.end(), command.addTag ? 1 : 0, command.addTag.value_or(""));
  record_.tags = onlyIf(!tags.empty(), tags);
  record_.pinOrderKey = command.pinOrderKey ? command.pinOrderKey : thread_.pinOrderKey;
  record_.activeOrderKey = command.activeOrderKey ? command.activeOrderKey : thread_.activeOrderKey;
  if (command.autoSettles) {
    record_.autoSettleDisabledAt = onlyIf(!*command.autoSettles, context_.now);
  }
  emit(ThreadChange::MetadataUpdated);
  return {};
}

void Life::apply(ShowRender command) {
  noteAttachments({command.file});
  notice(command.title, {.render = std::move(command.file)});
}

void Life::selectModel(ModelSelection selection) {
  const bool switches = selection.instanceId != thread_.modelSelection.instanceId;
  record_.modelSelection = std::move(selection);
  emit(switches ? ThreadChange::ProviderSwitched : ThreadChange::ModelSelectionUpdated);
}

Result<> Life::apply(Organize command) {
  const Time now = context_.now;
  const auto changed = [&](ThreadChange change) -> Result<> {
    touch();
    emit(change);
    return {};
  };
  switch (command.action) {
  case Arrangement::Pin:
    record_.pinnedAt = thread_.pinnedAt.value_or(now);
    return changed(ThreadChange::Pinned);
  case Arrangement::Unpin:
    record_.pinnedAt.reset();
    record_.pinOrderKey.reset();
    return changed(ThreadChange::Unpinned);
  case Arrangement::Snooze:
    if (!command.time || *command.time <= now) {
      return invalid("A snooze needs snoozedUntil, a time in the future.");
    }
    record_.snoozedUntil = command.time;
    return changed(ThreadChange::Snoozed);
  case Arrangement::Unsnooze:
    record_.snoozedUntil.reset();
    return changed(ThreadChange::Unsnoozed);
  case Arrangement::Archive:
    stopAll({FailureCode::Stopped, "The thread was archived."});
    endShare();
    record_.archivedAt = thread_.archivedAt.value_or(now);
    step_.scripts.windUp();
    return changed(ThreadChange::Archived);
  case Arrangement::Unarchive:
    record_.archivedAt.reset();
    return changed(ThreadChange::Unarchived);
  case Arrangement::Settle:
    if (!isIdle() || hasBackground() || thread_.pendingTaskCount > 0 || !state_.pendingRequests.empty()) {
      return invalid("The thread is working or waiting for an answer. Stop it, or wait, before settling it.");
    }
    if (thread_.state == WorkState::Landing) {
      return invalid("The thread is being landed. Wait, or cancel that with `t3 land cancel`.");
    }
    step_.recovery.cancel();
    step_.watches.endAll();
    record_.settledOverride = SettledOverride::Settled;
    record_.settledAt = thread_.settledAt.value_or(now);
    step_.scripts.windUp();
    return changed(ThreadChange::Settled);
  case Arrangement::AutoSettle:
    if (const auto since = idleSince(thread_); since && since <= command.time) {
      step_.watches.endAll();
      autoSettle();
    }
    break;
  case Arrangement::Unsettle:
    record_.settledOverride = SettledOverride::Active;
    record_.settledAt.reset();
    return changed(ThreadChange::Unsettled);
  case Arrangement::Delete:
    return remove(command.onlyIfUnused);
  // Looking at a thread is no activity, so these two leave `updatedAt` alone.
  case Arrangement::Visit:
    record_.lastVisitedAt = std::max(thread_.lastVisitedAt, std::optional(command.time.value_or(now)));
    emit(ThreadChange::Visited);
    break;
  case Arrangement::MarkUnread:
    // Clients show a thread as unread when its last run ended after the last visit.
    record_.lastVisitedAt = thread_.latestRunCompletedAt.value_or(thread_.createdAt) - Duration(1);
    emit(ThreadChange::MarkedUnread);
    break;
  }
  return {};
}

void Life::setSnooze(std::optional<Time> until) {
  record_.snoozedUntil = until;
  emit(until ? ThreadChange::Snoozed : ThreadChange::Unsnoozed);
}

void Life::autoSettle() {
  record_.settledAt = context_.now;
  step_.scripts.windUp();
  emit(ThreadChange::Settled);
}

void Life::reactivate() {
  if (thread_.snoozedUntil) {
    setSnooze(std::nullopt);
  }
  if (thread_.settledAt || thread_.settledOverride) {
    record_.settledAt.reset();
    record_.settledOverride.reset();
    emit(ThreadChange::Unsettled);
  }
}

void Life::stopAll(const Failure& cause) {
  step_.queue.hold();
  step_.workspace.stopPreparing();
  step_.turns.finishWaiting();
  step_.recovery.cancel();
  step_.landings.stop(cause);
  step_.watches.endAll();
  // Requests for links outlast their turns.
  step_.requests.closeIf(RequestStatus::Cancelled,
                         [](const Request& each) { return each.isSecret && each.isOwn(); });
  const bool cutsOff = !run_ && (thread_.pendingTaskCount > 0 || control_.checkOwed) && !thread_.deletedAt;
  step_.children.cancelAll(cause);
  step_.checks.dropOwed();
  if (cutsOff) {
    step_.turns.recordCutOff(cause);
  }
  step_.tasks.stopIfQueued(cause);
  step_.turns.stop(cause);
}

} // namespace t3::core
