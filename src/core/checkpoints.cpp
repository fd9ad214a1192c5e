#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

/// An agent that starts turns faster than they are captured gets one checkpoint for several.
constexpr std::size_t maxOrders = 4;

std::string describeChanges(const std::vector<FileStat>& files) {
  std::string lines;
  for (const FileStat& file : files) {
    lines +=
        fmt::format("{}{} +{} -{}", lines.empty() ? "" : "\n", file.path, file.additions, file.deletions);
  }
  return lines;
}

} // namespace

void Step::orderStart() {
  std::string folder = workingFolder(thread_, control_, context_.projectRoot);
  const bool hadTurn = thread_.latestRunStartedAt.has_value();
  const bool sameFolder = std::exchange(control_.turnFolder, folder) == folder;
  control_.turnIsOpen = control_.turnIsOpen && sameFolder;
  // What a subagent has written since the last turn is the thread's own work.
  const bool goesOn =
      control_.turnIsOpen || std::ranges::any_of(thread_.pendingBackgroundTasks, &BackgroundTask::isSubagent);
  const std::int64_t turn = hadTurn ? state_.activeRun->ordinal : 0;
  auto& orders = control_.checkpointOrders;
  CheckpointOrder* pending = !orders.empty() && orders.back().folder == folder ? &orders.back() : nullptr;
  // No turn starts before that one is taken, so it serves as this turn's start too.
  if ((goesOn && sameFolder && control_.lastCheckpoint) || (pending != nullptr && pending->hasTurn())) {
    return;
  }
  if (pending != nullptr && (orders.size() > 1 || takesCheckpoint_)) {
    pending->turn = turn;
  } else {
    orderCheckpoint({.turn = turn, .folder = std::move(folder)});
  }
}

bool Step::orderEnd(const Run& run, RunStatus status) {
  if (!run.startedAt || control_.remote || thread_.deletedAt) {
    return false;
  }
  if (control_.checkpointOrders.size() >= maxOrders) {
    control_.turnIsOpen = true;
    return false;
  }
  const bool onlyTalked = status == RunStatus::Completed && !run.usedTools && run.attempt == 1 &&
                          !run.selfStarted && !run.verification && !control_.turnIsOpen &&
                          !run.checkpointError && thread_.pendingBackgroundTasks.empty();
  orderCheckpoint({run.ordinal, run.id, control_.turnFolder, onlyTalked});
  return true;
}

void Step::orderCheckpoint(CheckpointOrder order) {
  if (!thread_.deletedAt) {
    control_.checkpointOrders.push_back(std::move(order));
    takesCheckpoint_ = takesCheckpoint_ || control_.checkpointOrders.size() == 1;
    dirty_ = true;
  }
}

void Step::takeCheckpoint() {
  if (takesCheckpoint_ && !control_.checkpointOrders.empty()) {
    const CheckpointOrder& order = control_.checkpointOrders.front();
    decided_.effects.emplace_back(
        TakeCheckpoint{order, order.turn != 0 ? control_.lastCheckpoint : std::nullopt});
  }
}

Result<> Step::apply(CheckpointTaken input) {
  auto& orders = control_.checkpointOrders;
  takesCheckpoint_ = true;
  if (orders.empty() || orders.front().turn != input.turn) {
    return {};
  }
  const CheckpointOrder order = std::move(orders.front());
  orders.erase(orders.begin());
  dirty_ = true;
  if (input.checkpoint) {
    noteRepository(input.checkpoint->repository);
  } else if (order.hasTurn() && !order.runId) {
    control_.lastCheckpoint.reset();
  }
  for (const std::string& repository : input.submoduleRepositories) {
    noteRepository(repository);
  }
  noteSetup(order, input.checkpoint);
  if (!control_.move && order.folder == workingFolder(thread_, control_, context_.projectRoot)) {
    followBranch(input.branch);
  }
  if (input.checkpoint && order.hasTurn() && !thread_.deletedAt) {
    recordCheckpoint(order, std::move(*input.checkpoint));
  }
  if (state_.activeRun && order.runId == state_.activeRun->id) {
    finishWaiting();
  }
  return {};
}

