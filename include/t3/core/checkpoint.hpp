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

/// The worktree of another repository, beside a thread's own. A thread with no turns holds it. Wherever a
/// record has `companions`, they are in the order of its thread's.
struct Companion {
  ThreadId threadId;
  ProjectId projectId;
  /// From the top of the thread's own worktree, like "../api".
  std::string place;
};
T3_FIELDS(Companion, threadId, projectId, place)

/// The files of a thread's checkout at the start or the end of a turn. The ends, and the first start, are
/// records.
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
  /// The record before it in this checkout.
  std::optional<std::int64_t> parentTurn;
  /// The files when its turn began.
  std::optional<std::string> parentCommit;
  /// Where the thread's change starts.
  std::string baseCommit;
  /// What its turn changed. The lists are cut.
  std::vector<FileStat> files;
  std::vector<std::string> leftOut;
  std::vector<std::string> unmerged;
  /// Of the thread's change.
  DiffStat total;
  /// The latest turn that lacks its start or its end, and whose edits therefore cannot be told from others'.
  std::optional<std::int64_t> unsureTurn;
  /// In a shared checkout, the files in which someone else has edited the thread's own lines. It is cut.
  std::vector<std::string> mixed;
  /// `files`, `leftOut`, `unmerged` and `total` count theirs too.
  std::vector<Checkpoint> companions;
};
T3_FIELDS(Checkpoint, turn, runId, ref, capturedAt, error, checkout, repository, commit, parentTurn,
          parentCommit, baseCommit, files, leftOut, unmerged, total, unsureTurn, mixed, companions)

/// A checkpoint that is still to be taken.
struct CheckpointOrder {
  /// For one that only marks where a worktree's setup begins or ends.
  static constexpr std::int64_t noTurn = -1;

  std::int64_t turn = 0;
  /// Empty for the start of a turn, which is turn 0 for the thread's first.
  std::optional<RunId> runId;
  std::string folder;
  /// So whatever has changed is someone else's.
  bool usedNoTools = false;
  bool beginsSetup = false;
  /// It ends the setup that began with these files.
  std::optional<std::string> setupFrom;

  [[nodiscard]] bool hasTurn() const { return turn != noTurn; }
  [[nodiscard]] bool isRecord() const { return runId || turn == 0; }
};
T3_FIELDS(CheckpointOrder, turn, runId, folder, usedNoTools, beginsSetup, setupFrom)

/// A snapshot of what a revert replaced.
struct SavedFiles {
  std::string ref;
  std::string commit;
  /// What it put in their place. Empty if that was its turn's checkpoint.
  std::optional<std::string> replacement;
  std::vector<SavedFiles> companions;
};
T3_FIELDS(SavedFiles, ref, commit, replacement, companions)

/// Where all of a thread's hidden refs are, with a final slash.
std::string refFolderOf(const ThreadId& threadId);

std::string checkpointId(const ThreadId& threadId, std::int64_t turn);
std::optional<std::int64_t> turnOfCheckpoint(const ThreadId& threadId, std::string_view id);

} // namespace t3::core
