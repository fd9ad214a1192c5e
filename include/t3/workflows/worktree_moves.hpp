#pragma once

// Giving a thread a worktree: a new one, or its own again.

#include "t3/contract/worktrees.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

Reply<WorktreeRestore> restoreWorktree(Context& context);
Reply<WorktreeHandoff> moveToWorktree(Context& context, const WorktreeHandoff::Args& args);

} // namespace t3::workflows
