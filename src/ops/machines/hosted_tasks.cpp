// A task of a linked machine, on the machine that does it.

#include "../launch.hpp"
#include "../output.hpp"
#include "../run_chain.hpp"
#include "../tasks.hpp"
#include "../views.hpp"
#include "placement.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/store/tasks.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;
using store::Reader;
using store::ThreadRecord;

constexpr std::size_t maxReplyBytes = 256U << 10U;

/// `launch` is made by `planRemoteTask`, from the arguments of delegate_task.
Task<Result<Launch>> readLaunch(const Call& call) {
  const Json& given = member(call.arguments, "launch");
  Call inner{call.services, call.engine, call.caller, call.operation, given};
  T3_CO_TRY(schema::validate(
      schema::object({verifyArgument(), sandboxArgument(), networkArgument(), outputSchemaArgument()}),
      inner.arguments));
  T3_CO_LET(model, readWish(call.engine, given));
  T3_CO_LET(from, decode<DelegatedFrom>(member(given, "delegatedFrom")));
  T3_CO_LET(outputSchema, co_await readOutputSchema(inner));
  from.environmentId = call.caller.linkOrigin.value().environmentId;
  T3_CO_LET(reach, decode<std::optional<Reach>>(member(given, "reach")));
  inner.caller.reach = std::move(reach);
  WorkspaceStrategy strategy;
  if (inner.text("isolation") == "worktree") {
    strategy = {.type = StrategyType::Worktree, .baseRef = "HEAD", .startFromOrigin = false};
  }
  co_return Launch{.projectId = inner.text("projectId"),
                   .title = inner.text("title"),
                   .origin = call.origin(),
                   .model = std::move(model),
                   .runtimeMode = enumFromName<RuntimeMode>(inner.text("runtimeMode")),
                   .interactionMode = enumFromName<InteractionMode>(inner.text("interactionMode")),
                   .sandbox = inner.get<Sandbox>("sandbox"),
                   .network = inner.get<Network>("network"),
                   .check = inner.get<Check>("verify"),
                   .strategy = std::move(strategy),
                   .caller = inner.caller,
                   .outputSchema = std::move(outputSchema),
                   .delegatedFrom = std::move(from),
                   .depth = std::max<std::int64_t>(inner.number("depth", 1), 1)};
}

Reply plan(Call& call) {
  T3_CO_TRY(checkIsLink(call));
  T3_CO_LET(launch, co_await readLaunch(call));
  T3_CO_LET(planned, co_await planLaunch(call.engine, std::move(launch)));
  const Thread& thread = planned.thread;
  Json setup = encode(
      AgentSetup{thread.modelSelection, thread.runtimeMode, thread.interactionMode, "", thread.sandbox});
  setup["network"] = nameOf(thread.network);
  co_return setup;
}

/// A refusal is kept under it too, so that a start which was held up on its way cannot come after its stop.
engine::IdempotencyKey startKey(const Call& call) {
  return {fmt::format("link {} {}", call.caller.linkOrigin->environmentId, call.text("taskThreadId")), true};
}

Task<Result<>> start(Call& call, ThreadId id) {
  if (!call.arguments.contains("launch")) {
    co_return invalid("The task was stopped before it started.");
  }
  T3_CO_TRY(checkLinksEnabled(call.engine));
  T3_CO_LET(launch, co_await readLaunch(call));
  launch.task = {.id = {id.value}, .outputSchema = launch.outputSchema};
  launch.threadId = std::move(id);
  launch.key = startKey(call);
  launch.message = call.message(textAt(call.arguments["launch"], "message"));
  T3_CO_TRY(co_await launchThread(call.engine, std::move(launch)));
  co_return Result<>();
}

Failure deleted() {
  return {FailureCode::Stopped, "Its thread on the other machine was deleted."};
}

/// Gives how the task has ended, if it has no thread and never will.
Task<Result<std::optional<Failure>>> ensureThread(Call& call, ThreadId id) {
  const auto known = call.engine.lookup().thread(id);
  if (known || known.error().code != ErrorCode::ThreadNotFound) {
    co_return std::nullopt;
  }
  if (const auto started = co_await start(call, id); !started) {
    const Error error = co_await call.engine.refuse(started.error(), startKey(call));
    const auto kept = co_await call.engine.recall(startKey(call));
    if (kept && !*kept) {
      co_return fail(ErrorCode::Unavailable, "{}", error.message);
    }
    if (!call.engine.lookup().thread(id)) {
      co_return kept ? deleted() : Failure{FailureCode::StartFailed, kept.error().message};
    }
  }
  co_return std::nullopt;
}

/// As for a parent here: the thread's own, and the approvals of the tasks below it. Secrets stay on this
/// machine, and so does leave to run a command outside a sandbox.
Result<std::vector<std::pair<ThreadId, Request>>> requestsToPass(Reader& reader, const Thread& thread) {
  T3_LET(askers, askersWithin(reader, thread));
  std::vector<std::pair<ThreadId, Request>> found;
  for (const ThreadId& id : askers) {
    T3_LET(requests, reader.pendingRequests(id));
    for (Request& request : requests) {
      if (!request.isSecret && !request.isOutside &&
          (id == thread.id || request.kind != RequestKind::UserInput)) {
        found.emplace_back(id, std::move(request));
      }
    }
  }
  return found;
}

