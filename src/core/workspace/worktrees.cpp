#include "../step.hpp"

namespace t3::core {

/// Also notices one that was deleted by hand, or whose repository has moved away.
bool Workspace::lacksWorktree() {
  const bool lacksCompanion = !companionsAway().empty();
  if (lacksCompanion) {
    // A sandbox would go on seeing the folder that has gone.
    step_.agents.stop();
  }
  if (!plan_) {
    // It may share another thread's.
    const auto owner = context_.worktreeOwner();
    if (owner && !context_.folderExists(*path_)) {
      step_.agents.stop();
      return true;
    }
    return owner && (owner->isAway || lacksCompanion);
  }
  if (plan_->retired && !thread_.deletedAt) {
    renew();
  }
  const bool onDisk = plan_->stage == WorktreeStage::Made || plan_->stage == WorktreeStage::Ready;
  if (onDisk && !preparing_ && !context_.folderExists(plan_->path)) {
    plan_->stage = WorktreeStage::Removed;
    plan_->setUp = false;
    step_.agents.stop();
    notice("The thread's worktree is gone, so it is made again from the last checkpoint.");
  } else if (onDisk && (plan_->isDown || !context_.folderExists(plan_->repository))) {
    // Without its repository git does not work in it. Preparing it again will then fail with the reason.
    plan_->stage = WorktreeStage::Made;
  }
  return plan_->stage != WorktreeStage::Ready || lacksCompanion;
}

/// Its change has landed, so it starts again from its target. A remote may still have the old branch.
void Workspace::renew() {
  const WorktreePlan old = *plan_;
  edit(plan_) = WorktreePlan{.repository = old.repository,
                             .path = old.path,
                             .branch = fmt::format("{}-{}", old.madeBranch.value_or(old.branch),
                                                   thread_.companions ? 2 : thread_.runCount),
                             .baseRef = old.baseRef,
                             .startFromOrigin = control_.landed && control_.landed->pushed,
                             .trusted = old.trusted,
                             .runsScripts = old.runsScripts,
                             .awaitedBy = old.awaitedBy};
  path_.reset();
}

void Workspace::retarget(const std::string& branch) {
  if (plan_) {
    edit(plan_)->baseRef = branch;
  }
}

bool Workspace::isBeingChanged() const {
  return intent_ || move_ || (control_.landing && control_.landing->holdsWorktree());
}

void Workspace::apply(ForgetWorktree /*command*/) {
  if (thread_.deletedAt) {
    edit(plan_).reset();
  }
}

void Workspace::answerSharers() {
  if (preparing_ || !plan_ || plan_->awaitedBy.empty()) {
    return;
  }
  const bool ready = plan_->stage == WorktreeStage::Ready && !plan_->isDown &&
                     context_.folderExists(plan_->path) && companionsAway().empty();
  const WorktreeFailed failed{
      fmt::format("The worktree that it shares with thread {} was not brought back. {}", thread_.id.value,
                  error_.value_or("Send the message again once that thread is idle."))};
  for (const ThreadId& sharer : std::exchange(plan_->awaitedBy, {})) {
    tell(sharer, thread_.companionOf
                     ? Input(CompanionPrepared{thread_.id,
                                               onlyIf(!ready, error_.value_or("Send the message again."))})
                 : ready ? Input(WorktreePopulated{})
                         : Input(failed));
  }
}

/// Clients have forgotten a deleted thread, and must not hear of it again.
void Workspace::emitMetadata() {
  emit(thread_.deletedAt ? ThreadChange::Summary : ThreadChange::MetadataUpdated);
}

/// A detached HEAD keeps the last branch, since clients take a thread with no branch for a new one.
void Workspace::followBranch(const std::optional<std::string>& branch) {
  if (branch && plan_ && plan_->branch != *branch) {
    edit(plan_)->madeBranch = plan_->madeBranch.value_or(plan_->branch);
    plan_->branch = *branch;
  }
  if (branch && branch_.optional() != branch) {
    branch_ = *branch;
    emitMetadata();
  }
}

void Workspace::beginPreparing() {
  if (!std::exchange(preparing_, true)) {
    edit(error_).reset();
    awaited_ = plan_ ? companionsAway() : std::vector<ThreadId>();
    prepare();
  }
}

/// A setup runs again as a whole, so nothing of a part of it stays.
void Workspace::stopUnfinishedSetup() {
  if (plan_ && !plan_->setUp && control_.teardown != TeardownStage::UnderWay) {
    step_.scripts.stopSetup();
  }
}

// A move is not stopped, since its caller waits to hear where the thread is.
void Workspace::stopPreparing() {
  if (move_) {
    edit(move_)->continuation.reset();
  } else if (std::exchange(preparing_, false)) {
    edit(scripts_).clear();
    step_.jobs.stop();
    stopUnfinishedSetup();
    if (!awaited_.empty()) {
      tell(std::exchange(awaited_, {}).front(), Interrupt{});
    }
  }
}

void Workspace::prepare() {
  if (!preparing_ || control_.job || (plan_ && !step_.scripts.makeWayForSetup())) {
    return;
  }
  const bool isMade = plan_ && (plan_->stage == WorktreeStage::Made || plan_->stage == WorktreeStage::Ready);
  if (isMade && !awaited_.empty()) {
    tell(awaited_.front(), RestoreWorktree{thread_.id});
  } else if (plan_ && plan_->stage != WorktreeStage::Ready) {
    addEffect(PrepareWorktree{*plan_});
  } else if (const auto owner = plan_ ? std::nullopt : context_.worktreeOwner()) {
    tell(owner->id, RestoreWorktree{thread_.id});
  } else {
    finishPreparing();
  }
}

void Workspace::finishPreparing() {
  edit(preparing_) = false;
  if (runIs(RunStatus::Preparing)) {
    step_.turns.requeue();
  }
}

void Workspace::apply(BaseResolved input) {
  if (plan_ && !plan_->baseCommit) {
    edit(plan_)->baseRef = std::move(input.ref);
    plan_->baseCommit = std::move(input.commit);
    plan_->fetched = input.fetched;
  }
  prepare();
}

void Workspace::apply(const WorktreeMade& input) {
  if (plan_ && (plan_->stage == WorktreeStage::Planned || plan_->stage == WorktreeStage::Removed)) {
    if (std::exchange(plan_->stage, WorktreeStage::Made) == WorktreeStage::Planned) {
      plan_->setupFrom = plan_->baseCommit = input.commit ? input.commit : plan_->baseCommit;
    }
    plan_->removedAt.reset();
    if (input.movedTo) {
      apply(MovePaths{{{plan_->path, *input.movedTo}}});
      plan_->setUp = true;
    }
    for (const std::string& warning : input.warnings) {
      notice(warning);
    }
    followBranch(input.branch);
    step_.checkpoints.noteFolderBeforeMove();
    path_ = plan_->path;
    branch_ = plan_->branch;
    touch();
    emitMetadata();
    finishMove();
  }
  prepare();
}

void Workspace::apply(WorktreePopulated input) {
  if (preparing_ && !plan_) {
    finishPreparing();
    return;
  }
  if (!preparing_ || control_.job || plan_->stage != WorktreeStage::Made || !awaited_.empty() ||
      !step_.scripts.makeWayForSetup()) {
    prepare();
    return;
  }
  for (const std::string& warning : input.warnings) {
    notice(warning);
  }
  plan_->hasScripts = !input.setupScripts.empty();
  plan_->teardown = plan_->runsScripts ? std::move(input.teardown) : std::vector<Script>();
  if (!plan_->setUp && plan_->runsScripts) {
    scripts_ = std::move(input.setupScripts);
  } else if (!plan_->setUp && plan_->hasScripts) {
    notice("The project's setup script was not run, as asked.");
  }
  beginSetup();
}

void Workspace::apply(WorktreeFailed input) {
  if (!preparing_ || control_.job) {
    return;
  }
  edit(preparing_) = false;
  scripts_.clear();
  stopUnfinishedSetup();
  error_ = input.message;
  if (std::exchange(move_, std::nullopt)) {
    plan_.reset();
  } else if (runIs(RunStatus::Preparing)) {
    step_.turns.fail(FailureCode::WorkspacePreparationFailed, std::move(input.message));
  } else {
    step_.turns.setError(input.message);
    step_.timeline.apply(AgentFault{{FailureCode::WorkspacePreparationFailed, std::move(input.message)}});
  }
}

Result<> Workspace::apply(MoveToWorktree command) {
  if (move_) {
    return fail(ErrorCode::HandoffInProgress, "The thread is moving to a worktree already. Wait for that.");
  }
  if (control_.takeover) {
    return invalid("The thread is attached in a terminal. Move it once that is left.");
  }
  if (plan_ || path_) {
    return fail(ErrorCode::AlreadyInWorktree, "The thread has a worktree already. Go on working there.");
  }
  T3_TRY(step_.queue.checkRoom());
  T3_TRY(command.move.continuation ? checkPrompt(command.move.continuation->text) : Result<>());
  plan_ = std::move(command.plan);
  move_ = std::move(command.move);
  beginPreparing();
  return {};
}

void Workspace::finishMove() {
  auto move = std::exchange(move_, std::nullopt);
  if (!move) {
    return;
  }
  subdirectory_ = std::move(move->subdirectory);
  step_.scripts.stopAll();
  notice(fmt::format("The thread has moved to the worktree {}, on branch {}.", *path_, *branch_));
  if (thread_.archivedAt || thread_.deletedAt) {
    preparing_ = false;
  }
  if (state_.isWorking() && runIs(RunStatus::Running)) {
    step_.turns.setLeaveBy(context_.now + Duration(move->graceMs));
  } else if (state_.isWorking() && !control_.interruption) {
    // The agent has not had the prompt, so the same run can begin again in the new place.
    step_.agents.stop();
    step_.turns.setStatus(RunStatus::Preparing);
    return;
  } else if (!run_) {
    step_.turns.stopIdle({FailureCode::Stopped, "The thread has moved to its worktree."});
  }
  if (move->continuation) {
    step_.queue.insertNew({.message = std::move(move->continuation)});
  }
}

Result<> Workspace::checkUpdate(const UpdateMetadata& command) const {
  const bool moves = command.worktreePath.value_or(path_) != path_;
  if (moves && (state_.isBusy() || preparing_)) {
    return invalid("The thread is working. Stop it, or wait, before changing its checkout.");
  }
  if (moves && thread_.companions) {
    return invalid(
        "The thread has worktrees of several repositories, and stays in them. Start another thread.");
  }
  if (moves && plan_ && plan_->stage == WorktreeStage::Removed) {
    return invalid("The thread's work is saved from its worktree. Run `t3 worktree restore` first.");
  }
  if (!moves && plan_ && plan_->stage != WorktreeStage::Ready &&
      command.branch.value_or(branch_) != branch_) {
    return invalid("The thread's worktree, on branch {}, is not ready. Change the branch once it is.",
                   plan_->branch);
  }
  return {};
}

void Workspace::update(const UpdateMetadata& command) {
  branch_ = command.branch.value_or(branch_);
  if (command.worktreePath.value_or(path_) != path_) {
    step_.checkpoints.noteFolderBeforeMove();
    step_.scripts.stopAll();
    path_ = *command.worktreePath;
    plan_.reset();
    subdirectory_ = command.subdirectory;
  }
}

Result<> Workspace::apply(StopIdleAgent /*command*/) {
  if (control_.takeover) {
    return invalid("The thread is attached in a terminal. Leave that, or end it with `t3 thread stop`.");
  }
  if (state_.isBusy() || preparing_ || control_.task || !control_.children.empty()) {
    return invalid("The thread, or a task of it, is working. Wait, or stop it with `t3 thread stop`.");
  }
  step_.agents.stop();
  return {};
}

void Workspace::apply(const WorktreeSaved& command) {
  if (plan_) {
    edit(plan_)->stage = WorktreeStage::Removed;
    plan_->setUp = plan_->setUp && !command.discardsFiles;
    followBranch(command.branch);
  }
}

void Workspace::apply(WorktreeRemoved command) {
  if (plan_) {
    edit(plan_)->removedAt = context_.now;
    plan_->retired = command.retired;
  }
}

Result<> Workspace::apply(RestoreWorktree command) {
  if (!plan_) {
    return invalid("t3d made no worktree for this thread. `t3 worktree list` shows those that it made.");
  }
  if (command.forThread) {
    std::erase(plan_->awaitedBy, *command.forThread);
    edit(plan_)->awaitedBy.push_back(std::move(*command.forThread));
  } else if (context_.checkoutHeld) {
    return fail(ErrorCode::Unavailable, "The worktree is being changed. Try again in a moment.");
  }
  // All that keeps a companion busy is its teardown, which the preparation waits for.
  if ((!state_.isBusy() || thread_.companionOf) && lacksWorktree()) {
    beginPreparing();
  }
  return {};
}

} // namespace t3::core
