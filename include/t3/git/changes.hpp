#pragma once
// The git side of a thread's change: where it starts, its id, and committing it. The rules of snapshots.hpp
// hold here too.

#include "t3/git/snapshots.hpp"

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

/// `snapshot`, in which each file that is still as one of `setups` left it is as in `base`.
Result<std::string> withoutSetup(const Path& folder, const std::string& snapshot, const std::string& base,
                                 const std::vector<Range>& setups);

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

} // namespace t3::git
