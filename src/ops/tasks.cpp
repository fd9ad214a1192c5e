// Reading, cancelling and applying delegated tasks.

#include "tasks.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/ops/views.hpp"
#include "t3/store/tasks.hpp"
#include "t3/store/thread_lists.hpp"
#include "t3/workflows/delegation.hpp"
#include "t3/workflows/output_schema.hpp"
#include "t3/workflows/rights.hpp"

#include <algorithm>
#include <set>

namespace t3::ops {
namespace {

constexpr std::size_t maxSummaryBytes = 64U << 10U;
constexpr std::int64_t maxTreeTasks = 2000;

/// A deleted child leaves only its task's record.
std::optional<ThreadRecord> childOf(Reader& reader, const DelegatedTask& task) {
  auto record = reader.thread(task.childThreadId);
  return record ? std::optional(std::move(*record)) : std::nullopt;
}

TaskOutline outline(const DelegatedTask& task, const std::optional<ThreadRecord>& child) {
  const bool waits = child && waitsForChildren(*child);
  const Attempt attempt{
      statusOf(task, child),     task.modelSelection.instanceId,
      task.modelSelection.model, task.executedModel,
      task.completedAt,          task.usage,
      task.verification,         task.completedAt ? task.failure.transform(failureView) : std::nullopt};
  return {.taskId = task.id,
          .childThreadId = task.childThreadId,
          .title = task.title,
          .workState = task.completedAt ? TaskProgress::ResultAvailable
                       : waits          ? TaskProgress::WaitingForChildren
                                        : TaskProgress::Working,
          .attempt = attempt,
          .createdAt = task.createdAt,
          .remoteChild = task.remoteChild && child ? child->thread.remoteChild : task.remoteChild};
}

Result<std::string> replyOf(Reader& reader, const ThreadId& id, std::optional<std::int64_t> ordinal,
                            std::string fallback) {
  T3_LET(item, reader.item(id, ordinal.value_or(-1)));
  return item ? keepHeadAndTail(item->text, maxSummaryBytes) : std::move(fallback);
}

Result<> addLatestRun(Reader& reader, const DelegatedTask& task, TaskView& view) {
  T3_LET(runs, reader.recentRuns(task.childThreadId, 10));
  const auto hasEnded = [](const Run& run) { return isTerminal(run.status); };
  view.hasPendingChildRuns = !std::ranges::all_of(runs, hasEnded);
  const auto latest = std::ranges::find_if(runs, hasEnded);
  if (latest == runs.end()) {
    return {};
  }
  view.latestTerminalRunId = latest->id;
  view.latestTerminalStatus = latest->status;
  if (!task.completedAt || latest->id != task.resultRunId) {
    T3_LET(reply, replyOf(reader, task.childThreadId, latest->replyItem,
                          latest->failure ? latest->failure->message : ""));
    view.latestTerminalSummary = std::move(reply);
    view.latestTerminalResultContextTransferId = "result:" + latest->id.value;
  }
  return {};
}

Result<TaskView> taskView(const Call& call, const DelegatedTask& task) {
  Reader& reader = call.engine.lookup();
  const auto child = childOf(reader, task);
  T3_LET(requests, task.completedAt ? std::vector<Request>{} : reader.pendingRequests(task.childThreadId));
  const auto approval = std::ranges::find_if(
      requests, [](const Request& request) { return request.kind != RequestKind::UserInput; });
  TaskView view{
      .outline = outline(task, child),
      .childNodeId = task.id,
      .childRunId = task.childRunId,
      .link = threadLink(call.engine.environmentId(), {.id = task.childThreadId, .title = task.title}),
      .options = task.modelSelection.options,
      .hasPendingQuestion = std::ranges::count(requests, RequestKind::UserInput, &Request::kind) > 0,
      .output = outputView(task.output)};
  if (task.completedAt) {
    T3_LET(summary, replyOf(reader, task.childThreadId, task.replyItem, task.summary));
    view.summary = summary.empty() && task.failure ? task.failure->message : summary;
    view.resultContextTransferId = "result:" + task.resultRunId.value_or(task.childRunId).value;
  }
  if (approval != requests.end()) {
    view.pendingApproval = PendingApproval{approval->id, approval->kind, approval->runId};
  }
  if (const auto& remote = task.remoteChild) {
    view.outline.childThreadId.reset();
    view.childRunId.reset();
    view.link = threadLink(remote->environmentId, {.id = remote->threadId, .title = task.title});
    view.workspace =
        decodeText<Nullable<WorkspaceView>>(task.remoteWorkspace.value_or("null")).value_or(std::nullopt);
  } else if (const Project* project = child ? call.engine.findProject(child->thread.projectId) : nullptr) {
    view.workspace = workspaceView(*child, project->workspaceRoot);
  }
  if (!task.completedAt && !task.stopCause) {
    view.next = view.hasPendingQuestion ? "Answer its question with t3_pending_request, or ask "
                                          "the user. A message will wake you with the result."
                : approval != requests.end()
                    ? fmt::format("It waits for the user to approve something. {}", wakeAdvice)
                    : std::string(wakeAdvice);
  }
  T3_TRY(addLatestRun(reader, task, view));
  return view;
}

/// A task's state, after waiting up to `timeout` for a result, a question or an approval.
Async<Result<TaskView>> answerWithTask(Call& call, TaskId id, std::optional<Duration> timeout) {
  T3_CO_LET(first, ownTask(call, id));
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), first.childThreadId,
                               engine::CommitWaiter::Text::Ignored, timeout.value_or(Duration::zero()));
  const auto waiting = timeout ? call.beginWait() : nullptr;
  for (bool inTime = true;; inTime = co_await commits.next()) {
    T3_CO_LET(task, ownTask(call, id));
    T3_CO_LET(view, taskView(call, task));
    const bool hasNews = task.completedAt || view.hasPendingQuestion;
    const bool over = hasNews || view.pendingApproval;
    if (!timeout || over || !inTime) {
      view.waitTimedOut = timeout && !over;
      if (hasNews) {
        acknowledge(call, task);
      }
      co_return std::move(view);
    }
  }
}

