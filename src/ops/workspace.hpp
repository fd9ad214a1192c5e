#pragma once

#include "t3/base/json.hpp"
#include "t3/engine/engine.hpp"

namespace t3::ops {

using core::StrategyType;
using core::WorkspaceStrategy;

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

/// Where a thread works, unless that is gone.
Result<Path> existingFolderOf(engine::Engine& engine, const store::ThreadRecord& record);

} // namespace t3::ops
