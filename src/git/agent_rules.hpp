#pragma once

// The files in which a user restricts an agent CLI, and which that CLI reads only in the checkout that it
// works in. Claude Code's and OpenCode's drivers read the project's own instead.

#include "backend.hpp"

namespace t3::git {

/// The untracked ones of a project, relative to `top`, the resolved top of its checkout.
Result<Names> untrackedAgentRules(const Path& top, const Path& project);

/// Copies those into a worktree, where git ignores them.
Result<> provideAgentRules(const Path& top, const Path& project, const Path& worktree);

} // namespace t3::git
