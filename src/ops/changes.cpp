#include "t3/engine/changes.hpp"

#include "handlers.hpp"

#include "t3/workflows/commit.hpp"
#include "t3/workflows/diffs.hpp"
#include "t3/workflows/revert.hpp"

namespace t3::ops {
namespace {

constexpr std::size_t maxRevertedFiles = 10'000;

Reply<ThreadDiff> threadDiff(Call& call, const ThreadDiff::Args& args) {
  T3_CO_LET(id, call.threadId());
  if (!args.turn) {
    co_return co_await diffOfChange(call.engine, id, args.options);
  }
  T3_CO_LET(patch, co_await diffOfTurns(call.engine, id, {*args.turn - 1, *args.turn}, args.options));
  co_return ThreadDiff::Result{id, args.turn, std::move(patch)};
}

Reply<ThreadRevert> revert(Call& call, const ThreadRevert::Args& args) {
  T3_CO_LET(id, call.threadId());
  RevertRequest request{id, args.toTurn, args.restoreFiles, call.key(), args.force, args.dryRun};
  if (request.turn.has_value() == args.undo) {
    co_return invalid("Give either toTurn or undo.");
  }
  if (request.force && !request.restoreFiles) {
    co_return invalid("force is about the files, which restoreFiles: false leaves alone. Give only one.");
  }
  T3_CO_LET(reverted, co_await revertThread(call.engine, request));
  const DiffStat total = engine::totalOf(reverted.files);
  reverted.files.resize(std::min(reverted.files.size(), maxRevertedFiles));
  T3_CO_LET(record, call.engine.lookup().thread(id));
  T3_CO_LET(runs, co_await call.engine.read([&](Reader& reader) {
    return reader.recentRuns(id, request.turn ? 0 : record.thread.runCount);
  }));
  const auto latest =
      std::ranges::find_if(runs, [](const Run& run) { return run.lastItem && !run.rollBack; });
  co_return ThreadRevert::Result{.threadId = id,
                                 .turn = request.turn.value_or(latest != runs.end() ? latest->ordinal : 0),
                                 .runsChanged = reverted.runsChanged,
                                 .savedRef = reverted.savedRef,
                                 .sequence = reverted.sequence,
                                 .dryRun = request.dryRun,
                                 .files = reverted.files,
                                 .fileCount = total.files,
                                 .additions = total.additions,
                                 .deletions = total.deletions,
                                 .warnings = reverted.warnings};
}

} // namespace

Handlers changeHandlers() {
  return {serve<ThreadDiff, threadDiff>(), serve<ThreadRevert, revert>(), serve<ThreadCommit, commitThread>(),
          serve<ThreadPush, pushThread>()};
}

} // namespace t3::ops
