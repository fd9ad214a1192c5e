#include "../step.hpp"

namespace t3::core {
namespace {

/// An agent that starts turns faster than they are captured gets one checkpoint for several.
constexpr std::size_t maxOrders = 4;

std::string describeChanges(const std::vector<FileStat>& files) {
  return joined(files, "\n", [](const FileStat& file) {
    return fmt::format("{} +{} -{}", file.path, file.additions, file.deletions);
  });
}

DropRefs owedDrop(const Control& control) {
  const auto& plan = control.worktree;
  return {control.repositories, plan && plan->removedAt && !plan->retired ? plan : std::nullopt};
}

} // namespace

void Checkpoints::orderStart() {
  const bool sameFolder = std::exchange(turnFolder_, folder()) == folder();
  turnIsOpen_ = turnIsOpen_ && sameFolder;
  // What a subagent has written since the last turn is the thread's own work.
  const bool goesOn =
      turnIsOpen_ || std::ranges::any_of(thread_.pendingBackgroundTasks, &BackgroundTask::isSubagent);
  const std::int64_t turn = thread_.latestRunStartedAt ? run_->ordinal : 0;
  auto* pending = !orders_.empty() && orders_.back().folder == turnFolder_ ? &orders_.back() : nullptr;
  // No turn starts before a pending checkpoint is taken, so that one serves as this turn's start too.
  if ((goesOn && sameFolder && last_) || (pending != nullptr && pending->hasTurn())) {
    return;
  }
  if (pending != nullptr && (orders_.size() > 1 || isDue_)) {
    pending->turn = turn;
  } else {
    add({.turn = turn, .folder = turnFolder_});
  }
}

bool Checkpoints::orderEnd(RunStatus status) {
  if (!run_->startedAt || control_.remote || thread_.deletedAt || thread_.reviewOf) {
    return false;
  }
  if (orders_.size() >= maxOrders) {
    turnIsOpen_ = true;
    return false;
  }
  const bool onlyTalked = status == RunStatus::Completed && !run_->usedTools && run_->attempt == 1 &&
                          !run_->selfStarted && !run_->verification && !turnIsOpen_ &&
                          !run_->checkpointError && !hasBackground();
  add({run_->ordinal, run_->id, turnFolder_, onlyTalked});
  return true;
}

void Checkpoints::add(CheckpointOrder order) {
  // Whatever changes during a review is someone else's work.
  if (!thread_.deletedAt && !thread_.reviewOf) {
    isDue_ |= orders_.empty();
    edit(orders_).push_back(std::move(order));
  }
}

void Checkpoints::take() {
  if (isDue_ && !orders_.empty()) {
    addEffect(TakeCheckpoint{orders_.front(), orders_.front().turn != 0 ? last_ : std::nullopt});
  }
}

void Checkpoints::recover() {
  isDue_ = true;
  if (droppingRefs_) {
    addEffect(owedDrop(control_));
  }
}

void Checkpoints::apply(CheckpointTaken input) {
  isDue_ = true;
  if (orders_.empty() || orders_.front().turn != input.turn) {
    return;
  }
  const CheckpointOrder order = std::move(orders_.front());
  edit(orders_).erase(orders_.begin());
  if (input.checkpoint) {
    noteRepository(input.checkpoint->repository);
  } else if (order.hasTurn() && !order.runId) {
    last_.reset();
  }
  for (const std::string& repository : input.submoduleRepositories) {
    noteRepository(repository);
  }
  step_.workspace.noteSnapshot(order, input.checkpoint);
  if (!control_.move && order.folder == folder()) {
    step_.workspace.followBranch(input.branch);
  }
  if (input.checkpoint && order.hasTurn() && !thread_.deletedAt) {
    record(order, std::move(*input.checkpoint));
  }
  if (run_ && order.runId == run_->id) {
    step_.turns.finishWaiting();
  }
}

void Checkpoints::recordFailure(const CheckpointOrder& order, const std::string& error) {
  const std::string text =
      fmt::format("No checkpoint was taken at the {} of the turn. {}", order.runId ? "end" : "start", error);
  notice(text);
  if (run_) {
    step_.turns.active().checkpointError = text;
  }
  // The last good one stays the base of the next.
  turnIsOpen_ = turnIsOpen_ || order.runId;
  if (last_) {
    last_->unsureTurn = run_ ? run_->ordinal : order.turn;
  }
}

/// A turn that only looks at someone else's conflicts has not failed.
void Checkpoints::judgeMerge(const Checkpoint& checkpoint) {
  const bool isItsOwn = (checkpoint.parentCommit != checkpoint.commit || !checkpoint.companions.empty()) &&
                        (!checkpoint.files.empty() || (last_ && last_->unmerged != checkpoint.unmerged));
  if (!checkpoint.unmerged.empty() && isItsOwn && !hasWorkOut(thread_, control_)) {
    step_.turns.failWaiting(
        {FailureCode::MergeUnresolved,
         fmt::format("The turn left a merge unresolved, in {}. Have the agent resolve and stage that.",
                     listOfNames(checkpoint.unmerged))});
  }
}

void Checkpoints::record(const CheckpointOrder& order, Checkpoint checkpoint) {
  checkpoint.capturedAt = context_.now;
  if (order.isRecord()) {
    addEvent(CheckpointEvent{checkpoint});
  }
  if (checkpoint.error) {
    recordFailure(order, *checkpoint.error);
    return;
  }
  turnIsOpen_ = turnIsOpen_ && !order.runId;
  if (run_ && order.runId == run_->id) {
    step_.turns.active().checkpointed = true;
    judgeMerge(checkpoint);
    if (!checkpoint.files.empty()) {
      step_.timeline.addClosed(TurnChanges{checkpoint.turn, checkpoint.files}, ItemStatus::Completed,
                               describeChanges(checkpoint.files));
    }
  }
  if (!checkpoint.leftOut.empty() && (!last_ || last_->leftOut != checkpoint.leftOut)) {
    notice("Checkpoints leave out what is untracked and too large, or a repository of its own: " +
           listOfNames(checkpoint.leftOut));
  }
  checkpoint.files.clear();
  last_ = std::move(checkpoint);
}

/// A fork or an import has a conversation from its folder before it has had a turn there.
void Checkpoints::noteFolderBeforeMove() {
  if (turnFolder_.empty() && (state_.providerThread || control_.fork)) {
    turnFolder_ = folder();
  }
}

bool Checkpoints::takeFolderChange() {
  return std::exchange(folderMoved_, false) || (!turnFolder_.empty() && turnFolder_ != folder());
}

void Checkpoints::relocate(const PathMoves& moves) {
  const std::string lastFolder = turnFolder_;
  movePath(turnFolder_, moves);
  folderMoved_ |= turnFolder_ != lastFolder;
  std::ranges::move(std::exchange(missingRepositories_, {}), std::back_inserter(repositories_));
  for (std::string& repository : std::exchange(repositories_, {})) {
    movePath(repository, moves);
    noteRepository(repository);
  }
  for (CheckpointOrder& order : orders_) {
    movePath(order.folder, moves);
  }
  if (last_) {
    movePaths(*last_, moves);
  }
  for (Reversion& reversion : reverts_) {
    if (reversion.lastCheckpoint) {
      movePaths(*reversion.lastCheckpoint, moves);
    }
  }
}

void Checkpoints::noteRepository(const std::string& repository) {
  if (!repository.empty() && std::ranges::count(repositories_, repository) == 0) {
    repositories_.push_back(repository);
  }
}

void Checkpoints::dropRefsIfDeleted() {
  if (!thread_.deletedAt || state_.isActive()) {
    return;
  }
  // The refs stay while a removal is half done or a fork may restore from them: they hold the only copy.
  const auto& plan = control_.worktree;
  if (plan && plan->stage == WorktreeStage::Removed &&
      (!plan->removedAt || (!plan->retired && context_.sharesWorktree()))) {
    return;
  }
  if (DropRefs owed = owedDrop(control_); !owed.repositories.empty() || owed.removedWorktree) {
    droppingRefs_ = true;
    // The event of the deletion stores this too. No stream would deliver an event that came after it.
    dirty_ |= events_.empty() || !std::holds_alternative<ThreadEvent>(events_.back());
    addEffect(std::move(owed));
  }
}

void Checkpoints::apply(RefsDropped input) {
  if (std::exchange(droppingRefs_, false)) {
    edit(repositories_).clear();
    missingRepositories_ = std::move(input.missing);
    last_.reset();
    reverts_.clear();
    if (control_.worktree && control_.worktree->removedAt) {
      step_.workspace.retire();
    }
  }
}

} // namespace t3::core
