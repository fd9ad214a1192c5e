#pragma once

// Lists of threads, and the threads that a name may mean. A filter's `since` also lets unfinished work
// through.

#include "t3/store/reader.hpp"

namespace t3::store {

struct ThreadsFound {
  /// Newest first.
  std::vector<core::Thread> threads;
  /// Set if there are more.
  std::optional<std::int64_t> nextCursor;
};

/// Leaves reviews out. It counts nothing and takes no offset, so all the pages together cost one pass.
Result<ThreadsFound> findThreads(Reader& reader, const ThreadFilter& filter,
                                 std::optional<std::int64_t> cursor);

/// Gives each to `visit`, newest first, and keeps none. Archived and deleted ones are among them.
Result<> visitThreads(Reader& reader, const ThreadFilter& filter,
                      const std::function<void(const core::Thread&)>& visit);

/// The part of each thread's usage that its runs, its tasks and its reviews had ended with before then. Only
/// for those that have worked since.
Result<std::map<core::ThreadId, core::Usage>> usageBefore(Reader& reader, Time since);

/// Oldest first, without its tasks' threads.
Result<std::vector<core::Thread>> threadsLaunchedBy(Reader& reader, const core::ThreadId& id,
                                                    std::int64_t limit);

// These give a few at most, from an index, and only what `reach` lets through.

Result<std::vector<core::Thread>> newestThread(Reader& reader, const std::optional<core::Reach>& reach);
/// Those that own a worktree on this branch, or else those that work in one.
Result<std::vector<core::Thread>> threadsOnBranch(Reader& reader, const std::string& branch,
                                                  const std::optional<core::Reach>& reach);
/// The same for the worktree with this top.
Result<std::vector<core::Thread>> threadsAtPath(Reader& reader, const std::string& top,
                                                const std::optional<core::Reach>& reach);
/// Each of the words starts a word of the title. Archived ones count only if there is no other.
Result<std::vector<core::Thread>> threadsTitled(Reader& reader, std::string_view words,
                                                const std::optional<core::Reach>& reach);

} // namespace t3::store
