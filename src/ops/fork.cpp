#include "fork.hpp"

#include "table.hpp"
#include "thread_commands.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

namespace t3::ops {
namespace {

using namespace core;
using store::Reader;

Result<std::optional<Run>> lastEndedRun(Reader& reader, const Thread& thread) {
  T3_LET(runs, reader.recentRuns(thread.id, 2 * maxQueuedRuns));
  std::erase_if(runs, [](const Run& run) { return run.rollBack.has_value(); });
  // The queue can be reordered, so the last to end need not be the newest.
  const auto last = std::ranges::max_element(runs, {}, &Run::lastItem);
  return last != runs.end() && last->lastItem ? std::optional(std::move(*last)) : std::nullopt;
}

struct Inheritance {
  store::ThreadRecord source;
  RunId runId;
  InheritHistory history;
};

Result<Inheritance> findInheritance(Reader& reader, const Fork& fork) {
  T3_LET(source, reader.thread(fork.source));
  T3_LET(last, lastEndedRun(reader, source.thread));
  T3_LET(run, fork.runId ? Result<std::optional<Run>>(reader.run(fork.source, *fork.runId)) : last);
  T3_LET(conversations, reader.providerThreads(fork.source));
  const Thread& thread = source.thread;
  if (run ? !run->lastItem || run->rollBack : thread.activeRunId || thread.itemCount == 0) {
    return invalid("There is no ended turn to fork from there. Wait for the run to end, or name another.");
  }
  if (source.control.worktree && source.control.worktree->stage == WorktreeStage::Planned) {
    return invalid("The thread's worktree was never made. Start a new thread instead.");
  }
  const bool whole = !thread.activeRunId && (!run || run->id == last->id);
  Inheritance found{
      source, run ? run->id : RunId{"none"}, {fork.source, whole ? thread.itemCount : *run->lastItem + 1}};
  const auto conversationId = run ? run->providerThreadId : thread.activeProviderThreadId.optional();
  const auto conversation = std::ranges::find(conversations, conversationId, &ProviderThread::id);
  const auto turn = run ? run->nativeTurn : std::nullopt;
  // Until its first turn in a worktree, its conversation may be tied to the folder that it has left.
  const std::string& lastFolder = source.control.turnFolder;
  const bool justMoved = !lastFolder.empty() && !lastFolder.starts_with(thread.worktreePath.value_or(""));
  if (conversation != conversations.end() && conversation->nativeThreadRef && !justMoved &&
      ((whole && thread.activeProviderThreadId.optional() == conversationId) || turn)) {
    found.history.fork = {conversation->providerInstanceId, conversation->nativeThreadRef->nativeId, turn,
                          thread.runCount};
  }
  return found;
}

Reply transfer(Call& call) {
  T3_CO_LET(source, call.threadId());
  T3_CO_LET(runId, readSourcePoint(call.engine, source, call.arguments));
  Fork fork{source,
            call.get<ThreadId>("targetThreadId"),
            runId,
            call.get<std::string>("title"),
            call.get<engine::ModelWish>("modelSelection").value_or(engine::ModelWish{}),
            toolOrigin,
            call.key()};
  T3_CO_LET(receipt, co_await forkThread(call.engine, std::move(fork)));
  co_return Json{{"sequence", receipt.sequence}, {"targetThreadId", receipt.subjectId}};
}

} // namespace

Json sourcePointSchema() {
  using namespace schema;
  return object({required("type", choice({"latest_stable", "run", "checkpoint"})),
                 optional("runId", text(256)), optional("checkpointId", text(512))});
}

Result<std::optional<RunId>> readSourcePoint(engine::Engine& engine, const ThreadId& source,
                                             const Json& arguments) {
  const Json& point = member(arguments, "sourcePoint");
  const std::string& type = textAt(point, "type");
  if (type == "checkpoint") {
    T3_LET(run, engine.lookup().runNumbered(
                    source, turnOfCheckpoint(source, textAt(point, "checkpointId")).value_or(0)));
    if (!run) {
      return invalid("sourcePoint.checkpointId names no checkpoint after a turn of that thread. Its "
                     "projection lists them.");
    }
    return run->id;
  }
  if (type == "run" && !point.contains("runId")) {
    return invalid("sourcePoint.runId is missing. Name the run.");
  }
  return type == "run" ? std::optional(RunId{textAt(point, "runId")}) : std::nullopt;
}

Task<Result<store::Receipt>> forkThread(engine::Engine& engine, Fork fork) {
  T3_CO_LET(earlier, co_await engine.recall(fork.key));
  if (earlier) {
    co_return earlier->receipt;
  }
  T3_CO_LET(found, co_await engine.read([&](Reader& reader) { return findInheritance(reader, fork); }));
  const Thread& source = found.source.thread;
  T3_CO_LET(selection, engine.providers()->choose(fork.model, source.modelSelection));
  if (selection != source.modelSelection) {
    T3_CO_TRY(co_await checkConfiguration(engine, source.id, {.modelSelection = selection}));
  }
  const Thread thread{.id = fork.target.value_or(ThreadId{randomUuid()}),
                      .projectId = source.projectId,
                      .title =
                          fork.title.value_or(ellipsize(source.title, maxTitleCharacters - 7) + " (fork)"),
                      .createdBy = fork.origin.createdBy,
                      .creationSource = fork.origin.creationSource,
                      .modelSelection = selection,
                      .runtimeMode = source.runtimeMode,
                      .interactionMode = source.interactionMode,
                      .branch = source.branch,
                      .worktreePath = source.worktreePath,
                      .lineage = {source.id, Relationship::Fork, source.lineage.rootThreadId},
                      .forkedFrom = ForkPoint{source.id, found.runId}};
  engine::Command command{.threadId = thread.id, .key = fork.key, .madeUpId = !fork.target};
  command.inputs.emplace_back(
      CreateThread{.thread = thread, .subdirectory = found.source.control.subdirectory});
  command.inputs.emplace_back(std::move(found.history));
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(command)));
  co_return std::move(accepted.receipt);
}

Operations forkOperations() {
  using namespace schema;
  return {
      {"t3_thread_transfer", "Makes an idle copy of a thread's conversation, in the same checkout.",
       Right::Operate,
       [] {
         return object(
             {required("action", choice({"fork"})), threadId(), optional("sourcePoint", sourcePointSchema()),
              optional("targetThreadId", text(256), "An id for the copy."),
              optional("title", text(maxTitleCharacters)),
              optional("modelSelection", modelSelection(false), "Another model or provider for the copy."),
              clientRequestId()});
       },
       transfer}};
}

} // namespace t3::ops
