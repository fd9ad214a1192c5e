#pragma once
// The git side of a thread's change: where it starts, its id, and committing it. The rules of snapshots.hpp
// hold here too.

#include "t3/git/snapshots.hpp"

#include <set>

namespace t3::git {

struct Target {
  /// What the worktree started from. The default branch stands in unless that is a branch.
  std::optional<std::string> ref;
  std::string firstCommit;
  /// What lies before `firstCommit` is not the worktree's, even if the target lacks it.
  bool startsAtFirstCommit = false;
};

/// The newer of a snapshot's merge bases with the target branch and with that branch's upstream. Nothing is
/// fetched.
Result<std::string> mergeBase(const Path& folder, const std::string& snapshot, const Target& target);

/// `snapshot` without what `setups` did to it, as far as that can be told from later edits.
Result<std::string> withoutSetup(const Path& folder, const std::string& snapshot, const std::string& base,
                                 const std::vector<Range>& setups);

/// The start of a turn, with what the turn took in by a pull, a merge, a rebase or a switch of branches.
Result<std::string> withIncoming(const Path& top, const Range& turn);

/// `snapshot`, with these paths, which are valid UTF-8, as they are in `source`.
Result<std::string> withFilesOf(const Path& top, const std::string& snapshot, const std::string& source,
                                const std::set<std::string>& paths);

/// Takes the untracked files out of a range that only seem to be added or deleted: a rule that ignored them
/// is gone, as for a .env, or they are now ignored or too large. Gives the first kind.
Result<std::vector<std::string>> dropIgnoreEffects(const Path& top, Range& range);

struct Change {
  Range range;
  /// The range ends with all that HEAD is to hold. Otherwise the checkout has other work, which is in both
  /// ends.
  bool isWhole = false;
};

/// The tree that the change gives on the commit that it starts from. A submodule with edits counts by its
/// tree.
Result<std::string> changeId(const Path& folder, const Change& change);

struct CommitRequest {
  Path top;
  Change change;
  std::string message;
  /// Take a file whole if the change cannot be told apart from other edits in it.
  bool force = false;
  /// A new file outside the checkout, for `finishCommit`.
  Path record;
};

/// Commits the change, in submodules first, with the user's identity and hooks. Nothing if HEAD has it all.
/// Working files stay as they are, and so does the index but for the committed paths.
Result<std::optional<std::string>> commitChange(const CommitRequest& request);

/// Follows every `commitChange`, however that ended. If it was cut short, ends its git and brings the index
/// in line with what was committed.
Result<> finishCommit(const Path& record);

/// Moves HEAD unless it has left `from`, and has the index follow. Working files stay. Safe to repeat.
Result<> moveHead(const Path& top, const std::string& from, const std::string& to);

} // namespace t3::git
