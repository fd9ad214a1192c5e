#include "handlers.hpp"
#include "tasks.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/thread_reads.hpp"
#include "t3/ops/views.hpp"
#include "t3/workflows/run_chain.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using engine::CommitWaiter;

/// The run that the call names, or else the thread's latest.
Result<std::optional<Run>> chosenRun(Reader& reader, const Thread& thread,
                                     const std::optional<RunId>& named) {
  const auto id = named ? named : thread.latestRunId.optional();
  if (!id) {
    return std::nullopt;
  }
  return reader.run(thread.id, *id);
}

Result<Chain> chainFor(const Call& call, Reader& reader, const store::ThreadRecord& record,
                       std::optional<Run> run, bool intoBackground) {
  if (!run) {
    return Chain{};
  }
  T3_LET(chain,
         follow(reader, record, std::move(*run), intoBackground ? Through::Background : Through::Restarts));
  // Inside a command, nothing will go on with a run that was cut off.
  chain.open = chain.open && (call.services.daemon.port() != 0 || !chain.runs.back().continued);
  return std::move(chain);
}

std::optional<Json> outputOf(const Chain& chain) {
  const auto latest = std::ranges::find_if(chain.runs.rbegin(), chain.runs.rend(),
                                           [](const Run& run) { return run.output.has_value(); });
  return latest == chain.runs.rend() ? std::nullopt : outputView(latest->output);
}

ThreadStatus asThreadStatus(RunStatus status) {
  return enumFromName<ThreadStatus>(nameOf(status)).value();
}

/// That of its first run, or of the one that went on with it after a restart.
ThreadStatus statusOfWork(const Chain& chain) {
  const auto own = std::ranges::find(chain.runs, false, &Run::continued);
  return chain.runs.empty()        ? ThreadStatus::Idle
         : own != chain.runs.end() ? asThreadStatus(own->status)
         : chain.open              ? ThreadStatus::Queued
                                   : asThreadStatus(chain.runs.back().status);
}

Reply<ThreadWait> wait(Call& call, const ThreadWait::Args& args) {
  T3_CO_LET(id, call.threadId());
  CommitWaiter commits(call.engine.feed(), call.engine.loop(), id, CommitWaiter::Text::Ignored,
                       Duration(args.timeoutMs));
  const auto waiting = call.beginWait();
  for (auto runId = args.runId;;) {
    T3_CO_LET(record, call.engine.lookup().thread(id));
    T3_CO_LET(run, chosenRun(call.engine.lookup(), record.thread, runId));
    T3_CO_LET(chain, chainFor(call, call.engine.lookup(), record, run, args.untilDelegatedWorkSettled));
    const auto output = call.caller.may(Right::Read) ? outputOf(chain) : std::nullopt;
    const bool over = chain.isOver() || (args.untilOutput && output);
    if (over || !co_await commits.next()) {
      ThreadWait::Result result{.threadId = id,
                                .runId = run.transform([](const Run& chosen) { return chosen.id; }),
                                .status = statusOfWork(chain),
                                .timedOut = !over,
                                .output = output};
      if (const auto& task = record.control.task; !over && task &&
                                                  task->parentThreadId == call.caller.threadId &&
                                                  !record.thread.pendingRuntimeRequest) {
        result.next = wakeAdvice;
      }
      if (chain.runs.size() > 1) {
        result.resultRun = {chain.runs.back().id, chain.runs.back().status};
      }
      co_return result;
    }
    // A message sent meanwhile must not become the run that is waited for.
    runId = run->id;
  }
}

Result<> addRunItems(const RunWatch::Args& args, Reader& reader, const Chain& chain,
                     RunWatch::Result& result) {
  const Run& run = chain.runs.front();
  T3_LET(page,
         reader.items(
             {.threadId = run.threadId, .first = std::max(*run.firstItem, args.fromPosition), .limit = 200}));
  result.hasMore = page.cut;
  for (const TurnItem& item : page.items) {
    if (item.runId && std::ranges::find(chain.runs, *item.runId, &Run::id) == chain.runs.end()) {
      result.hasMore = false;
      break;
    }
    const auto known = args.textOffsets.find(std::to_string(item.ordinal));
    const std::size_t offset =
        firstBytes(item.text, known != args.textOffsets.end() ? std::max<Int>(known->second, 0) : 0).size();
    const auto* command = std::get_if<CommandExecution>(&item.detail);
    const Attachment* render = renderOf(item);
    result.items.push_back({.position = item.ordinal,
                            .type = std::string(typeOf(item)),
                            .status = item.status,
                            .title = item.title,
                            .input = render != nullptr ? render->id : inputOf(item),
                            .text = item.text.substr(offset),
                            .textOffset = static_cast<Int>(offset),
                            .exitCode = command != nullptr ? command->exitCode : std::nullopt});
  }
  return {};
}

