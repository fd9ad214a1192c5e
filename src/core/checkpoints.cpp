#include "step.hpp"

#include <fmt/ranges.h>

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

void Step::orderBaseline() {
  std::string folder = workingFolder(thread_, control_, context_.projectRoot);
  const bool hadTurn = thread_.latestRunStartedAt.has_value();
  if (folder != control_.turnFolder || !hadTurn) {
    control_.turnFolder = folder;
    orderCheckpoint({.turn = hadTurn ? state_.activeRun->ordinal : 0, .folder = std::move(folder)});
  }
}

bool Step::orderCheckpoint(CheckpointOrder order) {
  auto& orders = control_.checkpointOrders;
  if (thread_.deletedAt || (order.runId && orders.size() >= maxOrders)) {
    return false;
  }
  if (!order.runId && !orders.empty() && !orders.back().runId && orders.back().folder == order.folder) {
    return true;
  }
  orders.push_back(std::move(order));
  dirty_ = true;
  if (orders.size() == 1) {
    takeCheckpoint();
  }
  return true;
}

void Step::takeCheckpoint() {
  if (!control_.checkpointOrders.empty()) {
    const CheckpointOrder& order = control_.checkpointOrders.front();
    decided_.effects.emplace_back(
        TakeCheckpoint{order, order.runId ? control_.lastCheckpoint : std::nullopt});
  }
}

Result<> Step::apply(CheckpointTaken input) {
  auto& orders = control_.checkpointOrders;
  if (orders.empty() || orders.front().turn != input.turn) {
    takeCheckpoint();
    return {};
  }
  const CheckpointOrder order = std::move(orders.front());
  orders.erase(orders.begin());
  dirty_ = true;
  if (!order.runId) {
    control_.lastCheckpoint.reset();
  }
  if (input.checkpoint) {
    noteRepository(input.checkpoint->repository);
  }
  if (!control_.move && order.folder == workingFolder(thread_, control_, context_.projectRoot)) {
    followBranch(input.branch);
  }
  if (input.checkpoint && !thread_.deletedAt) {
    recordCheckpoint(order, std::move(*input.checkpoint));
  }
  if (state_.activeRun && order.runId == state_.activeRun->id) {
    finishWaiting();
  }
  takeCheckpoint();
  return {};
}

void Step::recordCheckpoint(const CheckpointOrder& order, Checkpoint checkpoint) {
  checkpoint.capturedAt = context_.now;
  if (order.runId || order.turn == 0) {
    decided_.changes.emplace_back(CheckpointEvent{checkpoint});
  }
  if (checkpoint.error) {
    on(Notice{"No checkpoint was taken. " + *checkpoint.error});
    return;
  }
  if (state_.activeRun && order.runId == state_.activeRun->id) {
    state_.activeRun->checkpointed = true;
    if (!checkpoint.files.empty()) {
      addClosedItem(TurnChanges{checkpoint.turn, checkpoint.files}, ItemStatus::Completed,
                    describeChanges(checkpoint.files));
    }
  }
  const auto& last = control_.lastCheckpoint;
  if (!checkpoint.leftOut.empty() && (!last || last->leftOut != checkpoint.leftOut)) {
    on(Notice{
        fmt::format("Checkpoints leave out what is untracked and too large, or a repository of its own: {}",
                    fmt::join(checkpoint.leftOut, ", "))});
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

Result<> Step::apply(RefsDropped /*input*/) {
  if (std::exchange(control_.droppingRefs, false)) {
    control_.repositories.clear();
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
