#include "output.hpp"
#include "run_chain.hpp"
#include "table.hpp"
#include "tasks.hpp"
#include "views.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;
using engine::CommitWaiter;
using store::Reader;

/// The run that the call names, or else the thread's latest.
Result<std::optional<Run>> chosenRun(const Call& call, Reader& reader, const Thread& thread) {
  const auto id = call.arguments.contains("runId") ? call.get<RunId>("runId") : thread.latestRunId.optional();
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
  // With no daemon, nothing will go on with a run that was cut off.
  chain.open = chain.open && (call.services.daemon != nullptr || !chain.runs.back().continued);
  return std::move(chain);
}

Json outputOf(const Chain& chain) {
  const auto latest = std::ranges::find_if(chain.runs.rbegin(), chain.runs.rend(),
                                           [](const Run& run) { return run.output.has_value(); });
  return latest == chain.runs.rend() ? Json() : outputView(latest->output);
}

/// That of its first run, or of the one that went on with it after a restart.
std::string_view statusOfWork(const Chain& chain) {
  const auto own = std::ranges::find(chain.runs, false, &Run::continued);
  return chain.runs.empty()        ? "idle"
         : own != chain.runs.end() ? nameOf(own->status)
         : chain.open              ? "queued"
                                   : nameOf(chain.runs.back().status);
}

Reply wait(Call& call) {
  T3_CO_LET(id, call.threadId());
  CommitWaiter commits(call.engine.feed(), call.engine.loop(), id, CommitWaiter::Text::Ignored,
                       call.timeout());
  const auto waiting = call.beginWait();
  for (;;) {
    T3_CO_LET(record, call.engine.lookup().thread(id));
    T3_CO_LET(run, chosenRun(call, call.engine.lookup(), record.thread));
    T3_CO_LET(chain,
              chainFor(call, call.engine.lookup(), record, run, call.flag("untilDelegatedWorkSettled")));
    const Json output = call.caller.may(Right::Read) ? outputOf(chain) : Json();
    const bool over = chain.isOver() || (call.flag("untilOutput") && !output.is_null());
    if (over || !co_await commits.next()) {
      Json result = {{"threadId", id.value},
                     {"runId", run ? Json(run->id.value) : Json()},
                     {"status", statusOfWork(chain)},
                     {"timedOut", !over}};
      if (!output.is_null()) {
        result["output"] = output;
      }
      if (const auto& task = record.control.task; !over && task &&
                                                  task->parentThreadId == call.caller.threadId &&
                                                  !record.thread.pendingRuntimeRequest) {
        result["next"] = wakeAdvice;
      }
      if (chain.runs.size() > 1) {
        result["resultRun"] = {{"runId", chain.runs.back().id.value},
                               {"status", nameOf(chain.runs.back().status)}};
      }
      co_return result;
    }
    // A message sent meanwhile must not become the run that is waited for.
    call.arguments["runId"] = run->id.value;
  }
}