Reply<DelegateTask> delegate(Call& call, const DelegateTask::Args& args) {
  T3_CO_LET(opened, co_await openTask(call, args));
  const auto timeout = onlyIf(args.mode == TaskMode::Wait, Duration(std::max<Int>(args.timeoutMs, 1)));
  T3_CO_LET(view, co_await answerWithTask(call, opened.id, timeout));
  view.placement = std::move(opened.placement);
  co_return std::move(view);
}

Reply<TaskStatus> taskStatus(Call& call, const OneTask& args) {
  return answerWithTask(call, args.taskId, std::nullopt);
}

Reply<CreateThreads> createThreads(Call& call, const CreateThreads::Args& args) {
  T3_CO_LET(accepted, co_await launchAll(call, args.threads));
  std::vector<ThreadId> ids = accepted.receipt.otherIds;
  ids.insert(ids.begin(), {accepted.receipt.subjectId});
  CreateThreads::Result result;
  for (const ThreadId& id : ids) {
    T3_CO_LET(record, call.engine.lookup().thread(id));
    result.threads.push_back(
        {threadOutline(call.engine.environmentId(), record.thread), record.thread.latestRunId});
  }
  co_return result;
}

Reply<TaskCancel> cancel(Call& call, const TaskCancel::Args& args) {
  T3_CO_LET(task, ownTask(call, args.taskId));
  T3_CO_TRY(checkMayStopTasks(call.engine, call.caller, task.parentThreadId, task.id));
  T3_CO_TRY(co_await call.dispatch(CancelChild{task.id, args.reason}));
  T3_CO_LET(after, ownTask(call, task.id));
  const bool endedBefore = task.completedAt || (after.completedAt && !after.stopCause);
  co_return TaskCancel::Result{task.id,
                               std::string(endedBefore ? nameOf(after.status.value()) : "cancel_requested")};
}

Reply<BackgroundWait> awaitJobs(Call& call, const BackgroundWait::Args& args) {
  T3_CO_LET(own, call.ownThread());
  BackgroundWait::Result result;
  for (const std::string& id : args.taskIds) {
    const bool isKnown =
        std::ranges::count(own.thread.pendingBackgroundTasks, id, &BackgroundTask::taskId) > 0;
    (isKnown ? result.matched : result.unmatched).push_back(id);
  }
  T3_CO_TRY(co_await call.dispatch(AwaitJobs{args.taskIds, args.waiting}));
  co_return result;
}

Reply<TaskApply> apply(Call& call, const TaskApply::Args& args) {
  T3_CO_LET(own, call.ownThread());
  T3_CO_LET(task, ownTask(call, args.taskId));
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
  co_return TaskApply::Result{.taskId = task.id,
                              .applied = !applied.files.empty(),
                              .files = applied.files,
                              .additions = total.additions,
                              .deletions = total.deletions,
                              .leftOut = applied.leftOut,
                              .warnings = applied.warnings};
}

