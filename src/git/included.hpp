#pragma once

// `.worktreeinclude`: the ignored files that a new worktree gets from its project's checkout. Both folders
// are resolved tops.

#include "backend.hpp"

namespace t3::git {

/// Copies all that it names, or fails. Gives what a person should know.
Result<Names> copyIncludedFiles(const Path& source, const Path& worktree);

/// The files and whole folders that it names and that git ignores.
Result<Names> includedPaths(const Path& source, const Path& worktree);

} // namespace t3::git
