#include "thread_commands.hpp"

#include "attachments.hpp"
#include "output.hpp"
#include "rights.hpp"
#include "table.hpp"
#include "tasks.hpp"
#include "views.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"

namespace t3::ops {
namespace {

using namespace core;

Reply send(Call& call) {
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(attachments, co_await readAttachments(call.engine, call.arguments));
  Configure change{.runtimeMode = call.get<RuntimeMode>("runtimeMode"),
                   .interactionMode = call.get<InteractionMode>("interactionMode")};
  if (const auto wish = call.get<engine::ModelWish>("modelSelection")) {
    T3_CO_LET(before, call.engine.lookup().thread(id));
    T3_CO_LET(selection, call.engine.providers()->choose(*wish, before.thread.modelSelection));
    change.modelSelection = std::move(selection);
  }
  if (change.modelSelection || change.runtimeMode || change.interactionMode) {
    T3_CO_TRY(co_await checkConfiguration(call.engine, id, change));
  }
  T3_CO_LET(outputSchema, co_await readOutputSchema(call));
  T3_CO_LET(target, currentThread(call.engine, id));
  // What a person has set for a thread is its ceiling too, even for a freer caller.
  if (auth::Caller asTarget{.ceiling = powersOf(target.thread)}; call.caller.ceiling) {
    T3_CO_TRY(checkWithin({change.runtimeMode.value_or(target.thread.runtimeMode),
                           change.interactionMode.value_or(target.thread.interactionMode),
                           target.thread.sandbox, target.thread.network},
                          asTarget));
  }
  engine::Command command = call.command(id);
  if (change.runtimeMode || change.interactionMode) {
    command.inputs.emplace_back(
        Configure{.runtimeMode = change.runtimeMode, .interactionMode = change.interactionMode});
  }
  SendMessage send{.message = call.message(call.text("message")),
                   .mode = call.get<SendMode>("mode").value_or(SendMode::Auto),
                   .modelSelection = std::move(change.modelSelection),
                   .freshContext = call.flag("freshContext"),
                   .outputSchema = outputSchema};
  send.message.attachments = std::move(attachments);
  if (isDelegated(target.thread) && target.thread.lineage.parentThreadId.optional() == call.caller.threadId) {
    send.task = {.id = {randomUuid()}, .parentThreadId = *call.caller.threadId, .outputSchema = outputSchema};
    command.guard = [&call, rights = std::move(command.guard)](const ThreadState& child) -> Result<> {
      T3_TRY(rights(child));
      return child.control.task ? Result<>() : checkRoom(call.engine, *call.caller.threadId, {});
    };
  }
  command.inputs.emplace_back(std::move(send));
  T3_CO_LET(accepted, co_await call.engine.dispatch(std::move(command)));
  const store::Receipt& receipt = accepted.receipt;
  T3_CO_LET(record, call.engine.lookup().thread({receipt.subjectId}));
  Json result = encode(receipt.outcome);
  result["threadId"] = receipt.subjectId;
  result["link"] = threadLink(call.engine.environmentId(), record.thread);
  result["warnings"] = standingWarnings(call.engine);
  co_return result;
}

Reply interrupt(Call& call) {
  const bool stops = call.flag("stop");
  const auto named = stops ? std::nullopt : call.get<RunId>("runId");
  T3_CO_LET(threadId, call.threadId());
  if (named) {
    T3_CO_TRY(call.engine.lookup().run(threadId, *named));
  }
  T3_CO_TRY(stops ? checkMayStopTasks(call.engine, call.caller, threadId) : Result<>());
  T3_CO_LET(before, call.engine.lookup().thread(threadId));
  T3_CO_LET(receipt, co_await call.dispatch(
                         Interrupt{named, call.get<std::string>("reason"), stops, !call.caller.threadId}));
  const Outcome& outcome = receipt.outcome;
  std::string_view status = !outcome.status               ? "no_active_run"
                            : isTerminal(*outcome.status) ? nameOf(*outcome.status)
                                                          : "interrupt_requested";
  if (named && !outcome.status) {
    T3_CO_LET(ended, call.engine.lookup().run(threadId, *named));
    status = nameOf(ended.status);
  }
  Json result = {
      {"threadId", threadId.value}, {"runId", encode(named ? named : outcome.runId)}, {"status", status}};
  if (stops && !outcome.status && before.control.agent) {
    result["endedIdleAgent"] = true;
    const auto isGone = [](const ThreadState& state) {
      return !state.control.agent || state.control.agent->phase != AgentPhase::Stopping;
    };
    const auto patience = std::chrono::seconds(call.services.daemon != nullptr ? 5 : 0);
    T3_CO_TRY(co_await engine::awaitThread(call.engine, threadId, isGone, patience));
  }
  co_return result;
}

Reply update(Call& call) {
  T3_CO_LET(threadId, call.threadId());
  if (call.text("action") == "rename") {
    T3_CO_LET(title, call.need<std::string>("title"));
    T3_CO_TRY(co_await call.dispatch(UpdateMetadata{.title = std::move(title)}));
  }
  T3_CO_LET(record, call.engine.lookup().thread(threadId));
  if (call.text("action") == "regenerate_title") {
    if (call.caller.reach) {
      co_return fail(ErrorCode::CapabilityDenied,
                     "A title is generated by an agent outside your sandbox. Rename the thread instead.");
    }
    T3_CO_LET(first, call.engine.lookup().items({.threadId = threadId, .messagesOnly = true, .limit = 1}));
    if (first.items.empty()) {
      co_return invalid("The thread has no message to make a title from. Rename it instead.");
    }
    call.engine.generateTitle(record.thread, first.items.front().text);
  }
  co_return Json{{"threadId", threadId.value}, {"title", record.thread.title}};
}

bool actionWrites(const Json& arguments) {
  const std::string_view action = trim(textAt(arguments, "action"));
  return action != "list" && action != "read";
}

Json queuedView(const Run& run, std::size_t characters) {
  const std::string_view whole = run.message ? std::string_view(run.message->text) : "";
  const std::string_view shown = firstCharacters(whole, characters);
  return {{"queuedRunId", run.id.value},
          {"text", shown},
          {"truncated", shown.size() < whole.size()},
          {"held", run.queueHeld}};
}

Reply readQueue(Call& call) {
  T3_CO_LET(threadId, call.threadId());
  T3_CO_LET(runs,
            co_await call.engine.read([&](store::Reader& reader) { return reader.openRuns(threadId); }));
  std::erase_if(runs, [](const Run& run) { return run.status != RunStatus::Queued; });
  if (call.text("action") == "read") {
    T3_CO_LET(id, call.need<RunId>("queuedRunId"));
    if (const auto found = std::ranges::find(runs, id, &Run::id); found != runs.end()) {
      co_return queuedView(*found, 16'000);
    }
    co_return fail(ErrorCode::RunNotFound,
                   "Run {} is not in the thread's queue. It may have started or ended.", id.value);
  }
  Json items = Json::array();
  std::int64_t next = call.number("cursor", 0);
  for (; next < std::ssize(runs) && std::ssize(items) < call.number("limit", 100, 100); ++next) {
    items.push_back(queuedView(runs[static_cast<std::size_t>(next)], 1000));
  }
  co_return Json{{"items", std::move(items)}, {"nextCursor", next < std::ssize(runs) ? Json(next) : Json()}};
}

Result<Input> queueInput(const Call& call) {
  const std::string& action = call.text("action");
  if (action == "resume") {
    return ResumeQueue{!call.caller.threadId};
  }
  T3_LET(id, call.need<RunId>("queuedRunId"));
  if (action == "edit") {
    T3_LET(text, call.need<std::string>("text"));
    return EditQueued{id, std::move(text)};
  }
  if (action == "reorder") {
    return ReorderQueued{id, call.get<RunId>("beforeRunId")};
  }
  return action == "cancel" ? Input(CancelQueued{id}) : PromoteQueued{id, call.get<RunId>("targetRunId")};
}

Reply queue(Call& call) {
  if (!actionWrites(call.arguments)) {
    co_return co_await readQueue(call);
  }
  T3_CO_LET(input, queueInput(call));
  co_return co_await call.acknowledge(std::move(input));
}

Reply respond(Call& call) {
  T3_CO_LET(id, call.need<RequestId>("requestId"));
  T3_CO_LET(response, readResponse(call.arguments));
  co_return co_await call.acknowledge(Respond{std::move(id), std::move(response)});
}

// Agents get this tool, so it shows and answers questions, and never approvals.
Reply pendingQuestions(Call& call) {
  T3_CO_LET(threadId, call.threadId());
  T3_CO_LET(requests, call.engine.lookup().pendingRequests(threadId));
  std::erase_if(requests, [](const Request& request) {
    return request.kind != RequestKind::UserInput || request.isSecret;
  });
  if (call.text("action") == "list") {
    Json ids = Json::array();
    for (const Request& request : requests) {
      ids.push_back(request.id.value);
    }
    co_return Json{{"requestIds", std::move(ids)}};
  }
  T3_CO_LET(id, call.need<RequestId>("requestId"));
  const auto found = std::ranges::find(requests, id, &Request::id);
  if (found == requests.end()) {
    co_return fail(ErrorCode::RequestNotFound, "The thread has no pending question {}. List them first.",
                   id.value);
  }
  if (call.text("action") == "respond") {
    T3_CO_TRY(call.need<Json>("answers"));
    co_return co_await respond(call);
  }
  T3_CO_LET(item, call.engine.lookup().item(threadId, found->itemOrdinal));
  co_return encode(std::get<UserInputRequest>(item.value().detail));
}

Json answersSchema() {
  return schema::object({});
}

} // namespace

Result<Response> readResponse(const Json& arguments) {
  Response response{.decision = Decision::Accept, .feedback = textAt(arguments, "feedback")};
  for (const auto& [id, given] : member(arguments, "answers").items()) {
    const Json& answer = given.contains("answers") ? given["answers"] : given;
    for (const Json& part : answer.is_array() ? answer : Json::array({answer})) {
      response.answers[id].push_back(part.is_string() ? part.get<std::string>() : dumpJson(part));
    }
  }
  if (arguments.contains("decision")) {
    T3_LET(decision, decode<Decision>(arguments["decision"]));
    response.decision = decision;
  } else if (response.answers.empty()) {
    return invalid("Give a decision for an approval, or answers for a question.");
  }
  return response;
}

Operations threadCommandOperations() {
  using namespace schema;
  return {
      {"t3_thread_send", "Sends a message to a thread.", Right::Operate,
       [] {
         return object({threadId(), required("message", anyText()),
                        optional("mode", choice<SendMode>(),
                                 "For a busy thread. auto steers where it can, and otherwise queues."),
                        attachmentsArgument(),
                        optional("modelSelection", modelSelection(false),
                                 "The model or provider from this message on."),
                        optional("runtimeMode", choice<RuntimeMode>(), "For the thread's next runs."),
                        optional("interactionMode", choice<InteractionMode>(), "For the thread's next runs."),
                        optional("freshContext", boolean(), "Start a new conversation with the provider."),
                        outputSchemaArgument(), clientRequestId()});
       },
       send},
      {"t3_thread_interrupt", "Ends a run, and all the processes of its agent.", Right::Operate,
       [] {
         return object(
             {threadId(), optional("runId", text(256), "The active run by default."),
              optional("reason", text(2000)),
              optional("stop", boolean(), "End whatever runs, hold the queue and cancel its tasks."),
              clientRequestId()});
       },
       interrupt},
      {"t3_thread_update", "Renames a thread.", Right::Operate,
       [] {
         return object({threadId(), required("action", choice({"rename", "regenerate_title"})),
                        optional("title", text(maxTitleCharacters)), clientRequestId()});
       },
       update},
      {"t3_queue", "Reads or changes a thread's queued messages.", Right::Read,
       [] {
         return object(
             {required("action",
                       choice({"list", "read", "edit", "cancel", "reorder", "promote_to_steer", "resume"}),
                       "resume releases a queue that a stop has held."),
              threadId(), optional("queuedRunId", text(256)), optional("text", anyText()),
              optional("beforeRunId", text(256), "For reorder. Without it the run goes last."),
              optional("targetRunId", text(256)), optional("cursor", integer(0)),
              optional("limit", integer(1)), clientRequestId()});
       },
       queue, Form::Tool, nullptr, actionWrites},
      {"t3_pending_request", "Lists, reads or answers the questions that a thread's agent has asked.",
       Right::Read,
       [] {
         return object({required("action", choice({"list", "read", "respond"})), threadId(),
                        optional("requestId", text(256)),
                        optional("answers", answersSchema(), "A text or a list of texts, by question id.")});
       },
       pendingQuestions, Form::Tool, nullptr, actionWrites},
      {"request_respond", "Answers an approval or a question.", Right::Operate,
       [] {
         return object({threadId(), required("requestId", text(256)),
                        optional("decision", choice<Decision>()),
                        optional("feedback", anyText(), "Why it is declined."),
                        optional("answers", answersSchema(), "A text or a list of texts, by question id."),
                        clientRequestId()});
       },
       respond},
  };
}

} // namespace t3::ops
