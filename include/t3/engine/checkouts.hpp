#pragma once
// Changes to a checkout that no thread may work through: reverts and removals.

#include "t3/engine/engine.hpp"
#include "t3/git/snapshots.hpp"
#include "t3/git/worktrees.hpp"

namespace t3::engine {

/// `plan` has its base commit.
git::OwnWorktree ownWorktree(const core::ThreadId& threadId, const core::WorktreePlan& plan);

/// The branch that the checkout with this top is on now. Nothing if it is detached or gone. Blocks.
std::optional<std::string> branchAt(const Path& top);

/// The thread as committed, deleted or not, once `holds` is true of it. Nothing if the time runs out.
Async<Result<std::optional<store::ThreadRecord>>>
awaitThread(Engine& engine, core::ThreadId id, std::function<bool(const core::ThreadState&)> holds,
            Duration timeout);

/// `awaitThread` for the checkpoint of a turn that has just ended, and for what a killed daemon left half
/// done.
Async<Result<std::optional<store::ThreadRecord>>> awaitCheckpoints(Engine& engine, core::ThreadId id);

/// Waits for the thread's checkpoints, ends its idle agent, and gives the thread as it then is. Refuses one
/// that is working.
Async<Result<store::ThreadRecord>> stopIdleAgent(Engine& engine, core::ThreadId id);

struct Removed {
  git::Removal files;
  /// Where its work now is: the one for a thread that lives, and the other for a deleted one with some.
  std::optional<std::string> savedRef;
  std::optional<std::string> savedBranch;
  std::uint64_t freedBytes = 0;
  std::string branch;
};

struct RemovalOptions {
  bool discardIgnored = false;
  /// Give up the ignored folders that tools make again.
  bool discardCaches = false;
  bool keepUncommitted = false;
  /// Only check, and measure.
  bool dryRun = false;
};

Async<Result<Removed>> removeWorktree(Engine& engine, store::ThreadRecord owner, RemovalOptions options);

/// Gives up the folders that tools make again among the files that were set aside, and gives their size.
Async<Result<std::uint64_t>> discardSavedCaches(Engine& engine, store::ThreadRecord owner, bool dryRun);

struct Applied {
  std::vector<core::FileStat> files;
  /// What the child made that no snapshot holds.
  std::vector<std::string> leftOut;
  std::vector<std::string> warnings;
};

/// Merges what a child changed in its worktree into the parent's working files, or changes nothing.
Async<Result<Applied>> applyChild(Engine& engine, store::ThreadRecord parent, core::ThreadId childId);

struct Pruning {
  std::vector<core::PrunedWorktree> removed;
  std::vector<core::PrunedWorktree> kept;
  /// When the settings next have something to look at.
  std::optional<Time> nextDue;
};

enum class PruneMode {
  /// Only what `storageCleanup` names.
  Settings,
  /// Also the worktrees of deleted, archived and settled threads.
  Asked,
  DryRun,
};

Async<Result<Pruning>> prune(Engine& engine, PruneMode mode);
/// When these rules first have a reason to look at the thread's worktree.
std::optional<Time> pruneTime(const core::Thread& thread, const config::StorageCleanup& rules);
/// Ages count from this at the earliest, so that what a backup brings back does not go at once.
Async<Result<Time>> restoreTime(Engine& engine);

} // namespace t3::engine
