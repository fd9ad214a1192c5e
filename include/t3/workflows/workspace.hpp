#pragma once

#include "t3/base/json.hpp"
#include "t3/engine/engine.hpp"

namespace t3::workflows {

using core::StrategyType;
using core::WorkspaceStrategy;

/// Where a thread will work. Nothing has been made yet.
struct Workspace {
  std::optional<std::string> branch;
  std::optional<std::string> worktreePath;
  std::optional<core::WorktreePlan> plan;
  std::string subdirectory;
  std::vector<std::string> warnings;
  /// The one that it opens, if its host is known.
  std::optional<core::PullRequestId> pullRequest;
};

/// What becomes of a name for the new worktree's branch that a local branch has.
enum class TakenBranch {
  Refused,
  /// The worktree is put on that branch, unless it is to start from another.
  Opened,
};

enum class BaseCheck {
  /// A bad ref or a taken branch refuses the launch.
  Now,
  /// It fails the first run instead, and the launch does not wait for a fetch.
  Later,
};

/// That checkout of the project's repository, or without one the project's folder.
WorkspaceStrategy strategyToWorkIn(const std::optional<std::string>& otherCheckout);

/// Without a strategy the settings choose. `title` gives a new branch its name. `startedIn` is the checkout
/// that the caller named, if that is not the project's.
Async<Result<Workspace>> planWorkspace(engine::Engine& engine, core::Project project,
                                       std::optional<WorkspaceStrategy> strategy, std::string title,
                                       BaseCheck check, std::optional<std::string> startedIn = {},
                                       TakenBranch taken = TakenBranch::Refused);

/// A new worktree with a pull request's head, on `branch` or else on the pull request's own.
Async<Result<Workspace>> planPullRequestWorkspace(engine::Engine& engine, core::Project project,
                                                  std::int64_t number, std::optional<std::string> branch);

/// The branch of a thread's worktree is read from git, since it may have been switched since the last turn.
Async<Result<std::optional<std::string>>> currentBranch(engine::Engine& engine, core::Thread thread);

/// Where a thread works, unless that is gone.
Result<Path> existingFolderOf(engine::Engine& engine, const store::ThreadRecord& record);

/// As `existingFolderOf`, for a thread whose project is there and whose own worktree has been made.
Result<Path> folderOfThread(engine::Engine& engine, const store::ThreadRecord& record);

} // namespace t3::workflows
