#pragma once
// Snapshots of a checkout's files, kept under hidden refs. The rules of git.hpp hold here too, except that
// these may run beside any other work in the repository, one at a time for each checkout.

#include "t3/git/git.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace t3::git {

// Limits on the untracked files of one snapshot. Past a total, the largest untracked folders are left out
// whole.
inline constexpr std::uint64_t maxUntrackedFileBytes = 10U << 20U;
inline constexpr std::uint64_t maxUntrackedBytes = 200U << 20U;
inline constexpr std::size_t maxUntrackedFiles = 5000;

struct Snapshot {
  /// Its tree is what `git add -A` would stage, and its parent is HEAD, if there is one. It also has the
  /// edits that git is told to overlook: outside a sparse checkout, or by assume-unchanged or skip-worktree.
  std::string commit;
  /// Untracked paths that it lacks: files and folders past the limits, unreadable files, and nested
  /// repositories. Sorted, from the top, as raw bytes, with no slash at the end.
  std::vector<std::string> leftOut;
};

/// Points `ref`, which is under refs/t3/, at a snapshot of the checkout whose top is `top`. The index, HEAD
/// and stash stay as they are.
Result<Snapshot> capture(const Path& top, const std::string& ref);

enum class ChangeKind { Added, Modified, Deleted, Renamed };
T3_ENUM_NAMES(ChangeKind, "added", "modified", "deleted", "renamed")

struct ChangedFile {
  /// From the top of the checkout, as valid UTF-8.
  std::string path;
  ChangeKind kind = ChangeKind::Modified;
  /// Both 0 for a binary file.
  std::int64_t additions = 0;
  std::int64_t deletions = 0;
};

struct Range {
  std::string from;
  std::string to;
  bool ignoreWhitespace = false;
};

// `repository` is any checkout, or the shared git folder.

Result<std::vector<ChangedFile>> changedFiles(const Path& repository, const Range& range);

struct Patch {
  /// Valid UTF-8.
  std::string text;
  /// It ends early, at the end of a line.
  bool truncated = false;
};

Result<Patch> patch(const Path& repository, const Range& range, std::size_t maxBytes);

/// Changes the working files from snapshot `saved`, which was just taken, to snapshot `wanted`. HEAD, the
/// branch and the index stay. It refuses, changing nothing, to overwrite or delete what `saved` lacks.
/// A file stays if `wanted` lacks it only because it was left out then, or ignored by a rule that is gone.
Result<> restoreFiles(const Path& top, const std::string& saved, const std::string& wanted);

struct Merge {
  /// A commit with the merged files. Empty if there are conflicts.
  std::string commit;
  /// As valid UTF-8.
  std::vector<std::string> conflicts;
};

/// Merges what changed from `base` to `theirs` into `ours`, whatever their history. No ref or file changes.
Result<Merge> mergeSnapshots(const Path& repository, const std::string& base, const std::string& ours,
                             const std::string& theirs);

/// Deletes every ref under `prefix`, which starts with "refs/t3/" and ends with a slash.
Result<> dropRefs(const Path& repository, const std::string& prefix);

} // namespace t3::git
