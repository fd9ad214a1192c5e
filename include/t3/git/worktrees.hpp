#pragma once
// A worktree's life after it is made. The rules of git.hpp hold here too. `repository` is any checkout, or
// the shared git folder.

#include "t3/git/git.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace t3::git {

enum class Submodules { Recursive, TopLevel, None };

/// Checks out the submodules, and gives the worktree the hooks of the checkout `source` and the ignored files
/// that its `.worktreeinclude` names. Fails if any is missing. Safe to repeat, and overwrites nothing. Gives
/// what a person should know.
Result<std::vector<std::string>> populateWorktree(const Path& source, const Path& worktree,
                                                  Submodules submodules);

/// Whether there is a repository there that has a ref under `refPrefix`, or a record of that worktree.
bool holdsWork(const Path& repository, const std::string& refPrefix, const std::optional<Path>& worktree);

/// Makes git work again in the worktrees of a repository that has moved. `worktrees` are where they are now.
/// Safe to repeat.
Result<> repairWorktrees(const Path& checkout, const std::vector<Path>& worktrees);

/// A worktree that t3d made, and where its work is kept while it is removed.
struct OwnWorktree {
  Path repository;
  Path path;
  std::string branch;
  std::string baseCommit;
  /// For HEAD, the index and the working files.
  std::string savedRef;
  /// For what does not belong in git: ignored files, huge files and nested repositories.
  Path sideFolder;
  /// The branch that t3d made for it, if it is on another now. No other is t3d's to delete.
  std::optional<std::string> madeBranch;
  /// It was put on a branch that existed, so none is.
  bool keepsBranch = false;
};

/// Where `git worktree move` has put it, if anywhere.
std::optional<Path> whereMoved(const OwnWorktree& worktree);

struct WorktreeState {
  /// Staged, unstaged or untracked changes, or commits that only a detached HEAD has.
  bool uncommitted = false;
  /// Its HEAD is not the base commit.
  bool hasCommits = false;
  /// It has commits, and the local or remote default branch holds them all. Nothing is fetched.
  bool merged = false;
};

Result<WorktreeState> inspectWorktree(const OwnWorktree& worktree);

/// What removing a worktree is to do with the files that its saved ref lacks. Paths are from its top.
struct Removal {
  std::vector<std::string> setAside;
  std::vector<std::string> discarded;
  /// Files that the saved ref has, but not to the byte or with their modes. They are set aside too.
  std::vector<std::string> inexact;
  /// How the files were before they were saved. One that differs at the removal is set aside too.
  std::string listing;
};

/// What a removal need not keep, because a restore makes it again.
struct Replaceable {
  /// Ignored folders such as node_modules, also where there is room for them.
  bool caches = false;
  /// Unchanged copies of what `populateWorktree` takes from this checkout.
  std::optional<Path> copiesFrom;
};

/// Refuses one that is locked, or in the middle of a merge or the like, as saving it would.
Result<> checkCanSave(const OwnWorktree& worktree);
/// Writes `savedRef`, and changes nothing else. Refuses a worktree that could not be brought back whole,
/// and a folder that is not this worktree. `discardIgnored` gives up all ignored files but the smallest.
Result<Removal> saveWorktree(const OwnWorktree& worktree, bool discardIgnored,
                             const Replaceable& replaceable = {});

/// The ignored folders that tools make again, among the files that were set aside.
Result<std::vector<Path>> cachesSetAside(const OwnWorktree& worktree);

/// Removes what was just saved, or git's record of a folder that is gone. The branch stays.
Result<> removeWorktree(const OwnWorktree& worktree, const Removal& removal);

/// After a save or a removal that failed or was cut short: finishes the removal if the folder has gone, and
/// else drops what was saved. Gives whether the worktree is gone.
Result<bool> resumeRemoval(const OwnWorktree& worktree);

/// Brings a worktree back as it was saved, then drops `savedRef` and `sideFolder`. Without that ref, as after
/// a removal by hand, it gets the files of the snapshot `fallback`. Makes the branch again if it is gone.
/// If the branch has gained commits, the work is carried onto them where git can. Otherwise, or if the branch
/// is checked out elsewhere, the worktree comes back on a new one, `<branch>-restored`.
/// Safe to repeat, and to call after a removal or a restore that was cut short at any point. Gives what a
/// person should know.
Result<std::vector<std::string>> restoreWorktree(const OwnWorktree& worktree,
                                                 const std::optional<std::string>& fallback);

/// For a removed worktree that will not come back. Saved work that no branch has becomes a new branch, whose
/// name is given. Then `savedRef` goes, and so does the branch that t3d made, if it is still at the base and
/// checked out nowhere. `sideFolder` stays. Safe to repeat.
Result<std::optional<std::string>> retireWorktree(const OwnWorktree& worktree);

/// For a removed worktree whose work has landed: `savedRef` goes, and so does the branch that t3d made,
/// unless it has commits that the worktree lacked or is checked out. Safe to repeat.
Result<> dropLandedWorktree(const OwnWorktree& worktree, bool keepsBranch);

/// For a removed worktree: the branch that t3d made goes, on the same terms. `savedRef` stays, so a restore
/// makes it again.
Result<> dropSavedBranch(const OwnWorktree& worktree);

/// The bytes that a folder takes on disk, following no links. 0 if it is gone.
std::uint64_t diskUse(const Path& folder);

} // namespace t3::git
