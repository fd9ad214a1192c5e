#pragma once

// The steps that making a worktree and bringing one back have in common.

#include "repository.hpp"
#include "runner.hpp"

namespace t3::git {

/// A short name for a worktree's path, which is resolved.
std::string idOf(const Path& worktree);

/// Its processes can be found by `clearUnfinished`, should they outlive this one.
Runner runnerFor(const Path& worktree, const Path& folder);

enum class Files { CheckOut, None };

/// `git worktree add`. `target` is a branch, or "--detach" and a commit. A failure may leave parts behind.
Result<> addWorktree(const Repository& repository, const Path& path, const Names& target, Files files);

/// Ends the processes that are making a worktree, then deletes it and git's record of it.
Result<> clearUnfinished(const Repository& repository, const Path& path);
/// The first and the last of those steps.
Result<> endProcessesFor(const Path& worktree);
Result<> forgetUnfinished(const Repository& repository, const Path& path);

/// Git's record of the worktree at `path`, which need not exist.
std::optional<Path> entryOf(const Repository& repository, const Path& path);

/// The worktree of this repository whose top is `path`, if git has it on record.
std::optional<Checkout> worktreeAt(const Repository& repository, const Path& path);

/// Fails unless `path` is missing or an empty folder.
Result<> checkFolderIsFree(const Path& path);

} // namespace t3::git
