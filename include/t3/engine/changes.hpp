#pragma once
// The one definition of a thread's change, which diff, commit and apply share.
//
// In a worktree that t3d made, it is the files as they are now against the merge base with the target branch,
// less what the setup made. In any other checkout it is the sum of the thread's own turns.

#include "t3/git/changes.hpp"
#include "t3/store/reader.hpp"

namespace t3::engine {

struct WorktreeSource {
  Path path;
  Path repository;
  git::Target target;
  std::vector<git::Range> setups;
  /// Has its files while it is removed.
  std::optional<std::string> savedRef;
};

/// Nothing unless the thread works in a worktree that t3d made for it, or for a thread that it shares one
/// with.
Result<std::optional<WorktreeSource>> worktreeSourceOf(store::Reader& reader, const core::Thread& thread,
                                                       const core::Control& control);

/// What other threads did in a thread's checkout.
struct Neighbours {
  /// These changed during its turns, but may be the work of a turn that ran at the same time.
  std::set<std::string> contested;
  std::vector<std::string> warnings;
};

/// For its turns after `afterTurn`. It goes through the project's threads, so it is not for the loop.
Result<Neighbours> neighboursOf(store::Reader& reader, const core::Thread& thread,
                                const std::string& checkout, std::int64_t afterTurn);

/// All that the store says of where a thread's change is.
struct ChangeSource {
  std::optional<WorktreeSource> worktree;
  std::optional<core::Checkpoint> last;
  /// All that has changed since `last` is the thread's.
  bool isInTurn = false;
  Neighbours neighbours;
  /// For a companion, what goes before its paths, like "../api/".
  std::string prefix;
  std::vector<ChangeSource> companions;
};

Result<ChangeSource> changeSourceOf(store::Reader& reader, const store::ThreadRecord& record);

struct CurrentChange {
  /// For git's snapshot functions.
  Path folder;
  git::Change change;
  /// Untracked paths that no snapshot holds, as valid UTF-8.
  std::vector<std::string> leftOut;
  /// Why it may hold someone else's work.
  std::optional<std::string> doubt;
  /// The change with the files that were only ignored, or ceased to be.
  git::Range withIgnored;
  std::string prefix;
  /// `leftOut` and `doubt` count theirs too.
  std::vector<CurrentChange> companions;
};

// These block.

Result<CurrentChange> readChange(const ChangeSource& source);

/// The change of a worktree whose files are `snapshot`.
Result<git::Range> worktreeRange(const Path& folder, const WorktreeSource& worktree,
                                 const std::string& snapshot);

/// Where a thread's change starts once the edits from `last` to `snapshot`, which are someone else's, are in
/// both of its ends. An edit to the thread's own lines cannot be kept apart, and is a conflict.
Result<git::Merge> baseAfterOthers(const core::Checkpoint& last, const std::string& snapshot);

/// The checkpoint's checkout, or its repository if that is gone.
Path folderOf(const core::Checkpoint& checkpoint);

std::vector<core::FileStat> statsOf(const std::vector<git::ChangedFile>& files);
Result<std::vector<core::FileStat>> changesBetween(const Path& folder, const git::Range& range);
core::DiffStat totalOf(const std::vector<core::FileStat>& files);

} // namespace t3::engine