Result<RemoteProgress> resultOf(const Call& call, const ThreadRecord& record, const DelegatedTask& task) {
  T3_LET(reply, call.engine.lookup().item(record.thread.id, task.replyItem.value_or(-1)));
  const Project* project = call.engine.findProject(record.thread.projectId);
  return RemoteProgress{
      .status = task.status.value(),
      .usage = task.usage,
      .reply = reply ? keepHeadAndTail(reply->text, maxReplyBytes) : task.summary,
      .failure = task.failure,
      .verification = task.verification,
      .executedModel = task.executedModel,
      .output = task.output,
      .workspace = dumpJson(workspaceView(record, project != nullptr ? project->workspaceRoot : ""))};
}

/// Here the task has the id of its thread.
Result<RemoteProgress> progressOf(const Call& call, const ThreadRecord& record) {
  Reader& reader = call.engine.lookup();
  T3_LET(task, store::task(reader, {record.thread.id.value}));
  if (task.value().completedAt) {
    return resultOf(call, record, *task);
  }
  RemoteProgress progress{
      .status = statusOf(*task, record), .waitsForChildren = waitsForChildren(record), .usage = task->usage};
  T3_LET(requests, requestsToPass(reader, record.thread));
  for (const auto& [asker, request] : requests) {
    T3_LET(item, reader.item(asker, request.itemOrdinal));
    const auto* asked = std::get_if<UserInputRequest>(&item.value().detail);
    progress.requests.push_back({request.id, request.kind, item->text,
                                 asked != nullptr ? asked->questions : std::vector<Question>{}});
  }
  return progress;
}

/// An answer to a request that is no longer open was given before, or by someone here.
Task<Result<>> obey(Call& call, ThreadRecord record) {
  T3_CO_LET(answers, decode<std::vector<OwedAnswer>>(arrayAt(call.arguments, "answers")));
  T3_CO_LET(requests, requestsToPass(call.engine.lookup(), record.thread));
  std::vector<engine::Command> commands;
  for (const auto& [asker, request] : requests) {
    if (const auto given = std::ranges::find(answers, request.id, &OwedAnswer::requestId);
        given != answers.end()) {
      commands.push_back({.threadId = asker, .inputs = {Respond{request.id, given->response}}});
    }
  }
  if (const auto& task = record.control.task; call.flag("stop") && task && !task->stopCause) {
    commands = {{.threadId = record.thread.id,
                 .inputs = {StopTask{
                     task->id, {FailureCode::Stopped, "The task was stopped on its parent's machine."}}}}};
  }
  for (engine::Command& command : commands) {
    const auto done = co_await call.engine.dispatch(std::move(command));
    if (!done && (done.error().code == ErrorCode::Unavailable || done.error().code == ErrorCode::Internal)) {
      co_return std::unexpected(done.error());
    }
  }
  co_return Result<>();
}

Json withVersion(const RemoteProgress& progress) {
  Json view = encode(progress);
  view["version"] = toHex(sha256(dumpJson(view)));
  return view;
}

Reply sync(Call& call) {
  using Clock = std::chrono::steady_clock;
  T3_CO_TRY(checkIsLink(call));
  const ThreadId id{call.text("taskThreadId")};
  T3_CO_LET(ending, co_await ensureThread(call, id));
  if (ending) {
    co_return withVersion({.status = RunStatus::Failed, .failure = std::move(ending)});
  }
  T3_CO_LET(before, call.engine.lookup().thread(id));
  if (const auto& from = before.thread.delegatedFrom;
      !from || from->environmentId != call.caller.linkOrigin->environmentId) {
    co_return fail(ErrorCode::CapabilityDenied, "That thread is no task of this link.");
  }
  T3_CO_TRY(co_await obey(call, before));
  for (const auto limit = Clock::now() + call.timeout();;) {
    const auto found = call.engine.lookup().thread(id);
    if (!found && found.error().code == ErrorCode::ThreadNotFound) {
      co_return withVersion({.status = RunStatus::Failed, .failure = deleted()});
    }
    T3_CO_LET(record, found);
    T3_CO_LET(progress, progressOf(call, record));
    Json view = withVersion(progress);
    // With tasks out, a commit of any thread may matter.
    engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(),
                                 record.thread.pendingTaskCount > 0 ? std::nullopt : std::optional(id),
                                 engine::CommitWaiter::Text::Ignored,
                                 std::chrono::ceil<Duration>(limit - Clock::now()));
    const bool changed = view["version"] != call.text("version");
    if (changed || !co_await commits.next()) {
      T3_CO_TRY(call.services.authority.peek(call.caller.id));
      co_return view;
    }
  }
}

Reply end(Call& call) {
  T3_CO_TRY(checkIsLink(call));
  T3_CO_LET(ended, co_await call.services.authority.revoke(call.caller.id, false));
  co_return Json{{"ended", ended}};
}

} // namespace

Operations hostedTaskOperations() {
  using namespace schema;
  return {{"link_plan", "For a linked daemon: checks a task, and starts nothing.", Right::Operate,
           [] { return object({required("launch", object({}))}); }, plan},
          {"link_sync", "For a linked daemon: starts, answers or stops its task, then waits for a change.",
           Right::Read,
           [] {
             return object({required("taskThreadId", text(256)), optional("launch", object({})),
                            optional("answers", array(object({}))), optional("stop", boolean()),
                            optional("version", anyText(), "That of the last answer."), timeoutMs()});
           },
           sync, Form::Tool, nullptr,
           // A link that was made read-only can still follow and stop what it started.
           [](const Json& arguments) {
             return arguments.contains("launch") || !arrayAt(arguments, "answers").empty();
           }},
          {"link_end", "For a linked daemon: ends its link.", Right::Read, noArguments, end}};
}

} // namespace t3::ops
