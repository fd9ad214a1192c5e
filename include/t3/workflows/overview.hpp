#pragma once

// Naming threads, choosing several, and summing them up.

#include "t3/contract/overview.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

struct NamedThread {
  core::ThreadId id;
  NamedBy by = NamedBy::Id;
};

/// By `last`, an id's start, a branch or title words, in that order. All but the id see only the caller's
/// reach.
Result<NamedThread> findNamedThread(const Context& context, std::string_view name);

/// The thread whose worktree holds this absolute path.
Result<NamedThread> findThreadAt(const Context& context, const Path& path);

/// Within the caller's reach, and without tasks.
Async<Result<store::ThreadFilter>> filterFor(const Context& context, ThreadSelection selection);

struct ReportScope {
  /// Archived threads count and tasks do not, whatever it says of them.
  store::ThreadFilter filter;
  /// Of each list.
  std::size_t limit = 5;
  /// Only a person is shown what agents ask.
  bool withRequests = true;
  /// Also batches' items that have no thread on this machine.
  bool withItems = false;
};

/// One pass over the threads, so it is not for the loop. `{{.batchId = id}}` gives that of one batch.
Result<WorkReport::Result> makeReport(store::Reader& reader, ReportScope scope);

} // namespace t3::workflows
