#pragma once

// Putting changes on a branch. The rules of git.hpp hold here too. `repository` is any folder of a checkout,
// or the shared git folder. A `branch` is a local one's short name.

#include "t3/git/snapshots.hpp"

namespace t3::git {

// Before a change is queued.

/// The branch that a worktree started from, also if that was a remote's. Without one, the default branch.
Result<std::string> targetBranch(const Path& repository, const std::optional<std::string>& baseRef);

/// The branch of this name, here or on a remote. Fails if there is none.
Result<std::string> namedBranch(const Path& repository, const std::string& name);

/// The branch's commit, or if it exists only on its remote, that as last fetched.
Result<std::string> tipOf(const Path& repository, const std::string& branch);

/// A file of the branch, by its path from `folder`.
Result<std::optional<std::string>> fileOnBranch(const Path& folder, const std::string& branch,
                                                const std::string& name);

/// Fails unless the branch has a commit in common with `base`.
Result<> checkRelated(const Path& repository, const std::string& branch, const std::string& base);

/// Fails if the branch has no remote to be pushed to.
Result<> checkHasRemote(const Path& repository, const std::string& branch);

/// What HEAD was when the snapshot was taken.
Result<std::string> headOfSnapshot(const Path& folder, const std::string& snapshot);

/// The files to which the range adds conflict markers.
Result<std::vector<std::string>> filesWithMarkers(const Path& folder, const Range& range);

/// Fails if the snapshot needs something in a submodule that only this checkout has. `files` are its change.
Result<> checkSubmodulesArePublished(const Path& folder, const std::string& snapshot,
                                     const std::vector<ChangedFile>& files);

/// Points a ref under refs/t3/ at a commit.
Result<> keepCommit(const Path& repository, const std::string& commit, const std::string& ref);

// Making the commits.

struct Tips {
  /// Empty if the branch exists only on its remote.
  std::optional<std::string> local;
  /// What to build on.
  std::string start;
};

enum class Reach { Local, Remote };

/// With the remote, it fetches, and starts from whichever is ahead. Without, it starts from the local branch,
/// unless one of `bases` needs commits that were fetched and are not on that yet.
Result<Tips> readTips(const Path& repository, const std::string& branch, Reach reach,
                      const std::vector<std::string>& bases);

enum class History { Squash, Rebase, Merge };

struct Stacking {
  Path repository;
  /// A candidate in which to run the hooks of a commit, if the repository has any.
  std::optional<Path> hooksIn;
  Range change;
  /// The last of the change's own commits, or its base.
  std::string head;
  std::string message;
  /// It is a squash if the commits do not apply or pass the hooks one by one, or a merge would bring more
  /// than the change.
  History history = History::Squash;
};

/// With none of these, the tip has the change already.
struct Stacked {
  std::optional<std::string> commit;
  std::vector<std::string> conflicts;
  /// What a hook said.
  std::optional<std::string> refusal;
};

/// Commits a change on `tip`, with the user's identity and signing. No ref moves.
Result<Stacked> stackChange(const Stacking& stacking, const std::string& tip);

struct Hooks {
  bool beforeCommit = false;
  bool beforePush = false;
};

Result<Hooks> hooksOf(const Path& checkout);

// The candidate: a checkout of t3d's own in which a branch's next tip is checked. git does not list it.

/// Makes the candidate if need be, and gives it the files of `commit`. Ignored files stay, and so do those
/// that its setup made.
Result<> checkOutCandidate(const Path& repository, const Path& candidate, const std::string& commit);

struct CandidateSetup {
  std::string commit;
  /// Of all else that the setup depends on.
  std::string digest;
  /// The next checkout takes that back, so it must run again. `recordSetup` finds this out.
  bool editsTrackedFiles = false;
};

std::optional<CandidateSetup> setupOfCandidate(const Path& candidate);

/// Nothing for a setup that is about to begin.
Result<> recordSetup(const Path& candidate, const std::optional<CandidateSetup>& setup);

/// The tracked files that differ from its commit. None if its setup edits some too.
Result<std::vector<std::string>> editedByCheck(const Path& candidate);

/// Changes when a file that `populateWorktree` copies from this checkout does.
Result<std::string> stampOfIncluded(const Path& source, const Path& worktree);

Result<> removeCandidate(const Path& candidate);

// Moving the branch.

struct BranchMove {
  Path repository;
  std::string branch;
  /// Where it must still be. Empty if it does not exist.
  std::optional<std::string> from;
  std::string to;
  /// A file outside the checkout, which is this branch's alone.
  Path record;
  /// For what someone writes to a file just as it is replaced.
  std::string rescueRef;
};

/// Fails with InvalidRequest if the branch's checkout has something in the way. It changes nothing.
Result<> checkCanFastForward(const BranchMove& move);

struct FastForwarded {
  /// False if the branch was no longer at `from`. Then nothing has changed.
  bool moved = false;
  std::optional<Path> checkout;
  /// What a person should know.
  std::string note;
};

/// Moves the branch, and its checkout as `git merge --ff-only` would. A kill cannot tear that, and it loses
/// no one's writes.
Result<FastForwarded> fastForward(const BranchMove& move);

/// Waits for a push or a move that was cut short, and finishes or undoes the latter. Gives what a person
/// should know.
Result<std::string> finishFastForward(const Path& record);

/// Does nothing under a `HookGuard`.
void runPostMergeHook(const Path& top);

/// Pushes `move.to` to the branch of that name on its remote, never by force. False if the remote has moved.
/// Safe to repeat. The pre-push hook runs in `hooksIn`.
Result<bool> pushTip(const BranchMove& move, const std::optional<Path>& hooksIn);

/// Whether the branch has the commit. With the remote, it fetches and asks that.
Result<bool> branchHas(const BranchMove& move, Reach reach);

/// Where the local branch is. Empty if it does not exist.
Result<std::optional<std::string>> localTip(const Path& repository, const std::string& branch);

Result<bool> isAncestor(const Path& repository, const std::string& older, const std::string& newer);

// Bringing the branch into a worktree.

/// The commit that a worktree's HEAD becomes once it has `tip`.
Result<std::string> headWithTip(const Path& top, const std::string& head, const std::string& tip);

/// `mergeSnapshots` of working files, but with markers in the files that conflict.
Result<Merge> mergeWithMarkers(const Path& top, const std::string& base, const std::string& ours,
                               const std::string& theirs);

} // namespace t3::git
