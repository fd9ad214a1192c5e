#pragma once

#include "t3/store/reader.hpp"

namespace t3::store {

Result<std::optional<core::Checkpoint>> checkpointOf(Reader& reader, const core::ThreadId& threadId,
                                                     std::int64_t turn);

/// The latest one up to a turn that was taken, and not rolled back.
Result<std::optional<core::Checkpoint>> checkpointUpTo(Reader& reader, const core::ThreadId& threadId,
                                                       std::int64_t turn);

/// That of turn 0, and those from `firstTurn` on.
Result<std::vector<core::Checkpoint>> checkpointsFrom(Reader& reader, const core::ThreadId& threadId,
                                                      std::int64_t firstTurn);

/// How many items from this ordinal on no revert has hidden.
Result<std::int64_t> visibleItemsFrom(Reader& reader, const core::ThreadId& threadId, std::int64_t ordinal);

struct OwnerPage {
  std::vector<ThreadRecord> owners;
  std::optional<std::int64_t> nextCursor;
};

/// The threads that t3d has made a worktree for, deleted ones too, oldest first.
Result<OwnerPage> worktreeOwners(Reader& reader, const std::optional<core::ProjectId>& projectId,
                                 std::int64_t cursor, std::int64_t limit);

/// One of those, by its id or a unique start of it.
Result<std::optional<ThreadRecord>> worktreeOwner(Reader& reader, const std::string& prefix);

/// Another thread in that worktree which is neither archived, deleted nor a delegated child.
Result<std::optional<core::ThreadId>> otherThreadIn(Reader& reader, const std::string& worktreePath,
                                                    const core::ThreadId& owner);

/// The other threads in that worktree which are neither deleted nor delegated children. Archived ones too.
Result<std::vector<core::ThreadId>> sharersOf(Reader& reader, const std::string& worktreePath,
                                              const core::ThreadId& owner);

/// The thread, deleted or not, that t3d made this worktree for, unless the worktree is gone for good.
Result<std::optional<ThreadRecord>> ownerOfWorktree(Reader& reader, const std::string& worktreePath);

/// The thread with the latest checkpoint of that worktree.
Result<std::optional<ThreadRecord>> lastToWorkIn(Reader& reader, const std::string& worktreePath);

/// All of a project's threads that have a place on the disk, deleted ones too, oldest first.
Result<std::vector<ThreadRecord>> threadsWithPaths(Reader& reader, const core::ProjectId& projectId);

/// A turn that was not reverted. `run` is the one of `checkpoint`.
struct TurnEdits {
  core::Checkpoint checkpoint;
  core::Run run;
};

/// A thread's turns in that checkout after this one, oldest first.
Result<std::vector<TurnEdits>> turnsOf(Reader& reader, const core::ThreadId& threadId,
                                       const std::string& checkout, std::int64_t afterTurn);

/// The turns of its project's other threads that have changed files there since then.
Result<std::vector<TurnEdits>> turnsBeside(Reader& reader, const core::Thread& thread,
                                           const std::string& checkout, Time since);

} // namespace t3::store
