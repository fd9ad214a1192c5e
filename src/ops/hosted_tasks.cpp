// A task of a linked machine, on the machine that does it.

#include "tasks.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/ops/views.hpp"
#include "t3/store/tasks.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/output_schema.hpp"
#include "t3/workflows/placement.hpp"
#include "t3/workflows/run_chain.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

constexpr std::size_t maxReplyBytes = 256U << 10U;

Async<Result<Launch>> readLaunch(const Call& call, const RemoteLaunch& given) {
  const TaskSetup& setup = given.setup;
  T3_CO_LET(model, modelNeeded(call.engine, {given.parentSelection, setup.agent.target}));
  T3_CO_LET(from, need(given.delegatedFrom, "launch.delegatedFrom"));
  T3_CO_LET(outputSchema, co_await readOutputSchema(call.engine, setup.outputSchema));
  from.environmentId = call.caller.linkOrigin.value().environmentId;
  auth::Caller caller = call.caller;
  caller.reach = given.reach;
  WorkspaceStrategy strategy;
  if (setup.isolation == Isolation::Worktree) {
    strategy = {.type = StrategyType::Worktree, .baseRef = "HEAD", .startFromOrigin = false};
  }
  co_return Launch{.projectId = given.projectId,
                   .title = given.title,
                   .origin = call.origin(),
                   .model = std::move(model),
                   .runtimeMode = enumFromName<RuntimeMode>(setup.agent.runtimeMode),
                   .interactionMode = enumFromName<InteractionMode>(setup.agent.interactionMode),
                   .sandbox = setup.confinement.sandbox,
                   .network = setup.confinement.network,
                   .check = toCore(setup.verify),
                   .needsCost = given.needsCost.value_or(false),
                   .strategy = std::move(strategy),
                   .caller = std::move(caller),
                   .outputSchema = std::move(outputSchema),
                   .delegatedFrom = std::move(from),
                   .depth = std::max<Int>(given.depth, 1)};
}

Reply<LinkPlan> plan(Call& call, const LinkPlan::Args& args) {
  T3_CO_LET(launch, co_await readLaunch(call, args.launch));
  T3_CO_LET(planned, co_await planLaunch(call.engine, std::move(launch)));
  const Thread& thread = planned.thread;
  co_return LinkPlan::Result{
      {thread.modelSelection, thread.runtimeMode, thread.interactionMode, "", thread.sandbox},
      thread.network};
}

/// A refusal is kept under it too, so that a start which was held up on its way cannot come after its stop.
engine::IdempotencyKey startKey(const Call& call, const ThreadId& id) {
  return {fmt::format("link {} {}", call.caller.linkOrigin->environmentId, id.value), true};
}

Async<Result<>> start(Call& call, const LinkSync::Args& args, ThreadId id) {
  if (!args.launch) {
    co_return invalid("The task was stopped before it started.");
  }
  T3_CO_TRY(checkLinksEnabled(call.engine));
  T3_CO_LET(launch, co_await readLaunch(call, *args.launch));
  launch.task = {.id = {id.value}, .outputSchema = launch.outputSchema};
  launch.threadId = id;
  launch.key = startKey(call, id);
  launch.message = call.message(args.launch->message.value_or(""));
  T3_CO_TRY(co_await launchThread(call.engine, std::move(launch)));
  co_return Result<>();
}

Failure deleted() {
  return {FailureCode::Stopped, "Its thread on the other machine was deleted."};
}

/// Gives how the task has ended, if it has no thread and never will.
Async<Result<std::optional<Failure>>> ensureThread(Call& call, const LinkSync::Args& args, ThreadId id) {
  const auto known = call.engine.lookup().thread(id);
  if (known || known.error().code != ErrorCode::ThreadNotFound) {
    co_return std::nullopt;
  }
  if (const auto started = co_await start(call, args, id); !started) {
    const Error error = co_await call.engine.refuse(started.error(), startKey(call, id));
    const auto kept = co_await call.engine.recall(startKey(call, id));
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
      .workspace = dumpJson(encode(workspaceView(record, project != nullptr ? project->workspaceRoot : "")))};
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
Async<Result<>> obey(Call& call, const LinkSync::Args& args, ThreadRecord record) {
  const auto& answers = args.answers;
  T3_CO_LET(requests, requestsToPass(call.engine.lookup(), record.thread));
  std::vector<engine::Command> commands;
  for (const auto& [asker, request] : requests) {
    if (const auto given = std::ranges::find(answers, request.id, &OwedAnswer::requestId);
        given != answers.end()) {
      commands.push_back({.threadId = asker, .inputs = {Respond{request.id, given->response}}});
    }
  }
  if (const auto& task = record.control.task; args.stop && task && !task->stopCause) {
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

LinkSync::Result withVersion(const RemoteProgress& progress) {
  return {progress, toHex(sha256(dumpJson(encode(progress))))};
}

Reply<LinkSync> syncTask(Call& call, const LinkSync::Args& args) {
  const ThreadId& id = args.taskThreadId;
  T3_CO_LET(ending, co_await ensureThread(call, args, id));
  if (ending) {
    co_return withVersion({.status = RunStatus::Failed, .failure = std::move(ending)});
  }
  T3_CO_LET(before, call.engine.lookup().thread(id));
  if (const auto& from = before.thread.delegatedFrom;
      !from || from->environmentId != call.caller.linkOrigin->environmentId) {
    co_return fail(ErrorCode::CapabilityDenied, "That thread is no task of this link.");
  }
  T3_CO_TRY(co_await obey(call, args, before));
  for (const auto limit = Clock::now() + Duration(args.timeoutMs);;) {
    const auto found = call.engine.lookup().thread(id);
    if (!found && found.error().code == ErrorCode::ThreadNotFound) {
      co_return withVersion({.status = RunStatus::Failed, .failure = deleted()});
    }
    T3_CO_LET(record, found);
    T3_CO_LET(progress, progressOf(call, record));
    auto view = withVersion(progress);
    // With tasks out, a commit of any thread may matter.
    engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(),
                                 record.thread.pendingTaskCount > 0 ? std::nullopt : std::optional(id),
                                 engine::CommitWaiter::Text::Ignored,
                                 std::chrono::ceil<Duration>(limit - Clock::now()));
    const bool changed = view.version != args.version;
    if (changed || !co_await commits.next()) {
      T3_CO_TRY(call.services.authority.peek(call.caller.id));
      co_return view;
    }
  }
}

Reply<LinkEnd> endOwnLink(Call& call) {
  T3_CO_LET(ended, co_await call.services.authority.revoke(call.caller.id, false));
  co_return LinkEnd::Result{ended};
}

} // namespace

Handlers hostedTaskHandlers() {
  return {serve<LinkPlan, plan>(), serve<LinkSync, syncTask>(), serve<LinkEnd, endOwnLink>()};
}

} // namespace t3::ops
