// Reading, cancelling and applying delegated tasks.

#include "tasks.hpp"

#include "output.hpp"
#include "rights.hpp"
#include "views.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/store/tasks.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;
using store::Reader;
using store::ThreadRecord;

constexpr std::size_t maxSummaryBytes = 64U << 10U;
constexpr std::int64_t maxTreeTasks = 2000;

/// A deleted child leaves only its task's record.
std::optional<ThreadRecord> childOf(Reader& reader, const DelegatedTask& task) {
  auto record = reader.thread(task.childThreadId);
  return record ? std::optional(std::move(*record)) : std::nullopt;
}

Json outline(const DelegatedTask& task, const std::optional<ThreadRecord>& child) {
  const bool waits = child && waitsForChildren(*child);
  Json view = {{"taskId", task.id.value},
               {"childThreadId", task.childThreadId.value},
               {"title", task.title},
               {"status", nameOf(statusOf(task, child))},
               {"workState", task.completedAt ? "result_available"
                             : waits          ? "waiting_for_children"
                                              : "working"},
               {"providerInstanceId", task.modelSelection.instanceId},
               {"model", task.modelSelection.model},
               {"verification", encode(task.verification)},
               {"failure", task.completedAt && task.failure ? failureView(*task.failure) : Json()},
               {"usage", encode(task.usage)},
               {"createdAt", formatTime(task.createdAt)},
               {"completedAt", encode(task.completedAt)}};
  if (task.remoteChild) {
    view["remoteChild"] = encode(child ? child->thread.remoteChild : task.remoteChild);
  }
  return view;
}

Result<std::string> replyOf(Reader& reader, const ThreadId& id, std::optional<std::int64_t> ordinal,
                            std::string fallback) {
  T3_LET(item, reader.item(id, ordinal.value_or(-1)));
  return item ? keepHeadAndTail(item->text, maxSummaryBytes) : std::move(fallback);
}

Result<> addLatestRun(Reader& reader, const DelegatedTask& task, Json& view) {
  T3_LET(runs, reader.recentRuns(task.childThreadId, 10));
  const auto latest = std::ranges::find_if(runs, [](const Run& run) { return isTerminal(run.status); });
  const bool found = latest != runs.end();
  const bool isAnother = found && (!task.completedAt || latest->id != task.resultRunId);
  T3_LET(reply, isAnother ? replyOf(reader, task.childThreadId, latest->replyItem,
                                    latest->failure ? latest->failure->message : "")
                          : "");
  view.update(
      {{"hasPendingChildRuns",
        std::ranges::any_of(runs, [](const Run& run) { return !isTerminal(run.status); })},
       {"latestTerminalRunId", found ? Json(latest->id.value) : Json()},
       {"latestTerminalStatus", found ? Json(nameOf(latest->status)) : Json()},
       {"latestTerminalSummary", isAnother ? Json(reply) : Json()},
       {"latestTerminalResultContextTransferId", isAnother ? Json("result:" + latest->id.value) : Json()}});
  return {};
}

Result<Json> taskView(const Call& call, const DelegatedTask& task) {
  Reader& reader = call.engine.lookup();
  const auto child = childOf(reader, task);
  T3_LET(requests, task.completedAt ? std::vector<Request>{} : reader.pendingRequests(task.childThreadId));
  T3_LET(summary, task.completedAt ? replyOf(reader, task.childThreadId, task.replyItem, task.summary) : "");
  const auto approval = std::ranges::find_if(
      requests, [](const Request& request) { return request.kind != RequestKind::UserInput; });
  const Project* project = child ? call.engine.findProject(child->thread.projectId) : nullptr;
  Json view = outline(task, child);
  view.update(
      {{"childNodeId", task.id.value},
       {"childRunId", task.childRunId.value},
       {"link", threadLink(call.engine.environmentId(), {.id = task.childThreadId, .title = task.title})},
       {"summary",
        !task.completedAt ? Json() : Json(summary.empty() && task.failure ? task.failure->message : summary)},
       {"resultContextTransferId",
        task.completedAt ? Json("result:" + task.resultRunId.value_or(task.childRunId).value) : Json()},
       {"options", encode(task.modelSelection.options)},
       {"executedModel", encode(task.executedModel)},
       {"hasPendingQuestion", std::ranges::count(requests, RequestKind::UserInput, &Request::kind) > 0},
       {"pendingApproval", approval == requests.end() ? Json()
                                                      : Json{{"requestId", approval->id.value},
                                                             {"kind", nameOf(approval->kind)},
                                                             {"runId", encode(approval->runId)}}},
       {"workspace", project != nullptr ? workspaceView(*child, project->workspaceRoot) : Json()},
       {"waitTimedOut", false}});
  if (const auto& remote = task.remoteChild) {
    view.update({{"childThreadId", nullptr},
                 {"childRunId", nullptr},
                 {"link", threadLink(remote->environmentId, {.id = remote->threadId, .title = task.title})},
                 {"workspace", outputView(task.remoteWorkspace)}});
  }
  if (task.output) {
    view["output"] = outputView(task.output);
  }
  if (!task.completedAt && !task.stopCause) {
    view["next"] = view["hasPendingQuestion"] == true ? "Answer its question with t3_pending_request, or ask "
                                                        "the user. A message will wake you with the result."
                   : approval != requests.end()
                       ? fmt::format("It waits for the user to approve something. {}", wakeAdvice)
                       : std::string(wakeAdvice);
  }
  T3_TRY(addLatestRun(reader, task, view));
  return view;
}

