#include "../step.hpp"

namespace t3::core {

void movePath(std::string& path, const PathMoves& moves) {
  const auto isAtOrBelow = [](const std::string& inner, const std::string& outer) {
    return (inner + "/").starts_with(outer + "/");
  };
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
  for (Checkpoint& companion : checkpoint.companions) {
    movePath(companion.checkout, moves);
    movePath(companion.repository, moves);
  }
}

void Workspace::apply(MovePaths command) {
  const PathMoves& moves = command.moves;
  step_.checkpoints.relocate(moves);
  if (intent_) {
    movePath(intent_->checkout, moves);
    movePath(intent_->repository, moves);
  }
  if (plan_) {
    movePath(plan_->repository, moves);
    movePath(plan_->path, moves);
  }
  // A sandboxed agent sees only the paths that it was started with.
  if (thread_.sandbox != Sandbox::None && !state_.isBusy()) {
    step_.agents.stop();
  }
  dirty_ = true;
  if (const auto before = path_) {
    movePath(*path_, moves);
    if (path_ != before) {
      emitMetadata();
    }
  }
  addEffect(std::move(command));
}

} // namespace t3::core
