#include "t3/workflows/fork.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/handoff.hpp"
#include "t3/workflows/messages.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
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
  if (source.control.worktree && source.control.worktree->retired) {
    return invalid(
        "The thread has landed, and its worktree is gone. Make a new one with `t3 worktree restore`.");
  }
  const bool whole = !thread.activeRunId && (!run || run->id == last->id);
  Inheritance found{
      source, run ? run->id : RunId{"none"}, {fork.source, whole ? thread.itemCount : *run->lastItem + 1}};
  const auto conversationId = run ? run->providerThreadId : thread.activeProviderThreadId.optional();
  const auto conversation = std::ranges::find(conversations, conversationId, &ProviderThread::id);
  const auto turn = run ? run->nativeTurn : std::nullopt;
  // Until its first turn in a worktree, its conversation may be tied to the folder that it has left.
  const std::string& lastFolder = source.control.turnFolder;
  const bool justMoved = source.control.folderMoved ||
                         (!lastFolder.empty() && !lastFolder.starts_with(thread.worktreePath.value_or("")));
  if (conversation != conversations.end() && conversation->nativeThreadRef && !justMoved &&
      ((whole && thread.activeProviderThreadId.optional() == conversationId) || turn)) {
    found.history.fork = {conversation->providerInstanceId, conversation->nativeThreadRef->nativeId, turn,
                          thread.runCount};
  }
  return found;
}

Result<std::string> ownMessages(Reader& reader, const Fork& merge) {
  T3_LET(run,
         merge.runId ? Result<std::optional<Run>>(reader.run(merge.source, *merge.runId)) : std::nullopt);
  T3_LET(page, reader.items({.threadId = merge.source,
                             .last = run && run->lastItem ? *run->lastItem : INT64_MAX,
                             .keepNewest = true,
                             .messagesOnly = true,
                             .limit = 40,
                             .maxBytes = 32U << 10U}));
  std::erase_if(page.items, [](const TurnItem& item) { return item.inherited.has_value(); });
  if (page.items.empty()) {
    return invalid("The thread has no messages of its own to merge back. Send it one first.");
  }
  return "These are the latest messages of a related thread, as background; do not act on them again.\n\n" +
         engine::quoteMessages(page.items);
}

} // namespace

Result<std::optional<RunId>> readSourcePoint(engine::Engine& engine, const ThreadId& source,
                                             const SourcePoint& point) {
  if (point.type == SourceType::Checkpoint) {
    T3_LET(run, engine.lookup().runNumbered(
                    source, turnOfCheckpoint(source, point.checkpointId.value_or("")).value_or(0)));
    if (!run) {
      return invalid("sourcePoint.checkpointId names no checkpoint after a turn of that thread. Its "
                     "projection lists them.");
    }
    return run->id;
  }
  if (point.type == SourceType::Run && !point.runId) {
    return invalid("sourcePoint.runId is missing. Name the run.");
  }
  return point.type == SourceType::Run ? point.runId : std::nullopt;
}

Async<Result<store::Receipt>> forkThread(engine::Engine& engine, Fork fork) {
  T3_CO_LET(earlier, co_await engine.recall(fork.key));
  if (earlier) {
    co_return earlier->receipt;
  }
  T3_CO_LET(found, co_await engine.read([&](Reader& reader) { return findInheritance(reader, fork); }));
  T3_CO_LET(generation, nextGeneration(engine, fork.caller));
  const Thread& source = found.source.thread;
  T3_CO_LET(selection, engine.providers()->choose(fork.model, source.modelSelection));
  if (selection != source.modelSelection) {
    T3_CO_TRY(co_await checkConfiguration(engine, source.id, {.modelSelection = selection}));
  }
  Thread thread{
      .id = fork.target.value_or(ThreadId{randomUuid()}),
      .projectId = source.projectId,
      .title = fork.title.value_or(ellipsize(source.title, maxTitleCharacters - 7) + " (fork)"),
      .createdBy = fork.origin.createdBy,
      .creationSource = fork.origin.creationSource,
      .modelSelection = selection,
      .runtimeMode = source.runtimeMode,
      .interactionMode = source.interactionMode,
      .sandbox = source.sandbox,
      .network = source.network,
      .branch = source.branch,
      .worktreePath = source.worktreePath,
      .lineage = {source.id, Relationship::Fork, source.lineage.rootThreadId, onlyIf(fork.sideChat, true)},
      .forkedFrom = ForkPoint{source.id, found.runId},
      .linkOrigin = source.linkOrigin ? source.linkOrigin : fork.caller.linkOrigin,
      .launchedBy = fork.caller.reach};
  thread.companions = source.companions;
  engine::Command command{.threadId = thread.id,
                          .key = fork.key,
                          .madeUpId = !fork.target,
                          .guard = guardFor(engine, fork.caller)};
  command.inputs.emplace_back(CreateThread{.thread = thread,
                                           .subdirectory = found.source.control.subdirectory,
                                           .check = found.source.control.check,
                                           .generation = generation});
  command.inputs.emplace_back(std::move(found.history));
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(command)));
  co_return std::move(accepted.receipt);
}

Async<Result<store::Receipt>> mergeBack(engine::Engine& engine, Fork merge) {
  T3_CO_LET(source, engine.lookup().thread(merge.source));
  const auto targetId = merge.target ? merge.target : source.thread.lineage.parentThreadId.optional();
  if (!targetId) {
    co_return invalid(
        "The thread is no fork, so targetThreadId is needed. Name a thread that is related to it.");
  }
  T3_CO_LET(target, engine.lookup().thread(*targetId));
  if (*targetId == merge.source || target.thread.lineage.rootThreadId != source.thread.lineage.rootThreadId) {
    co_return invalid("The two threads are not related by a fork or a task. Send a message instead.");
  }
  T3_CO_LET(text, co_await engine.read([&](Reader& reader) { return ownMessages(reader, merge); }));
  engine::Command command{.threadId = *targetId, .key = merge.key, .guard = guardFor(engine, merge.caller)};
  command.inputs.emplace_back(ReceiveTransfer{{randomUuid(), merge.source, std::move(text)}});
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(command)));
  co_return std::move(accepted.receipt);
}

} // namespace t3::workflows