/// A thread that has had several tasks shows what is below it under the latest.
Result<std::vector<TaskBranch>> branches(Reader& reader, const ThreadId& parent, std::int64_t& room) {
  T3_LET(tasks, store::tasksOfParent(reader, parent, std::max<std::int64_t>(room, 0)));
  room -= std::ssize(tasks);
  std::vector<TaskBranch> views;
  for (auto task = tasks.begin(); task != tasks.end(); ++task) {
    const bool isLatest =
        std::ranges::count(task + 1, tasks.end(), task->childThreadId, &DelegatedTask::childThreadId) == 0;
    T3_LET(below, isLatest ? branches(reader, task->childThreadId, room) : std::vector<TaskBranch>());
    const auto child = childOf(reader, *task);
    views.push_back({.outline = outline(*task, child), .tasks = std::move(below)});
    // A person may have had the child try again. The task keeps the result that its parent was told.
    if (isLatest && task->completedAt && child && child->thread.latestRunId &&
        child->thread.latestRunId.optional() != task->resultRunId) {
      T3_LET(run, reader.run(task->childThreadId, *child->thread.latestRunId));
      if (run.requestedAt > *task->completedAt && run.status != RunStatus::Cancelled) {
        views.back().laterRun = LaterRun{run.status, run.verification};
      }
    }
  }
  return views;
}

void addTaskThreads(const std::vector<TaskBranch>& tasks, std::vector<ThreadId>& ids) {
  for (const TaskBranch& task : tasks) {
    ids.push_back(task.outline.childThreadId.value_or(ThreadId{}));
    addTaskThreads(task.tasks, ids);
  }
}

/// Those that the thread or its tasks have launched, and theirs.
Result<> addLaunched(const Call& call, Reader& reader, ThreadTree::Result& tree, std::int64_t& room) {
  std::vector<ThreadId> makers{tree.thread.outline.threadId};
  addTaskThreads(tree.tasks, makers);
  const auto& reach = call.caller.reach;
  std::set<ThreadId> seen;
  for (std::size_t index = 0; index < makers.size() && room > 0; ++index) {
    const ThreadId maker = makers[index];
    T3_LET(launched,
           seen.insert(maker).second ? store::threadsLaunchedBy(reader, maker, room) : std::vector<Thread>());
    room -= std::ssize(launched);
    for (const Thread& thread : launched) {
      if (!seen.contains(thread.id) &&
          (!reach || reach->projectId == thread.projectId || reach->threadId == maker)) {
        tree.launched.push_back({threadSummary(call.engine.environmentId(), thread), maker});
        makers.push_back(thread.id);
      }
    }
  }
  return {};
}

Reply<ThreadTree> tree(Call& call) {
  T3_CO_LET(id, call.threadId());
  co_return co_await call.engine.read([&](Reader& reader) -> Result<ThreadTree::Result> {
    T3_LET(record, reader.thread(id));
    std::int64_t room = maxTreeTasks;
    T3_LET(tasks, branches(reader, id, room));
    ThreadTree::Result result{threadSummary(call.engine.environmentId(), record.thread), std::move(tasks)};
    T3_TRY(addLaunched(call, reader, result, room));
    result.truncated = room <= 0;
    return result;
  });
}

Reply<OutputSubmit> submit(Call& call, const OutputSubmit::Args& args) {
  T3_CO_LET(own, call.ownThread());
  const core::ThreadState* state = call.engine.liveThread(own.thread.id);
  const core::RunId runId = state->activeRun.value().id;
  const auto& task = own.control.task;
  const auto wanted =
      state->activeRun->outputSchema || !task ? state->activeRun->outputSchema : task->outputSchema;
  if (!wanted) {
    co_return invalid("Nobody asked this turn for structured output. Give your result as an ordinary reply.");
  }
  const auto output = parseJson(args.json);
  if (!output) {
    co_return invalid("json does not parse. {} Fix it, and submit again.", output.error().message);
  }
  std::string text = dumpJson(*output);
  T3_CO_LET(mismatch, co_await findMismatch(call.engine, *wanted + "\n" + text));
  if (!mismatch.empty()) {
    co_return invalid("The output does not fit the schema. {} Fix it, and submit again.", mismatch);
  }
  T3_CO_TRY(co_await call.dispatch(SubmitOutput{runId, std::move(text)}));
  co_return OutputSubmit::Result{runId};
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

Handlers taskHandlers() {
  return {
      serve<DelegateTask, delegate>(), serve<TaskStatus, taskStatus>(), serve<CreateThreads, createThreads>(),
      serve<TaskCancel, cancel>(),     serve<TaskApply, apply>(),       serve<BackgroundWait, awaitJobs>(),
      serve<OutputSubmit, submit>(),   serve<ThreadTree, tree>()};
}

} // namespace t3::ops