Reply taskStatus(Call& call) {
  co_return co_await answerWithTask(call, {call.text("taskId")}, std::nullopt);
}

Reply cancel(Call& call) {
  T3_CO_LET(task, ownTask(call, {call.text("taskId")}));
  T3_CO_TRY(checkMayStopTasks(call.engine, call.caller, task.parentThreadId, task.id));
  engine::Command command = call.command(task.parentThreadId);
  command.inputs.emplace_back(CancelChild{task.id, call.text("reason")});
  T3_CO_TRY(co_await call.engine.dispatch(std::move(command)));
  T3_CO_LET(after, ownTask(call, task.id));
  const bool endedBefore = task.completedAt || (after.completedAt && !after.stopCause);
  co_return Json{{"taskId", task.id.value},
                 {"status", endedBefore ? nameOf(after.status.value()) : "cancel_requested"}};
}

Reply awaitJobs(Call& call) {
  T3_CO_LET(own, call.ownThread());
  const auto ids = call.get<std::vector<std::string>>("taskIds").value();
  Json result = {{"matched", Json::array()}, {"unmatched", Json::array()}};
  for (const std::string& id : ids) {
    result[std::ranges::count(own.thread.pendingBackgroundTasks, id, &BackgroundTask::taskId) > 0
               ? "matched"
               : "unmatched"]
        .push_back(id);
  }
  engine::Command command = call.command(own.thread.id);
  command.inputs.emplace_back(AwaitJobs{ids, flagAt(call.arguments, "waiting", true)});
  T3_CO_TRY(co_await call.engine.dispatch(std::move(command)));
  co_return result;
}

Reply apply(Call& call) {
  T3_CO_LET(own, call.ownThread());
  T3_CO_LET(task, ownTask(call, {call.text("taskId")}));
  if (own.thread.interactionMode == InteractionMode::Plan || own.thread.sandbox == Sandbox::ReadOnly) {
    co_return fail(ErrorCode::CapabilityDenied, "You may not change files in plan mode or a read-only "
                                                "sandbox. Tell the user of the task's branch instead.");
  }
  if (!task.completedAt) {
    co_return invalid("The task has not ended. {}", wakeAdvice);
  }
  if (task.remoteChild) {
    co_return invalid("The task's files are on {}. Have its thread push a branch, and fetch that.",
                      task.remoteChild->label);
  }
  T3_CO_LET(applied, co_await engine::applyChild(call.engine, own, task.childThreadId));
  const DiffStat total = engine::totalOf(applied.files);
  applied.files.resize(std::min<std::size_t>(applied.files.size(), 500));
  if (applied.files.empty()) {
    applied.warnings.emplace_back(
        "No file was changed: the task changed none, or your files have its changes already.");
  }
  co_return Json{{"taskId", task.id.value},        {"applied", !applied.files.empty()},
                 {"files", encode(applied.files)}, {"additions", total.additions},
                 {"deletions", total.deletions},   {"leftOut", applied.leftOut},
                 {"warnings", applied.warnings}};
}

/// A thread that has had several tasks shows what is below it under the latest.
Result<Json> branches(Reader& reader, const ThreadId& parent, std::int64_t& room) {
  T3_LET(tasks, store::tasksOfParent(reader, parent, std::max<std::int64_t>(room, 0)));
  room -= std::ssize(tasks);
  Json views = Json::array();
  for (auto task = tasks.begin(); task != tasks.end(); ++task) {
    const bool isLatest =
        std::ranges::count(task + 1, tasks.end(), task->childThreadId, &DelegatedTask::childThreadId) == 0;
    T3_LET(below, isLatest ? branches(reader, task->childThreadId, room) : Json::array());
    const auto child = childOf(reader, *task);
    views.push_back(outline(*task, child));
    // A person may have had the child try again. The task keeps the result that its parent was told.
    if (isLatest && task->completedAt && child && child->thread.latestRunId &&
        child->thread.latestRunId.optional() != task->resultRunId) {
      T3_LET(run, reader.run(task->childThreadId, *child->thread.latestRunId));
      if (run.requestedAt > *task->completedAt && run.status != RunStatus::Cancelled) {
        views.back()["laterRun"] = {{"status", nameOf(run.status)},
                                    {"verification", encode(run.verification)}};
      }
    }
    views.back()["tasks"] = std::move(below);
  }
  return views;
}