/// Moves when the thread changes, and when a task below it begins or ceases to ask for something.
Result<Sequence> watchedSequence(Reader& reader, const ThreadId& id, bool withText) {
  T3_LET(record, reader.thread(id));
  T3_LET(askers, askersWithin(reader, record.thread));
  Sequence latest = 0;
  for (const ThreadId& asker : askers) {
    T3_LET(sequence, reader.threadSequence(asker, withText && asker == id));
    latest = std::max(latest, sequence);
  }
  return latest;
}

Result<std::vector<WatchedRequest>> pendingView(Reader& reader, const Thread& thread) {
  T3_LET(askers, askersWithin(reader, thread));
  std::vector<WatchedRequest> pending;
  for (const ThreadId& id : askers) {
    T3_LET(requests, reader.pendingRequests(id));
    for (const Request& request : requests) {
      // A task's question goes to its parent, but only a person can give it an approval.
      if (id == thread.id || request.kind != RequestKind::UserInput || request.isSecret) {
        T3_LET(item, reader.item(id, request.itemOrdinal));
        pending.push_back({request.id, id, request.kind, request.isSecret, item ? item->text : ""});
      }
    }
  }
  return pending;
}

Result<RunWatch::Result> runProgress(const Call& call, const RunWatch::Args& args, Reader& reader,
                                     const ThreadId& id, const std::string& projectRoot) {
  T3_LET(record, reader.thread(id));
  T3_LET(chosen, chosenRun(reader, record.thread, args.runId));
  T3_LET(chain, chainFor(call, reader, record, std::move(chosen), args.followBackground));
  T3_LET(sequence, watchedSequence(reader, id, true));
  const Run* run = chain.runs.empty() ? nullptr : &chain.runs.back();
  const bool finished = chain.isOver();
  T3_LET(pending, finished || (call.caller.ceiling && !call.caller.isLink)
                      ? std::vector<WatchedRequest>()
                      : pendingView(reader, record.thread));

  RunWatch::Result result{.threadId = id,
                          .sequence = sequence,
                          .status = ThreadStatus::Idle,
                          .finished = finished,
                          .output = outputOf(chain).value_or(Json()),
                          .workspace = workspaceView(record, projectRoot),
                          .pendingRequests = std::move(pending)};
  if (run != nullptr) {
    result.runId = run->id;
    result.status = chain.open ? ThreadStatus::Running : asThreadStatus(run->status);
    result.queueHeld = run->queueHeld;
    result.error = run->failure.transform([](const Failure& failure) { return failure.message; });
    result.failure = run->failure.transform(failureView);
    result.usage = run->usage;
    result.verification = run->verification;
  }
  for (const Run& each : chain.runs) {
    if (each.checkpointError) {
      result.warnings.push_back(*each.checkpointError);
    }
  }
  for (const BackgroundTask& job :
       finished ? record.thread.pendingBackgroundTasks : std::vector<BackgroundTask>()) {
    result.warnings.push_back("The agent has left this running: " + job.description);
  }
  const auto replied = std::ranges::max_element(chain.runs, {}, &Run::replyItem);
  if (finished && run && run->status == RunStatus::Completed && replied->replyItem) {
    T3_LET(reply, reader.item(id, *replied->replyItem));
    result.reply = reply.value().text;
  }
  if (run && run->firstItem && args.withItems) {
    T3_TRY(addRunItems(args, reader, chain, result));
  }
  return result;
}

Reply<RunWatch> watch(Call& call, const RunWatch::Args& args) {
  T3_CO_LET(id, call.threadId());
  const bool withText = args.withItems;
  T3_CO_LET(record, call.engine.lookup().thread(id));
  // With tasks out, a commit of any thread may matter.
  const bool watchesAll = record.thread.pendingTaskCount > 0;
  CommitWaiter commits(call.engine.feed(), call.engine.loop(), watchesAll ? std::nullopt : std::optional(id),
                       withText ? CommitWaiter::Text::Counts : CommitWaiter::Text::Ignored,
                       Duration(args.timeoutMs));
  T3_CO_LET(sequence, watchedSequence(call.engine.lookup(), id, withText));
  if (sequence <= args.afterSequence) {
    const auto waiting = call.beginWait();
    while (co_await commits.next() && watchesAll &&
           watchedSequence(call.engine.lookup(), id, withText) == sequence) {
    }
  }
  const Project* project = call.engine.findProject(record.thread.projectId);
  const std::string root = project != nullptr ? project->workspaceRoot : "";
  co_return co_await call.engine.read(
      [&](Reader& reader) { return runProgress(call, args, reader, id, root); });
}

} // namespace

Handlers waitHandlers() {
  return {serve<ThreadWait, wait>(), serve<RunWatch, watch>()};
}

} // namespace t3::ops
