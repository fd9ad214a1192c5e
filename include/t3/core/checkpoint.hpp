#pragma once

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/base/time.hpp"
#include "t3/core/ids.hpp"

#include <optional>
#include <string>
#include <vector>

namespace t3::core {

struct FileStat {
  std::string path;
  /// "added", "modified", "deleted" or "renamed".
  std::string kind;
  std::int64_t additions = 0;
  std::int64_t deletions = 0;
};
T3_FIELDS(FileStat, path, kind, additions, deletions)

struct DiffStat {
  std::int64_t files = 0;
  std::int64_t additions = 0;
  std::int64_t deletions = 0;
};
T3_FIELDS(DiffStat, files, additions, deletions)

/// The files of a thread's checkout after a turn, or before the first.
struct Checkpoint {
  /// The ordinal of its run, or 0.
  std::int64_t turn = 0;
  std::optional<RunId> runId;
  std::string ref;
  Time capturedAt;
  /// Why it could not be taken. It then has nothing of the rest but its checkout.
  std::optional<std::string> error;
  /// The top of the checkout, and its shared git folder.
  std::string checkout;
  std::string repository;
  std::string commit;
  /// The checkpoint before it in this checkout, and the first there.
  std::optional<std::int64_t> parentTurn;
  std::optional<std::string> parentCommit;
  std::string baseCommit;
  /// Since its parent. Both lists are cut.
  std::vector<FileStat> files;
  std::vector<std::string> leftOut;
  /// Since its base.
  DiffStat total;
};
T3_FIELDS(Checkpoint, turn, runId, ref, capturedAt, error, checkout, repository, commit, parentTurn,
          parentCommit, baseCommit, files, leftOut, total)

/// A checkpoint that is still to be taken.
struct CheckpointOrder {
  std::int64_t turn = 0;
  /// Empty for the files before a checkout's first turn. Only turn 0 of those becomes a record.
  std::optional<RunId> runId;
  std::string folder;
};
T3_FIELDS(CheckpointOrder, turn, runId, folder)

/// A snapshot of what a revert was about to overwrite.
struct SavedFiles {
  std::string ref;
  std::string commit;
};
T3_FIELDS(SavedFiles, ref, commit)

/// Where all of a thread's hidden refs are, with a final slash.
std::string refFolderOf(const ThreadId& threadId);

std::string checkpointId(const ThreadId& threadId, std::int64_t turn);
std::optional<std::int64_t> turnOfCheckpoint(const ThreadId& threadId, std::string_view id);

} // namespace t3::core
