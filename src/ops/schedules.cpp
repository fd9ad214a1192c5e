#include "schedules.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/engine/records.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/ops/views.hpp"
#include "t3/workers/hooks.hpp"
#include "t3/workers/relay_link.hpp"
#include "t3/workers/workers.hpp"
#include "t3/workflows/rights.hpp"
#include "t3/workflows/secret_files.hpp"

namespace t3::ops {
namespace {

std::string webhookUrl(const Call& call, const Schedule& task) {
  const auto& services = call.services;
  const std::string path = fmt::format("{}{}/{}", workers::hooksPath, task.id.value, task.token);
  if (const auto publicUrl = services.engine.settings()->publicUrl) {
    return *publicUrl + path;
  }
  if (auto relayed = call.workers.relay.urlOf(path)) {
    return std::move(*relayed);
  }
  return services.daemon.origin() + path;
}

Reply<ScheduleList> scheduleList(Call& call, const ScheduleList::Args& args) {
  const bool reveals = args.revealUrl;
  if (reveals && (call.caller.ceiling || !call.caller.may(Right::Operate))) {
    co_return fail(
        call.caller.ceiling ? ErrorCode::CapabilityDenied : ErrorCode::ScopeRequired,
        "Only a person who may operate sees a webhook's URL again. Use hook_rotate for a new one.");
  }
  store::Page<Schedule> page;
  if (args.scheduledTaskId) {
    T3_CO_LET(task, store::scheduleByPrefix(call.engine.lookup(), *args.scheduledTaskId));
    page.rows.push_back(std::move(task));
  } else {
    T3_CO_LET(projectId, call.projectToRead());
    if (!projectId && call.caller.threadId) {
      T3_CO_LET(project, call.project());
      projectId = project.id;
    }
    T3_CO_LET(found, co_await call.engine.read([&](Reader& reader) {
      return store::schedules(reader, projectId, args.cursor.value_or(0), args.limit);
    }));
    page = std::move(found);
  }
  const auto view = [&](const Schedule& task) {
    return scheduleView(call, task, reveals ? Url::Shown : Url::Hidden);
  };
  co_return ScheduleList::Result{mapped(page.rows, view), page.nextCursor};
}

Reply<ScheduleDelete> scheduleDelete(Call& call, const ScheduleDelete::Args& args) {
  T3_CO_LET(locked, co_await lockToChange(call, args.scheduledTaskId));
  T3_CO_TRY(co_await engine::changeSchedule(call.engine, locked.task.id, RemoveSchedule{}));
  engine::dropSandbox(call.engine.layout(), locked.task.id.value);
  call.services.secrets->removeSigning(locked.task.secretFile);
  call.workers.budgets.erase(locked.task.id);
  co_return ScheduleDelete::Result{locked.task.id, true};
}

Async<Result<Firing>> fireByHand(const Call& call, std::string prefix) {
  T3_CO_LET(locked, co_await lockToChange(call, std::move(prefix)));
  const auto key = call.key();
  const FireByHand input{key ? derivedId(key->value + " " + locked.task.id.value) : randomUuid()};
  T3_CO_TRY(co_await engine::changeSchedule(call.engine, locked.task.id, input));
  co_return Firing{.id = input.firingId, .scheduledTaskId = locked.task.id};
}

Reply<ScheduleRun> runNow(Call& call, const ScheduleRun::Args& args) {
  T3_CO_LET(firing, co_await fireByHand(call, args.taskId));
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), std::nullopt,
                               engine::CommitWaiter::Text::Ignored, std::chrono::seconds(45));
  do {
    T3_CO_LET(stored, store::firing(call.engine.lookup(), firing.id));
    firing = stored.value_or(firing);
    if (firing.status != FiringStatus::Pending) {
      break;
    }
  } while (co_await commits.next());
  T3_CO_LET(task, store::scheduleByPrefix(call.engine.lookup(), firing.scheduledTaskId.value));
  ScheduleRun::Result result{.taskId = task.id,
                             .threadId = firing.threadId,
                             .runId = firing.runId,
                             .status = firing.status,
                             .detail = firing.detail,
                             .lastRunStatus = firing.status == FiringStatus::Pending ? LastRun::Running
                                                                                     : task.lastRunStatus,
                             .lastRunError = task.lastRunError,
                             .runCount = task.runCount,
                             .nextRunAt = task.nextRunAt};
  if (const auto record = call.engine.lookup().thread(firing.threadId.value_or(ThreadId{}))) {
    result.link = threadLink(call.engine.environmentId(), record->thread);
  }
  co_return result;
}

Reply<ScheduleHistory> scheduleHistory(Call& call, const ScheduleHistory::Args& args) {
  if (call.caller.reach && !args.scheduledTaskId) {
    co_return fail(ErrorCode::TargetRequired,
                   "From a sandbox, scheduledTaskId is needed. list_scheduled_tasks shows your project's.");
  }
  co_return co_await call.engine.read([&](Reader& reader) -> Result<ScheduleHistory::Result> {
    auto id = args.scheduledTaskId;
    const auto task = id ? store::scheduleByPrefix(reader, id->value) : Schedule{};
    id = id && task ? task->id : id;
    T3_LET(page, store::history(reader, id, args.cursor, args.limit));
    // The history of a task that is gone is still there under its whole id.
    if (!task && page.rows.empty()) {
      return std::unexpected(task.error());
    }
    for (Firing& firing : page.rows) {
      firing.prompt.reset();
      firing.windowKey.reset();
    }
    return ScheduleHistory::Result{std::move(page.rows), page.nextCursor};
  });
}

