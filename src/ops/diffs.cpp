#include "table.hpp"

#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/store/workspaces.hpp"

namespace t3::ops {
namespace {

using namespace core;
using store::Reader;

constexpr std::size_t maxPatchBytes = 8U << 20U;
constexpr std::size_t maxListedFiles = 10'000;

/// Gives what is to be compared. It blocks.
using Comparison = std::function<Result<engine::CurrentChange>()>;

Comparison between(const Checkpoint& end, const std::string& from) {
  return [=] { return engine::CurrentChange{engine::folderOf(end), {{from, end.commit}}, end.leftOut}; };
}

/// The thread's change as it was at a checkpoint.
Result<Comparison> changeAt(Reader& reader, const store::ThreadRecord& record, const Checkpoint& end) {
  T3_LET(worktree, engine::worktreeSourceOf(reader, record.thread, record.control));
  return [end, worktree]() -> Result<engine::CurrentChange> {
    const Path folder = engine::folderOf(end);
    const bool isInWorktree = worktree && worktree->path == end.checkout;
    T3_LET(files, isInWorktree ? git::withoutSetup(folder, end.commit, end.baseCommit, worktree->setups)
                               : end.commit);
    return engine::CurrentChange{folder, {{end.baseCommit, files}}, end.leftOut};
  };
}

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

enum class FromZero { FirstTurn, WholeChange };

Result<Comparison> compare(Reader& reader, const store::ThreadRecord& record, std::int64_t from,
                           std::int64_t to, FromZero fromZero) {
  T3_LET(end, checkpointFor(reader, record.thread, to));
  if (from == to) {
    return between(end, end.commit);
  }
  if (!end.parentCommit) {
    return invalid(
        "There is no checkpoint from before turn {} to compare it with. Use git in the thread's folder.", to);
  }
  if (from == to - 1 && (from > 0 || fromZero == FromZero::FirstTurn)) {
    return between(end, *end.parentCommit);
  }
  T3_LET(start, from > 0 ? store::checkpointUpTo(reader, record.thread.id, from) : std::nullopt);
  return start && start->checkout == end.checkout ? between(end, start->commit)
                                                  : changeAt(reader, record, end);
}

/// The thread once the checkpoint of a turn that was just stopped is there.
Task<Result<store::ThreadRecord>> settled(Call& call, ThreadId id) {
  T3_CO_TRY(co_await engine::awaitCheckpoints(call.engine, id));
  co_return call.engine.lookup().thread(id);
}

Result<Json> describeDiff(const Call& call, const engine::CurrentChange& current) {
  git::Range range = current.change.range;
  range.ignoreWhitespace = call.flag("ignoreWhitespace");
  range.path = Path(call.text("path")).lexically_normal().string();
  if (range.path.starts_with('/') || range.path == ".." || range.path.starts_with("../")) {
    return invalid("The path leads out of the checkout. Give one from its top, as the diff lists them.");
  }
  range.path.resize(range.path == "." ? 0 : range.path.find_last_not_of('/') + 1);
  T3_LET(files, engine::changesBetween(current.folder, range));
  T3_LET(patch, call.flag("statOnly") ? git::Patch{} : git::patch(current.folder, range, maxPatchBytes));
  if (files.empty() && !range.path.empty() && !pathExists(current.folder / range.path)) {
    return invalid("The checkout has no {}. Give a path from its top, as the diff lists them.", range.path);
  }
  const DiffStat total = engine::totalOf(files);
  const bool truncated = patch.truncated || files.size() > maxListedFiles;
  files.resize(std::min(files.size(), maxListedFiles));
  return Json{{"diff", std::move(patch.text)}, {"truncated", truncated},       {"files", encode(files)},
              {"additions", total.additions},  {"deletions", total.deletions}, {"leftOut", current.leftOut}};
}

Reply answerDiff(Call& call, Comparison comparison, Json subject) {
  T3_CO_LET(result, co_await call.engine.loop().offload(engine::Pool::Git, {}, [&]() -> Result<Json> {
    T3_LET(current, comparison());
    return describeDiff(call, current);
  }));
  result.update(subject);
  co_return std::move(result);
}

Reply currentDiff(Call& call, store::ThreadRecord record) {
  T3_CO_LET(source, co_await call.engine.read(
                        [&](Reader& reader) { return engine::changeSourceOf(reader, record); }));
  Json subject = {
      {"threadId", record.thread.id.value}, {"turn", nullptr}, {"warnings", source.neighbours.warnings}};
  co_return co_await call.engine.loop().offload(engine::Pool::Git, {}, [&]() -> Result<Json> {
    T3_LET(current, engine::readChange(source));
    T3_LET(id, git::changeId(current.folder, current.change));
    T3_LET(result, describeDiff(call, current));
    subject["change"] = id;
    if (current.doubt) {
      subject["warnings"].push_back(*current.doubt);
    }
    result.update(subject);
    return std::move(result);
  });
}

Reply threadDiff(Call& call) {
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(record, co_await settled(call, id));
  const auto turn = call.get<std::int64_t>("turn");
  if (!turn) {
    co_return co_await currentDiff(call, std::move(record));
  }
  T3_CO_LET(comparison, compare(call.engine.lookup(), record, *turn - 1, *turn, FromZero::FirstTurn));
  Json subject = {{"threadId", id.value}, {"turn", *turn}};
  co_return co_await answerDiff(call, std::move(comparison), std::move(subject));
}

Reply rangeDiff(Call& call) {
  const bool isFull = call.operation.ends_with("FullThreadDiff");
  const std::int64_t from = isFull ? 0 : call.number("fromTurnCount", 0);
  const std::int64_t to = call.number("toTurnCount", 0);
  if (from > to) {
    co_return invalid("fromTurnCount is greater than toTurnCount. Swap them.");
  }
  T3_CO_LET(record, co_await settled(call, {call.text("threadId")}));
  T3_CO_LET(comparison, compare(call.engine.lookup(), record, from, to,
                                isFull ? FromZero::WholeChange : FromZero::FirstTurn));
  Json subject = {{"threadId", record.thread.id.value}, {"fromTurnCount", from}, {"toTurnCount", to}};
  co_return co_await answerDiff(call, std::move(comparison), std::move(subject));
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
      {"thread_diff", "Gives a thread's change as it is now, or one turn's, as a patch with statistics.",
       Right::Read,
       [] {
         return object({threadId(), optional("turn", integer(1), "Only this turn: a run's ordinal."),
                        optional("ignoreWhitespace", boolean()),
                        optional("statOnly", boolean(), "Leave the patch out."),
                        optional("path", text(), "Only this file or folder, from the checkout's top.")});
       },
       threadDiff},
      {"orchestration.getTurnDiff", "Gives the patch from one turn's checkpoint to another's.", Right::Read,
       rangeArguments, rangeDiff, Form::Method},
      {"orchestration.getFullThreadDiff", "Gives the patch from a thread's start to a turn's checkpoint.",
       Right::Read, rangeArguments, rangeDiff, Form::Method},
  };
}

} // namespace t3::ops
