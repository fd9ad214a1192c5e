#pragma once

#include "t3/store/automation.hpp"

namespace t3::store {

/// The names of the merge queues that are not empty.
Result<std::vector<Due>> landingQueues(Reader& reader, std::int64_t limit);

/// The threads at the head of one, deleted ones too, in their order.
Result<std::vector<ThreadRecord>> threadsInQueue(Reader& reader, const std::string& queue,
                                                 std::int64_t limit);

/// The threads whose landing has a step to be taken that is not the queue's, oldest first.
Result<std::vector<Due>> dueLandings(Reader& reader, std::int64_t limit);

/// Those whose landing has not ended, or is held, in their order.
Result<std::vector<ThreadRecord>>
threadsLanding(Reader& reader, const std::optional<core::ProjectId>& projectId, std::int64_t limit);

/// A project's threads that have a worktree of their own and are neither settled nor archived, oldest first.
Result<std::vector<ThreadRecord>> openWorktreeThreads(Reader& reader, const core::ProjectId& projectId);

/// The thread whose worktree is, or last was, on this branch.
Result<std::optional<ThreadRecord>> ownerOfBranch(Reader& reader, const core::ProjectId& projectId,
                                                  const std::string& branch);

/// Whether an open thread's worktree started from this branch.
Result<bool> isBaseOfOpenThread(Reader& reader, const core::ProjectId& projectId, const std::string& branch);

} // namespace t3::store
