#include "t3/workflows/overview.hpp"

#include "handlers.hpp"

#include "t3/ops/views.hpp"
#include "t3/store/thread_lists.hpp"
#include "t3/workers/conflict_watch.hpp"
#include "t3/workers/workers.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::ops {
namespace {

Reply<ThreadFind> listSelected(Call& call, const ThreadFind::Args& args) {
  T3_CO_LET(filter, co_await filterFor(call, args.selection));
  filter.states = args.states;
  filter.archived = args.archived;
  filter.limit = args.limit;
  T3_CO_TRY(co_await call.workers.conflicts.catchUp(filter.projectId));
  const std::string environmentId = call.engine.environmentId();
  co_return co_await call.engine.read([&](Reader& reader) -> Result<ThreadFind::Result> {
    T3_LET(found, store::findThreads(reader, filter, args.cursor));
    ThreadFind::Result result{.nextCursor = found.nextCursor};
    for (const Thread& thread : found.threads) {
      result.threads.push_back(threadSummary(environmentId, thread));
      if (thread.worktreePath && thread.branch && call.caller.may(Right::Read)) {
        result.branches[thread.id.value] = *thread.branch;
      }
    }
    return result;
  });
}

Reply<ThreadResolve> resolveName(Call& call, const ThreadResolve::Args& args) {
  if (args.name.has_value() == args.path.has_value()) {
    co_return invalid("Give either name or path.");
  }
  T3_CO_LET(named, args.name ? findNamedThread(call, *args.name) : findThreadAt(call, *args.path));
  T3_CO_LET(record, currentThread(call.engine, named.id));
  T3_CO_TRY(checkReach(call.engine, call.caller, record.thread));
  co_return ThreadResolve::Result{named.id, record.thread.title, named.by, call.engine.folderOf(record),
                                  record.thread.branch};
}

Reply<WorkReport> reportWork(Call& call, const WorkReport::Args& args) {
  T3_CO_LET(filter, co_await filterFor(call, args.selection));
  const ReportScope scope{std::move(filter), static_cast<std::size_t>(args.limit), !call.caller.ceiling,
                          true};
  co_return co_await call.engine.read([&](Reader& reader) { return makeReport(reader, scope); });
}

} // namespace

Handlers overviewHandlers() {
  return {serve<ThreadFind, listSelected>(), serve<ThreadResolve, resolveName>(),
          serve<WorkReport, reportWork>()};
}

} // namespace t3::ops