Result<> addRunItems(const Call& call, Reader& reader, const Chain& chain, Json& result) {
  const Run& run = chain.runs.front();
  T3_LET(page, reader.items({.threadId = run.threadId,
                             .first = std::max(*run.firstItem, call.number("fromPosition", 0)),
                             .limit = 200}));
  result["hasMore"] = page.cut;
  for (const TurnItem& item : page.items) {
    if (item.runId && std::ranges::find(chain.runs, *item.runId, &Run::id) == chain.runs.end()) {
      result["hasMore"] = false;
      break;
    }
    const auto known =
        integerAt(member(call.arguments, "textOffsets"), std::to_string(item.ordinal)).value_or(0);
    const std::size_t offset =
        firstBytes(item.text, static_cast<std::size_t>(std::max<std::int64_t>(known, 0))).size();
    result["items"].push_back({{"position", item.ordinal},
                               {"type", typeOf(item)},
                               {"status", nameOf(item.status)},
                               {"title", encode(item.title)},
                               {"input", encode(inputOf(item))},
                               {"text", item.text.substr(offset)},
                               {"textOffset", offset}});
    if (const auto* command = std::get_if<CommandExecution>(&item.detail);
        command != nullptr && command->exitCode) {
      result["items"].back()["exitCode"] = *command->exitCode;
    }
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

Result<Json> pendingView(Reader& reader, const Thread& thread) {
  T3_LET(askers, askersWithin(reader, thread));
  Json pending = Json::array();
  for (const ThreadId& id : askers) {
    T3_LET(requests, reader.pendingRequests(id));
    for (const Request& request : requests) {
      // A task's question goes to its parent, but only a person can give it an approval.
      if (id == thread.id || request.kind != RequestKind::UserInput || request.isSecret) {
        T3_LET(item, reader.item(id, request.itemOrdinal));
        pending.push_back({{"requestId", request.id.value},
                           {"threadId", id.value},
                           {"kind", nameOf(request.kind)},
                           {"isSecret", request.isSecret},
                           {"text", item ? item->text : ""}});
      }
    }
  }
  return pending;
}

Result<Json> runProgress(const Call& call, Reader& reader, const ThreadId& id,
                         const std::string& projectRoot) {
  T3_LET(record, reader.thread(id));
  T3_LET(chosen, chosenRun(call, reader, record.thread));
  T3_LET(chain,
         chainFor(call, reader, record, std::move(chosen), flagAt(call.arguments, "followBackground", true)));
  T3_LET(sequence, watchedSequence(reader, id, true));
  const Run* run = chain.runs.empty() ? nullptr : &chain.runs.back();
  const bool finished = chain.isOver();
  T3_LET(pending, finished || (call.caller.ceiling && !call.caller.isLink)
                      ? Json::array()
                      : pendingView(reader, record.thread));

  const auto failure = run ? run->failure : std::nullopt;
  Json result = {{"threadId", id.value},
                 {"runId", run ? Json(run->id.value) : Json()},
                 {"sequence", sequence},
                 {"status", chain.open ? "running"
                            : run      ? nameOf(run->status)
                                       : "idle"},
                 {"finished", finished},
                 {"queueHeld", run && run->queueHeld},
                 {"reply", nullptr},
                 {"error", failure ? Json(failure->message) : Json()},
                 {"failure", failure ? failureView(*failure) : Json()},
                 {"usage", run ? encode(run->usage) : Json()},
                 {"verification", run ? encode(run->verification) : Json()},
                 {"output", outputOf(chain)},
                 {"workspace", workspaceView(record, projectRoot)},
                 {"pendingRequests", std::move(pending)},
                 {"items", Json::array()},
                 {"hasMore", false}};
  result["warnings"] = Json::array();
  for (const Run& each : chain.runs) {
    if (each.checkpointError) {
      result["warnings"].push_back(*each.checkpointError);
    }
  }
  for (const BackgroundTask& job :
       finished ? record.thread.pendingBackgroundTasks : std::vector<BackgroundTask>()) {
    result["warnings"].push_back("The agent has left this running: " + job.description);
  }
  const auto replied = std::ranges::max_element(chain.runs, {}, &Run::replyItem);
  if (finished && run && run->status == RunStatus::Completed && replied->replyItem) {
    T3_LET(reply, reader.item(id, *replied->replyItem));
    result["reply"] = reply.value().text;
  }
  if (run && run->firstItem && call.flag("withItems")) {
    T3_TRY(addRunItems(call, reader, chain, result));
  }
  return result;
}

Reply watch(Call& call) {
  T3_CO_LET(id, call.threadId());
  const bool withText = call.flag("withItems");
  T3_CO_LET(record, call.engine.lookup().thread(id));
  // With tasks out, a commit of any thread may matter.
  const bool watchesAll = record.thread.pendingTaskCount > 0;
  CommitWaiter commits(call.engine.feed(), call.engine.loop(), watchesAll ? std::nullopt : std::optional(id),
                       withText ? CommitWaiter::Text::Counts : CommitWaiter::Text::Ignored, call.timeout());
  T3_CO_LET(sequence, watchedSequence(call.engine.lookup(), id, withText));
  if (sequence <= call.number("afterSequence", 0)) {
    const auto waiting = call.beginWait();
    while (co_await commits.next() && watchesAll &&
           watchedSequence(call.engine.lookup(), id, withText) == sequence) {
    }
  }
  const Project* project = call.engine.findProject(record.thread.projectId);
  const std::string root = project != nullptr ? project->workspaceRoot : "";
  co_return co_await call.engine.read([&](Reader& reader) { return runProgress(call, reader, id, root); });
}

} // namespace

Operations waitOperations() {
  using namespace schema;
  return {
      {"t3_thread_wait", "Waits until a run has ended. A question does not end the wait.", Right::SeeStatus,
       [] {
         return object(
             {threadId(), optional("runId", text(256), "The latest by default."),
              optional("untilDelegatedWorkSettled", boolean(),
                       "Also wait for its tasks and background work, and the turns that these lead to."),
              optional("untilOutput", boolean(), "Return as soon as it has submitted its structured output."),
              timeoutMs()});
       },
       wait},
      {"run_watch",
       "Waits for a thread to change, then gives a run's state, its result and what is new in it.",
       Right::Read,
       [] {
         return object(
             {threadId(), optional("runId", text(256), "The latest by default."),
              optional("afterSequence", integer(0), "The sequence of the last answer."),
              optional("followBackground", boolean(),
                       "True by default: go on to the turns that its background work leads to."),
              optional("withItems", boolean(),
                       "Also give the run's items, and answer when their text grows."),
              optional("fromPosition", integer(0), "The first item that is still wanted."),
              optional("textOffsets", object({}), "The bytes of text that are known already, by position."),
              timeoutMs()});
       },
       watch},
  };
}

} // namespace t3::ops
