#include "table.hpp"

#include "t3/engine/checkouts.hpp"
#include "t3/store/workspaces.hpp"

namespace t3::ops {
namespace {

using namespace core;
using store::Reader;

constexpr std::size_t maxPatchBytes = 8U << 20U;
constexpr std::size_t maxListedFiles = 10'000;

struct Comparison {
  Checkpoint end;
  git::Range range;
};

Result<Checkpoint> checkpointFor(Reader& reader, const Thread& thread, std::int64_t turn) {
  T3_LET(exact, store::checkpointOf(reader, thread.id, turn));
  if (exact && exact->error) {
    return invalid("Turn {} has no checkpoint. {}", turn, *exact->error);
  }
  if (exact) {
    return std::move(*exact);
  }
  T3_LET(run, reader.runNumbered(thread.id, turn));
  if (turn > 0 && (!run || !isTerminal(run->status))) {
    return run ? invalid("Turn {} has not ended. Wait for it, or name an earlier one.", turn)
               : invalid("The thread has {} turn(s), so there is no turn {}.", thread.runCount, turn);
  }
  // A run that never reached its agent changed nothing.
  T3_LET(earlier, store::checkpointUpTo(reader, thread.id, turn));
  if (!earlier) {
    return invalid(
        "The thread has no checkpoint up to turn {}. They are taken around turns in a git repository.", turn);
  }
  earlier->parentCommit = earlier->commit;
  return std::move(*earlier);
}

Result<Comparison> compare(Reader& reader, const Thread& thread, std::int64_t from, std::int64_t to) {
  T3_LET(end, checkpointFor(reader, thread, to));
  if (from == to) {
    return Comparison{end, {end.commit, end.commit}};
  }
  if (!end.parentCommit) {
    return invalid(
        "There is no checkpoint from before turn {} to compare it with. Use git in the thread's folder.", to);
  }
  if (from == 0 || from == to - 1) {
    return Comparison{end, {from == 0 ? end.baseCommit : *end.parentCommit, end.commit}};
  }
  T3_LET(start, store::checkpointUpTo(reader, thread.id, from));
  return Comparison{end,
                    {start && start->checkout == end.checkout ? start->commit : end.baseCommit, end.commit}};
}

/// The thread once the checkpoint of a turn that was just stopped is there.
Task<Result<store::ThreadRecord>> settled(Call& call, ThreadId id) {
  T3_CO_TRY(co_await engine::awaitCheckpoints(call.engine, id));
  co_return call.engine.lookup().thread(id);
}

Result<Json> describeDiff(const Comparison& comparison, bool withPatch) {
  const Path repository = comparison.end.repository;
  T3_LET(files, engine::changesBetween(repository, comparison.range));
  T3_LET(patch, withPatch ? git::patch(repository, comparison.range, maxPatchBytes) : git::Patch{});
  const DiffStat total = engine::totalOf(files);
  const bool truncated = patch.truncated || files.size() > maxListedFiles;
  files.resize(std::min(files.size(), maxListedFiles));
  return Json{{"diff", std::move(patch.text)}, {"truncated", truncated},
              {"files", encode(files)},        {"additions", total.additions},
              {"deletions", total.deletions},  {"leftOut", comparison.end.leftOut}};
}

Reply answer(Call& call, Comparison comparison, Json subject) {
  comparison.range.ignoreWhitespace = call.flag("ignoreWhitespace");
  T3_CO_LET(result, co_await call.engine.loop().offload(engine::Pool::Git, {}, [&] {
    return describeDiff(comparison, !call.flag("statOnly"));
  }));
  result.update(subject);
  co_return std::move(result);
}

Reply threadDiff(Call& call) {
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(record, co_await settled(call, id));
  const auto turn = call.get<std::int64_t>("turn");
  const auto& last = record.control.lastCheckpoint;
  if (!turn && !last) {
    co_return invalid("The thread has no checkpoint. They are taken around turns in a git repository.");
  }
  T3_CO_LET(comparison, turn ? compare(call.engine.lookup(), record.thread, *turn - 1, *turn)
                             : Comparison{*last, {last->baseCommit, last->commit}});
  if (turn && comparison.end.parentCommit) {
    comparison.range.from = *comparison.end.parentCommit;
  }
  Json subject = {{"threadId", id.value}, {"turn", encode(turn)}};
  co_return co_await answer(call, std::move(comparison), std::move(subject));
}

Reply rangeDiff(Call& call) {
  const std::int64_t from = call.operation.ends_with("FullThreadDiff") ? 0 : call.number("fromTurnCount", 0);
  const std::int64_t to = call.number("toTurnCount", 0);
  if (from > to) {
    co_return invalid("fromTurnCount is greater than toTurnCount. Swap them.");
  }
  T3_CO_LET(record, co_await settled(call, {call.text("threadId")}));
  T3_CO_LET(comparison, compare(call.engine.lookup(), record.thread, from, to));
  Json subject = {{"threadId", record.thread.id.value}, {"fromTurnCount", from}, {"toTurnCount", to}};
  co_return co_await answer(call, std::move(comparison), std::move(subject));
}

Json rangeArguments() {
  using namespace schema;
  return object({required("threadId", text(256)), optional("fromTurnCount", integer(0)),
                 required("toTurnCount", integer(0)), optional("ignoreWhitespace", boolean())});
}

} // namespace

Operations diffOperations() {
  using namespace schema;
  return {
      {"thread_diff", "Gives what a thread's turns changed in its files, as a patch with statistics.",
       Right::Read,
       [] {
         return object({threadId(), optional("turn", integer(1), "Only this turn: a run's ordinal."),
                        optional("ignoreWhitespace", boolean()),
                        optional("statOnly", boolean(), "Leave the patch out.")});
       },
       threadDiff},
      {"orchestration.getTurnDiff", "Gives the patch from one turn's checkpoint to another's.", Right::Read,
       rangeArguments, rangeDiff, Form::Method},
      {"orchestration.getFullThreadDiff", "Gives the patch from a thread's start to a turn's checkpoint.",
       Right::Read, rangeArguments, rangeDiff, Form::Method},
  };
}

} // namespace t3::ops
