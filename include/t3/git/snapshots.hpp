#pragma once
// Snapshots of a checkout's files, kept under hidden refs. The rules of git.hpp hold here too, except that
// these may run beside any other work in the repository.
//
// `folder` is the top of a checkout. For one that is gone it may be the shared git folder, and what lay
// inside its submodules is then unknown.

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
  /// Its message records what a tree cannot: permissions, bytes that a filter drops, and submodules' files.
  std::string commit;
  /// Untracked paths that it lacks: files and folders past the limits, unreadable files, and nested
  /// repositories. Sorted, from the top, as raw bytes, with no slash at the end.
  std::vector<std::string> leftOut;
  std::optional<std::string> head;
  /// The paths that a merge has left unresolved.
  std::vector<std::string> unmerged;
};

/// The index, HEAD and stash stay as they are, and no ref is made. `previous` is an earlier snapshot of this
/// checkout. It saves work, and is itself the answer if nothing has changed.
Result<Snapshot> capture(const Path& top, const std::optional<std::string>& previous = {});

/// A swap may move a submodule's HEAD, which is then no longer there to keep its commit.
enum class Keep { EditedSubmodules, AllSubmodules };

/// Points `ref`, which is under refs/t3/, at a snapshot. Gives the git folders of the submodules that got
/// such a ref too.
Result<std::vector<std::string>> keepSnapshot(const Path& top, const std::string& commit,
                                              const std::string& ref, Keep keep = Keep::EditedSubmodules);

/// Deletes every ref under `prefix`, which starts with "refs/t3/" and ends with a slash.
Result<> dropRefs(const Path& repository, const std::string& prefix);

enum class ChangeKind { Added, Modified, Deleted, Renamed };
T3_ENUM_NAMES(ChangeKind, "added", "modified", "deleted", "renamed")

struct ChangedFile {
  /// From the top of the checkout, as valid UTF-8.
  std::string path;
  ChangeKind kind = ChangeKind::Modified;
  /// Both 0 for a binary file.
  std::int64_t additions = 0;
  std::int64_t deletions = 0;
  /// Where a renamed file was.
  std::string oldPath;
  /// Its new mode and object id.
  std::string version;
};

/// Two snapshots, or ordinary commits.
struct Range {
  std::string from;
  std::string to;
  bool ignoreWhitespace = false;
  /// Only this file or folder, from the top.
  std::string path;
  /// Whatever the files' attributes say.
  bool asText = false;
};

Result<std::vector<ChangedFile>> changedFiles(const Path& folder, const Range& range);

/// Nothing if the commit has no file at that path from the top.
Result<std::optional<std::string>> contentAt(const Path& folder, const std::string& commit,
                                             const std::string& path);

struct Patch {
  /// Valid UTF-8.
  std::string text;
  /// The parts of the largest files end early, at the end of a line.
  bool truncated = false;
};

/// `prefix` goes before each path.
Result<Patch> patch(const Path& folder, const Range& range, std::size_t maxBytes,
                    const std::string& prefix = {});

struct Merge {
  /// A snapshot of the merged files, in which each conflict is as it was in `ours`.
  std::string commit;
  /// As valid UTF-8, like the next.
  std::vector<std::string> conflicts;
  /// The submodules whose change it lacks: they were added or removed, or are not checked out.
  std::vector<std::string> submodulesLeft;
};

enum class MergeOf {
  /// What git would commit.
  Content,
  /// The very bytes and permissions, for putting into a checkout.
  WorkingFiles
};

/// Merges what changed from `base` to `theirs` into `ours`, whatever their history. No ref or file changes.
Result<Merge> mergeSnapshots(const Path& top, const std::string& base, const std::string& ours,
                             const std::string& theirs, MergeOf what);

/// Copies what these snapshots of the checkout `source` hold in submodules into the submodules of `top`.
Result<> shareSubmoduleObjects(const Path& source, const Path& top, const Range& range);

} // namespace t3::git
