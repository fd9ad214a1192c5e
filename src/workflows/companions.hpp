#pragma once

// Launching a thread with worktrees of several repositories.

#include "t3/workflows/launch.hpp"

namespace t3::workflows {

struct PlannedCompanion {
  std::string projectRoot;
  Workspace workspace;
};

/// Plans a worktree for each of `withProjects`, and moves the plan of `own` to its place among them.
Async<Result<std::vector<PlannedCompanion>>> planCompanions(engine::Engine& engine, const Launch& launch,
                                                            std::string projectRoot, Workspace& own);

/// Gives the planned thread its companions, and its command the threads that hold them.
void addCompanions(engine::Engine& engine, PlannedLaunch& planned, const Path& ownPath,
                   std::vector<PlannedCompanion> companions);

} // namespace t3::workflows
