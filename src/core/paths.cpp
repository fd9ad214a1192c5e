// The paths that a thread has stored, when its project has moved.

#include "step.hpp"

#include <algorithm>

namespace t3::core {
namespace {

bool isAtOrBelow(const std::string& path, const std::string& folder) {
  return (path + "/").starts_with(folder + "/");
}

} // namespace

void movePath(std::string& path, const PathMoves& moves) {
  for (const auto& [from, to] : moves) {
    // A folder may have moved to a place below its old one.
    if (isAtOrBelow(to, from) && isAtOrBelow(path, to)) {
      return;
    }
    if (isAtOrBelow(path, from)) {
      path.replace(0, from.size(), to);
      return;
    }
  }
}

void movePaths(Checkpoint& checkpoint, const PathMoves& moves) {
  movePath(checkpoint.checkout, moves);
  movePath(checkpoint.repository, moves);
}

Result<> Step::apply(MovePaths command) {
  const PathMoves& moves = command.moves;
  const std::string lastFolder = control_.turnFolder;
  movePath(control_.turnFolder, moves);
  control_.folderMoved = control_.folderMoved || control_.turnFolder != lastFolder;
  std::ranges::move(std::exchange(control_.missingRepositories, {}),
                    std::back_inserter(control_.repositories));
  for (std::string& repository : std::exchange(control_.repositories, {})) {
    movePath(repository, moves);
    noteRepository(repository);
  }
  for (CheckpointOrder& order : control_.checkpointOrders) {
    movePath(order.folder, moves);
  }
  if (auto& intent = control_.intent) {
    movePath(intent->checkout, moves);
    movePath(intent->repository, moves);
  }
  if (control_.lastCheckpoint) {
    movePaths(*control_.lastCheckpoint, moves);
  }
  for (Reversion& reversion : control_.reverts) {
    if (reversion.lastCheckpoint) {
      movePaths(*reversion.lastCheckpoint, moves);
    }
  }
  if (auto& plan = control_.worktree) {
    movePath(plan->repository, moves);
    movePath(plan->path, moves);
  }
  // A sandbox shows an agent only the places that it began with.
  if (thread_.sandbox != Sandbox::None && !state_.isBusy()) {
    stopAgent();
  }
  dirty_ = true;
  if (const auto before = thread_.worktreePath) {
    movePath(*thread_.worktreePath, moves);
    if (thread_.worktreePath != before) {
      emitMetadata();
    }
  }
  decided_.effects.emplace_back(std::move(command));
  return {};
}

} // namespace t3::core