/// It names the command too, so that a person approves only the one that they saw.
std::string approvalIdOf(const Schedule& task) {
  return derivedId(
      fmt::format("{} {} {}", task.id.value, task.projectId.value, task.precheck.value().command));
}

Reply<ScheduleTask> scheduleTask(Call& call, const ScheduleTask::Args& args) {
  T3_CO_LET(saved, co_await saveSchedule(call, args));
  co_return scheduleView(call, saved.task, saved.hasNewToken ? Url::Shown : Url::Hidden);
}

} // namespace

ScheduleView scheduleView(const Call& call, const Schedule& task, Url url) {
  ScheduleView view{.scheduledTaskId = task.id,
                    .title = task.title,
                    .prompt = task.prompt,
                    .enabled = task.enabled,
                    .projectId = task.projectId,
                    .boundThreadId = task.threadId,
                    .freshSession = task.threadMode == ThreadMode::FreshSession,
                    .threadMode = task.threadMode,
                    .schedule = task.trigger,
                    .description = describeTrigger(task.trigger),
                    .modelSelection = task.modelSelection,
                    .runtimeMode = task.runtimeMode,
                    .interactionMode = task.interactionMode,
                    .sandbox = task.sandbox,
                    .network = task.network,
                    .workspaceStrategy = task.workspaceStrategy,
                    .verify = task.check.transform([](const Check& check) {
                      return Verify{check.command, check.retries, check.timeoutMs};
                    }),
                    .caps = {task.caps.deadlineMs, task.caps.maxTokens, task.caps.maxCostUsd},
                    .precheck =
                        task.precheck.transform([](const Precheck& precheck) { return precheck.command; }),
                    .precheckApproved = !task.precheck || task.precheck->approved,
                    .pausedReason = task.pausedReason,
                    .nextRunAt = task.nextRunAt,
                    .lastRunAt = task.lastRunAt,
                    .lastRunStatus = task.lastRunStatus,
                    .lastRunError = task.lastRunError,
                    .runCount = task.runCount,
                    .createdBy = task.origin.createdBy,
                    .creationSource = task.origin.creationSource,
                    .createdAt = task.createdAt,
                    .updatedAt = task.updatedAt};
  if (task.webhook() != nullptr) {
    view.webhookSignature = task.secretFile ? "set" : "none";
    view.blockedByPolicy = onlyIf(!call.engine.settings()->policy.webhookTasks, true);
    view.webhookUrl = url == Url::Shown ? std::optional(webhookUrl(call, task)) : std::nullopt;
  }
  return view;
}

Result<std::vector<InboxEntry>> precheckEntries(Reader& reader) {
  T3_LET(tasks, store::schedulesAwaitingApproval(reader));
  return mapped(tasks, [](const Schedule& task) {
    return InboxEntry{.id = approvalIdOf(task),
                      .kind = EntryKind::Approval,
                      .threadId = task.threadId ? task.threadId : task.creatorThreadId,
                      .projectId = task.projectId,
                      .title = "Precheck of " + task.title,
                      .text = task.precheck.value().command,
                      .createdAt = task.updatedAt,
                      .scheduledTaskId = task.id};
  });
}

Async<Result<std::optional<InboxRespond::Result>>> respondToPrecheck(const Call& call,
                                                                     const InboxRespond::Args& args) {
  T3_CO_LET(tasks, store::schedulesAwaitingApproval(call.engine.lookup()));
  std::erase_if(tasks, [&](const Schedule& task) { return !approvalIdOf(task).starts_with(args.id); });
  if (tasks.empty()) {
    co_return std::nullopt;
  }
  if (tasks.size() > 1) {
    co_return invalid("Several entries start with \"{}\". Give more of the id.", args.id);
  }
  const std::string id = approvalIdOf(tasks.front());
  if (args.action == InboxAction::Answer) {
    co_return invalid("{} is not a question. Approve or deny it.", id);
  }
  T3_CO_LET(locked, co_await lockToChange(call, tasks.front().id.value));
  const Schedule& task = locked.task;
  if (!task.precheck || approvalIdOf(task) != id) {
    co_return fail(ErrorCode::RequestNotFound, "The task's precheck has changed. Look at `t3 inbox` again.");
  }
  T3_CO_TRY(checkLive(call.engine, call.caller));
  const AnswerPrecheck answer{args.action == InboxAction::Approve, args.reason};
  T3_CO_TRY(co_await engine::changeSchedule(call.engine, task.id, answer, call.key()));
  co_return InboxRespond::Result{.id = id,
                                 .kind = EntryKind::Approval,
                                 .threadId = task.threadId ? task.threadId : task.creatorThreadId,
                                 .sequence = call.engine.load().sequence,
                                 .scheduledTaskId = task.id};
}

Handlers scheduleHandlers() {
  return {serve<ScheduleTask, scheduleTask>(), serve<ScheduleList, scheduleList>(),
          serve<ScheduleDelete, scheduleDelete>(), serve<ScheduleRun, runNow>(),
          serve<ScheduleHistory, scheduleHistory>()};
}

} // namespace t3::ops
