#include "table.hpp"
#include "views.hpp"

#include "t3/base/text.hpp"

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

Reply wait(Call& call) {
  T3_CO_LET(id, call.threadId());
  CommitWaiter commits(call.engine.feed(), call.engine.loop(), id, CommitWaiter::Text::Ignored,
                       call.timeout());
  for (;;) {
    T3_CO_LET(record, call.engine.lookup().thread(id));
    T3_CO_LET(run, chosenRun(call, call.engine.lookup(), record.thread));
    const bool over = !run || isTerminal(run->status);
    if (over || !co_await commits.next()) {
      co_return Json{{"threadId", id.value},
                     {"runId", run ? Json(run->id.value) : Json()},
                     {"status", run ? nameOf(run->status) : "idle"},
                     {"timedOut", !over}};
    }
    // A message sent meanwhile must not become the run that is waited for.
    call.arguments["runId"] = run->id.value;
  }
}

Result<> addRunItems(const Call& call, Reader& reader, const Run& run, Json& result) {
  T3_LET(page, reader.items({.threadId = run.threadId,
                             .first = std::max(*run.firstItem, call.number("fromPosition", 0)),
                             .limit = 200}));
  result["hasMore"] = page.cut;
  for (const TurnItem& item : page.items) {
    if (item.runId != run.id) {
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
  }
  return {};
}

Result<Json> pendingView(Reader& reader, const ThreadId& id) {
  T3_LET(requests, reader.pendingRequests(id));
  Json pending = Json::array();
  for (const Request& request : requests) {
    T3_LET(item, reader.item(id, request.itemOrdinal));
    pending.push_back(
        {{"requestId", request.id.value}, {"kind", nameOf(request.kind)}, {"text", item ? item->text : ""}});
  }
  return pending;
}

Result<Json> runProgress(const Call& call, Reader& reader, const ThreadId& id,
                         const std::string& projectRoot) {
  T3_LET(record, reader.thread(id));
  T3_LET(run, chosenRun(call, reader, record.thread));
  T3_LET(sequence, reader.threadSequence(id, true));
  const bool finished = !run || isTerminal(run->status);
  T3_LET(pending, finished ? Json::array() : pendingView(reader, id));
  const auto& plan = record.control.worktree;
  const auto failure = run ? run->failure : std::nullopt;
  Json result = {{"threadId", id.value},
                 {"runId", run ? Json(run->id.value) : Json()},
                 {"sequence", sequence},
                 {"status", run ? nameOf(run->status) : "idle"},
                 {"finished", finished},
                 {"queueHeld", run && run->queueHeld},
                 {"reply", nullptr},
                 {"error", failure ? Json(failure->message) : Json()},
                 {"failure", failure ? failureView(*failure) : Json()},
                 {"usage", run ? encode(run->usage) : Json()},
                 {"verification", nullptr},
                 {"workspace",
                  {{"path", plan ? plan->path : record.thread.worktreePath.value_or(projectRoot)},
                   {"branch", plan ? Json(plan->branch) : encode(record.thread.branch)},
                   {"baseCommit", plan ? encode(plan->baseCommit) : Json()}}},
                 {"pendingRequests", std::move(pending)},
                 {"items", Json::array()},
                 {"hasMore", false}};
  if (run && run->status == RunStatus::Completed && run->replyItem) {
    T3_LET(reply, reader.item(id, *run->replyItem));
    result["reply"] = reply.value().text;
  }
  if (run && run->firstItem && call.flag("withItems")) {
    T3_TRY(addRunItems(call, reader, *run, result));
  }
  return result;
}

Reply watch(Call& call) {
  T3_CO_LET(id, call.threadId());
  const bool withText = call.flag("withItems");
  CommitWaiter commits(call.engine.feed(), call.engine.loop(), id,
                       withText ? CommitWaiter::Text::Counts : CommitWaiter::Text::Ignored, call.timeout());
  T3_CO_LET(record, call.engine.lookup().thread(id));
  T3_CO_LET(sequence, call.engine.lookup().threadSequence(id, withText));
  if (sequence <= call.number("afterSequence", 0)) {
    co_await commits.next();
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
         return object({threadId(), optional("runId", text(256), "The latest by default."), timeoutMs()});
       },
       wait},
      {"run_watch",
       "Waits for a thread to change, then gives a run's state, its result and what is new in it.",
       Right::Read,
       [] {
         return object(
             {threadId(), optional("runId", text(256), "The latest by default."),
              optional("afterSequence", integer(0), "The sequence of the last answer."),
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