Reply tree(Call& call) {
  T3_CO_LET(id, call.threadId());
  co_return co_await call.engine.read([&](Reader& reader) -> Result<Json> {
    T3_LET(record, reader.thread(id));
    std::int64_t room = maxTreeTasks;
    T3_LET(tasks, branches(reader, id, room));
    return Json{{"thread", threadSummary(call.engine.environmentId(), record.thread)},
                {"tasks", std::move(tasks)},
                {"truncated", room <= 0}};
  });
}

schema::Property taskId() {
  return schema::required("taskId", schema::text(256), "From delegate_task.");
}

} // namespace

RunStatus statusOf(const DelegatedTask& task, const std::optional<ThreadRecord>& child) {
  if (task.completedAt) {
    return task.status.value();
  }
  const ThreadStatus status = child ? child->thread.status : ThreadStatus::Running;
  return !task.after.empty() || status == ThreadStatus::Queued                   ? RunStatus::Queued
         : status == ThreadStatus::Preparing || status == ThreadStatus::Starting ? RunStatus::Starting
         : status == ThreadStatus::Waiting                                       ? RunStatus::Waiting
                                                                                 : RunStatus::Running;
}

bool waitsForChildren(const ThreadRecord& child) {
  const auto& remote = child.control.remote;
  return remote ? remote->waitsForChildren
                : !child.thread.activeRunId && hasWorkOut(child.thread, child.control);
}

Result<DelegatedTask> ownTask(const Call& call, const TaskId& id) {
  if (!call.caller.threadId) {
    return needsThread(call.operation);
  }
  T3_LET(task, store::task(call.engine.lookup(), id));
  if (!task || task->parentThreadId != *call.caller.threadId) {
    return fail(ErrorCode::TaskNotFound,
                "You delegated no task \"{}\". Use a taskId from delegate_task or from a wake.", id.value);
  }
  return std::move(*task);
}

// It is not waited for: an answer that is lost must leave the wake due, so the two go out together.
void acknowledge(const Call& call, const DelegatedTask& task) {
  const ThreadState* own = call.engine.liveThread(task.parentThreadId);
  const bool hears = !call.caller.isListening || call.caller.isListening();
  if (hears && own != nullptr && own->activeRun &&
      std::ranges::count(own->control.news, task.id, &News::taskId) > 0) {
    spawn(call.engine.dispatch({.threadId = task.parentThreadId,
                                .inputs = {Acknowledge{task.id, task.completedAt.has_value()}}}),
          [](const Result<engine::Accepted>&) {});
  }
}

Reply answerWithTask(Call& call, TaskId id, std::optional<Duration> patience) {
  T3_CO_LET(first, ownTask(call, id));
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), first.childThreadId,
                               engine::CommitWaiter::Text::Ignored, patience.value_or(Duration::zero()));
  const auto waiting = patience ? call.beginWait() : nullptr;
  for (bool inTime = true;; inTime = co_await commits.next()) {
    T3_CO_LET(task, ownTask(call, id));
    T3_CO_LET(view, taskView(call, task));
    const bool hasNews = task.completedAt || view["hasPendingQuestion"] == true;
    const bool over = hasNews || !view["pendingApproval"].is_null();
    if (!patience || over || !inTime) {
      view["waitTimedOut"] = patience && !over;
      if (hasNews) {
        acknowledge(call, task);
      }
      co_return std::move(view);
    }
  }
}

Operations taskOperations() {
  using namespace schema;
  return {
      {"task_status",
       "Gives the state or result of a task that you delegated. Read it once after its wake; never poll it.",
       Right::Read, [] { return object({taskId()}); }, taskStatus},
      {"task_cancel", "Stops a task that you delegated, and all below it. No wake follows.", Right::Operate,
       [] { return object({taskId(), optional("reason", text(2000)), clientRequestId()}); }, cancel},
      {"task_apply",
       "Merges the changes of a finished task's worktree, committed or not, into your working files. On a "
       "conflict it changes nothing and names the files.",
       Right::Operate, [] { return object({taskId()}); }, apply},
      {"t3_background_wait",
       "Keeps the task that you are doing open until these background shell jobs of yours end. It does not "
       "block.",
       Right::Operate,
       [] {
         return object(
             {required("taskIds", array(text(256), 1, 20), "The ids that your own tools gave the jobs."),
              optional("waiting", boolean(), "False undoes it.")});
       },
       awaitJobs},
      {"thread_tree", "Gives a thread's delegated tasks, and theirs.", Right::Read,
       [] { return object({threadId()}); }, tree},
  };
}

} // namespace t3::ops
