#pragma once

#include "t3/base/json.hpp"
#include "t3/engine/engine.hpp"

namespace t3::ops {

enum class StrategyType { Root, Worktree, ExistingWorktree };
T3_ENUM_NAMES(StrategyType, "root", "worktree", "existing_worktree")

struct WorkspaceStrategy {
  StrategyType type = StrategyType::Root;
  std::optional<std::string> branch;
  std::optional<std::string> baseRef;
  std::optional<bool> startFromOrigin;
  std::optional<std::string> worktreePath;
};
T3_FIELDS(WorkspaceStrategy, type, branch, baseRef, startFromOrigin, worktreePath)

Json workspaceStrategySchema();

/// Where a thread will work. Nothing has been made yet.
struct Workspace {
  std::optional<std::string> branch;
  std::optional<std::string> worktreePath;
  std::optional<core::WorktreePlan> plan;
  std::string subdirectory;
  std::vector<std::string> warnings;
};

enum class BaseCheck {
  /// A bad ref or a taken branch refuses the launch.
  Now,
  /// It fails the first run instead, and the launch does not wait for a fetch.
  Later,
};

/// Without a strategy the settings choose. `title` gives a new branch its name.
Task<Result<Workspace>> planWorkspace(engine::Engine& engine, core::Project project,
                                      std::optional<WorkspaceStrategy> strategy, std::string title,
                                      BaseCheck check);

/// Gives a new worktree's branch a name that its sandbox can commit to, or warns that the `named` one is not.
void fitToSandbox(Workspace& workspace, core::Sandbox sandbox, bool named);

} // namespace t3::ops
