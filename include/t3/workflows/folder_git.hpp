#pragma once

// Git in a folder that a client names by its path, apart from any thread's change.

#include "t3/git/confinement.hpp"
#include "t3/git/git.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

struct FolderSite {
  git::Checkout checkout;
  /// The thread that t3d made this worktree for, unless it is deleted.
  std::optional<core::Thread> owner;
  /// Hooks run here if a confined agent has worked in the checkout, since it may have edited what they run.
  std::optional<git::SandboxEntry> hookSandbox;
  /// The thread that works here, although its own worktree is another repository's.
  std::optional<core::ThreadId> companionOf;
  /// A person has a thread here open in its agent's own terminal interface.
  bool isAttached = false;
};

/// `cwd` is in a project, or in a checkout of a project's repository.
Async<Result<FolderSite>> folderSiteOf(engine::Engine& engine, std::string cwd);

/// Does `work` off the loop. It is refused while an agent works in the checkout, and none starts meanwhile.
Async<Result<>> changeFolder(engine::Engine& engine, const FolderSite& site, std::function<Result<>()> work);

/// Does work that changes no working file, and may reach a remote.
Async<Result<>> exchangeFrom(engine::Engine& engine, const FolderSite& site, std::function<Result<>()> work);

struct FolderCommit {
  std::optional<std::string> commit;
  std::vector<std::string> leftOut;
};

/// Commits all that is uncommitted, or only these paths. Other staged work stays staged.
Async<Result<FolderCommit>> commitFolder(engine::Engine& engine, const FolderSite& site, std::string message,
                                         std::optional<std::vector<std::string>> paths);

/// Brings the index in line after each of those that a kill cut short. Blocks, so it is for the daemon's
/// start.
void finishFolderCommits(const config::Layout& layout);

/// Makes a worktree that belongs to no thread, and runs no setup. `request.path` may be empty. Gives its top.
Async<Result<Path>> addWorktree(engine::Engine& engine, const FolderSite& site, git::WorktreeRequest request);

/// Saves its work first. It removes only what t3d made, and one that is gone is no error.
Async<Result<>> removeWorktreeAt(engine::Engine& engine, const FolderSite& site, std::string path);

struct OpenedPullRequest {
  core::PullRequestId id;
  bool isNew = false;
};

/// Opens one for the current branch, which is pushed, unless it has one.
Async<Result<OpenedPullRequest>> openPullRequestOf(engine::Engine& engine, const FolderSite& site);

/// Puts a pull request's head in a worktree, or else in the checkout itself. Gives where it is.
Async<Result<git::Checkout>> checkOutPullRequest(engine::Engine& engine, FolderSite site, std::int64_t number,
                                                 core::PullRequestFacts facts, bool inWorktree);

/// A few words of the text, fit for a branch or a folder, and a suffix that makes them unique.
std::string uniqueName(std::string_view text);

} // namespace t3::workflows