void Step::checkpointFailed(const CheckpointOrder& order, const std::string& error) {
  const std::string text =
      fmt::format("No checkpoint was taken at the {} of the turn. {}", order.runId ? "end" : "start", error);
  on(Notice{text});
  if (state_.activeRun) {
    state_.activeRun->checkpointError = text;
  }
  // The last good one stays the base of the next.
  control_.turnIsOpen = control_.turnIsOpen || order.runId;
  if (auto& last = control_.lastCheckpoint) {
    last->unsureTurn = state_.activeRun ? state_.activeRun->ordinal : order.turn;
  }
}

/// A turn that only looks at someone else's conflicts has not failed.
void Step::judgeMerge(const Checkpoint& checkpoint) {
  const auto& last = control_.lastCheckpoint;
  const bool isItsOwn = checkpoint.parentCommit != checkpoint.commit &&
                        (!checkpoint.files.empty() || (last && last->unmerged != checkpoint.unmerged));
  if (auto& ending = control_.ending; !checkpoint.unmerged.empty() && isItsOwn && ending &&
                                      ending->status == RunStatus::Completed &&
                                      !hasWorkOut(thread_, control_)) {
    ending = {
        RunStatus::Failed,
        Failure{FailureCode::MergeUnresolved,
                fmt::format("The turn left a merge unresolved, in {}. Have the agent resolve and stage that.",
                            listOfNames(checkpoint.unmerged))}};
  }
}

void Step::recordCheckpoint(const CheckpointOrder& order, Checkpoint checkpoint) {
  checkpoint.capturedAt = context_.now;
  if (order.isRecord()) {
    decided_.changes.emplace_back(CheckpointEvent{checkpoint});
  }
  if (checkpoint.error) {
    checkpointFailed(order, *checkpoint.error);
    return;
  }
  control_.turnIsOpen = control_.turnIsOpen && !order.runId;
  if (state_.activeRun && order.runId == state_.activeRun->id) {
    state_.activeRun->checkpointed = true;
    judgeMerge(checkpoint);
    if (!checkpoint.files.empty()) {
      addClosedItem(TurnChanges{checkpoint.turn, checkpoint.files}, ItemStatus::Completed,
                    describeChanges(checkpoint.files));
    }
  }
  const auto& last = control_.lastCheckpoint;
  if (!checkpoint.leftOut.empty() && (!last || last->leftOut != checkpoint.leftOut)) {
    on(Notice{
        fmt::format("Checkpoints leave out what is untracked and too large, or a repository of its own: {}",
                    listOfNames(checkpoint.leftOut))});
  }
  checkpoint.files.clear();
  control_.lastCheckpoint = std::move(checkpoint);
}

void Step::noteRepository(const std::string& repository) {
  auto& known = control_.repositories;
  if (!repository.empty() && std::ranges::find(known, repository) == known.end()) {
    known.push_back(repository);
  }
}

DropRefs Step::owedDrop() const {
  const auto& plan = control_.worktree;
  return {control_.repositories, plan && plan->removedAt && !plan->retired ? plan : std::nullopt};
}

void Step::dropRefsIfDeleted() {
  if (!thread_.deletedAt || state_.isActive()) {
    return;
  }
  // Those refs have the only copy of the work while a removal is half done, and a fork restores from them.
  const auto& plan = control_.worktree;
  if (plan && plan->stage == WorktreeStage::Removed &&
      (!plan->removedAt || (!plan->retired && context_.sharesWorktree()))) {
    return;
  }
  if (DropRefs owed = owedDrop(); !owed.repositories.empty() || owed.removedWorktree) {
    control_.droppingRefs = true;
    // The deletion's own event stores this. Another after it would have a sequence that no stream reaches.
    const auto& changes = decided_.changes;
    dirty_ = dirty_ || changes.empty() || !std::holds_alternative<ThreadEvent>(changes.back());
    decided_.effects.emplace_back(std::move(owed));
  }
}

Result<> Step::apply(RefsDropped input) {
  if (std::exchange(control_.droppingRefs, false)) {
    control_.repositories.clear();
    control_.missingRepositories = std::move(input.missing);
    control_.lastCheckpoint.reset();
    control_.reverts.clear();
    if (auto& plan = control_.worktree; plan && plan->removedAt) {
      plan->retired = true;
    }
    dirty_ = true;
  }
  return {};
}

} // namespace t3::core
