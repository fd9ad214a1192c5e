#pragma once

// Scheduled and webhook tasks.

#include "t3/contract/common.hpp"
#include "t3/core/schedule.hpp"

namespace t3::contract {

inline constexpr Rules namesSchedule = anId.about("Or a unique start of it.");
inline constexpr Rules scheduleArgument =
    namesSchedule.argument("task", "From `t3 schedule list`; the start of its id will do");
inline constexpr Rules logPage = pageOf(1000).flag("--limit COUNT", "How many of the newest");
T3_RECORD(OneSchedule, (string, scheduledTaskId, scheduleArgument));

T3_RECORD(ScheduleView,
  (core::ScheduleId, scheduledTaskId) (string, title) (string, prompt) (bool, enabled)
  (core::ProjectId, projectId)
  (Nullable<core::ThreadId>, boundThreadId) (bool, freshSession) (core::ThreadMode, threadMode)
  (core::Trigger, schedule) (string, description) (core::ModelSelection, modelSelection)
  (core::RuntimeMode, runtimeMode) (core::InteractionMode, interactionMode)
  (core::Sandbox, sandbox) (core::Network, network) (core::WorkspaceStrategy, workspaceStrategy)
  (Nullable<Verify>, verify)
  (Caps, caps, inlined) (Nullable<string>, precheck) (bool, precheckApproved)
  (Nullable<string>, pausedReason)
  (Nullable<Time>, nextRunAt) (Nullable<Time>, lastRunAt) (core::LastRun, lastRunStatus)
  (Nullable<string>, lastRunError) (Int, runCount)
  (core::CreatedBy, createdBy) (core::CreationSource, creationSource) (Time, createdAt) (Time, updatedAt)
  (optional<string>, webhookSignature) (optional<string>, webhookUrl) (optional<bool>, blockedByPolicy));

inline constexpr Rules aTrigger = anyObject.about(
    R"(One of {type:"interval",everyMs} (60000 or more), {type:"fixed_time",timeOfDay:"09:00",weekdays?:[0-6, 0 is Sunday],timeZone?}, )"
    R"({type:"once",runAt:ISO}, {type:"cron",expression,timeZone?}, or {type:"webhook", )"
    R"(signature?:{scheme:github|stripe|slack|standard-webhooks (or header,encoding:hex|base64,prefix), secretRef}, )"
    R"(filters?:[{path:"body.action",op:equals|notEquals|startsWith|in|exists,value}], )"
    R"(dedupe?:{replayKey?,coalesceKey?,coalesceWindowSeconds?}, maxDeliveryAgeMinutes?}.)");

/// For the threads that a task launches.
T3_RECORD(LaunchSetup,
  (optional<ModelChoice>, modelSelection, about("This and the rest are for the threads that it launches."))
  (optional<core::RuntimeMode>, runtimeMode, runtimeModeFlag)
  (optional<core::InteractionMode>, interactionMode)
  (Confinement, confinement, inlined)
  (Patch<Verify>, verify, aCheck)
  (Caps, caps, inlined)
  (optional<bool>, noCaps, about("Remove the caps that it had.").flag("--no-caps", "Remove its budget and deadline"))
  (optional<WorkspaceChoice>, workspaceStrategy,
    about("A new worktree from the remote's default branch by default.")));

struct ScheduleTask {
  static constexpr Spec spec{"schedule_task",
                             "Makes or changes a task that sends a prompt at set times, or when a webhook "
                             "arrives. It does not run it now.",
                             Right::Operate, Agents::Local};
  T3_RECORD(Args,
    (optional<string>, scheduledTaskId, anId.about("Changes only the given fields of this task."))
    (optional<string>, prompt,
      about("Sent at each run. For a webhook, {{body.a.b}}, {{headers.name}} and {{query.name}} take the "
        "request's values."))
    (optional<Json>, schedule, aTrigger)
    (optional<string>, title, aTitle.about("The prompt's first line by default.").flag("--title TITLE"))
    (optional<string>, projectId, namesProject)
    (optional<bool>, enabled, about("False pauses it."))
    (optional<bool>, bindToCurrentThread,
      about("Runs are messages to your thread: the default in your own project. Otherwise each launches a "
        "thread."))
    (Patch<string>, threadId, anId.about("Bind it to this thread instead. Null unbinds it.")
      .flag("--thread THREAD", "Send each run to this thread, instead of starting one"))
    (optional<bool>, freshSession,
      about("Each run in the bound thread starts without the earlier conversation."))
    (optional<core::ThreadMode>, threadMode,
      about("With no thread, the last two make one at the first run and keep it."))
    (Patch<string>, precheck,
      trimmed(65536).about("A shell command. The run is skipped unless it exits with 0.")
        .flag("--precheck COMMAND"))
    (LaunchSetup, setup, inlined)
    (bool, inProjectFolder,
      about("Makes the project's folder the default, but for a webhook that names no mode."))
    (optional<Map<string>>, variables, ownVariables)
    (optional<string>, clientRequestId, keyFlag));
  using Result = ScheduleView;
  static Needs needs(const Args& args) {
    return !args.scheduledTaskId || args.enabled == true ? Needs::LastingDaemon : Needs::AnyDaemon;
  }
};

struct ScheduleList {
  static constexpr Spec spec{
      "list_scheduled_tasks",
      "Lists scheduled and webhook tasks: your project's, or from outside a thread all.", Right::Read,
      Agents::Any};
  T3_RECORD(Args,
    (optional<string>, projectId, projectArgument)
    (optional<string>, scheduledTaskId, namesSchedule)
    (optional<Int>, cursor, aCursor)
    (Int, limit, pageOf(1000), 1000)
    (bool, revealUrl, about("For a person: also give each webhook's URL.")));
  T3_RECORD(Result, (vector<ScheduleView>, tasks) (Nullable<Int>, nextCursor));
};

struct ScheduleDelete {
  static constexpr Spec spec{.name = "delete_scheduled_task",
                             .summary = "Deletes a scheduled or webhook task. Its threads stay.",
                             .right = Right::Operate,
                             .agents = Agents::Local,
                             .isDestructive = true};
  using Args = OneSchedule;
  T3_RECORD(Result, (core::ScheduleId, scheduledTaskId) (bool, deleted));
};

struct ScheduleRun {
  static constexpr Spec spec{"run_scheduled_task_now",
                             "Runs a scheduled task once now, and answers when its message is sent.",
                             Right::Operate, Agents::FullAccess};
  T3_RECORD(Args,
    (string, taskId, scheduleArgument.about("The scheduledTaskId."))
    (optional<string>, clientRequestId, keyFlag));
  T3_RECORD(Result,
    (core::ScheduleId, taskId) (Nullable<core::ThreadId>, threadId) (Nullable<core::RunId>, runId)
    (core::FiringStatus, status) (Nullable<string>, detail) (core::LastRun, lastRunStatus)
    (Nullable<string>, lastRunError) (Int, runCount) (Nullable<Time>, nextRunAt) (optional<string>, link));
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct ScheduleHistory {
  static constexpr Spec spec{"schedule_history",
                             "Lists the slots and deliveries of one scheduled task, or of all, with how each "
                             "really ended. Newest first.",
                             Right::Read, Agents::Any};
  T3_RECORD(Args,
    (optional<core::ScheduleId>, scheduledTaskId, namesSchedule
      .argument("[task]", "Its id, or the start of it. Default: all tasks"))
    (optional<Int>, cursor, aCursor)
    (Int, limit, logPage, 50));
  T3_RECORD(Result, (vector<core::Firing>, runs) (Nullable<Int>, nextCursor));
};

/// An agent sees a request's own data only inside the marks of its prompt.
T3_RECORD(DeliveryView,
  (string, id) (core::ScheduleId, taskId) (Time, receivedAt) (string, method)
  (optional<Nullable<string>>, contentType)
  (Int, bodyBytes) (core::HookOutcome, outcome) (bool, signatureVerified) (vector<string>, missingFields)
  (Nullable<string>, error) (optional<string>, redeliveryOf)
  (optional<Nullable<core::ThreadId>>, threadId) (optional<Nullable<core::RunId>>, runId)
  (optional<core::FiringStatus>, status)
  (optional<bool>, pendingWindow) (optional<Time>, windowClosesAt));
T3_RECORD(DeliveryDetail,
  (DeliveryView, summary, inlined) (Nullable<string>, renderedPrompt)
  (optional<Map<string>>, query) (optional<Map<string>>, headers) (optional<string>, body)
  (optional<bool>, bodyTruncated));

struct HookDeliveries {
  static constexpr Spec spec{
      "hook_deliveries",
      "Lists the requests that a webhook task has had, newest first, or gives one with its prompt.",
      Right::Read, Agents::Any};
  T3_RECORD(Args,
    (optional<string>, scheduledTaskId, namesSchedule
      .argument("id", "A task's, to list its deliveries, or a delivery's, to print it"))
    (optional<string>, deliveryId, anId.about("Give only this one, in detail."))
    (optional<Int>, cursor, aCursor)
    (Int, limit, logPage, 50));
  T3_RECORD(Result,
    (optional<vector<DeliveryView>>, deliveries) (optional<Nullable<Int>>, nextCursor)
    (optional<DeliveryDetail>, delivery));
};

struct HookRedeliver {
  static constexpr Spec spec{
      "hook_redeliver", "Runs a logged request again, with its task's filters and prompt as they are now.",
      Right::Operate, Agents::FullAccess};
  T3_RECORD(Args,
    (string, deliveryId,
      anId.argument("delivery", "From `t3 hook deliveries`; the start of its id will do")));
  T3_RECORD(Result, (string, deliveryId) (string, outcome));
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct HookRotate {
  static constexpr Spec spec{.name = "hook_rotate",
                             .summary = "Gives a webhook task a new URL. The old one stops working.",
                             .right = Right::Operate,
                             .agents = Agents::Local,
                             .isDestructive = true};
  using Args = OneSchedule;
  using Result = ScheduleView;
};

T3_RECORD(FilterOutcome, (core::Filter, filter, inlined) (bool, passed));

struct HookTest {
  static constexpr Spec spec{
      "hook_test", "Shows which filters a request would pass, and its prompt. Nothing runs or is stored.",
      Right::Read, Agents::Any};
  static constexpr auto methods = std::to_array<std::string_view>({"GET", "POST", "PUT", "PATCH"});
  T3_RECORD(Args,
    (string, scheduledTaskId, scheduleArgument)
    (string, body, argument("file", "The request's body, or - for stdin").as(Typed::File), "")
    (Map<Json>, headers)
    (Map<Json>, query)
    (string, method, any.oneOf(methods).flag("--method METHOD", "The request's method"), "POST"));
  T3_RECORD(Result,
    (string, outcome) (vector<FilterOutcome>, filters) (string, renderedPrompt)
    (vector<string>, missingFields)
    (bool, hasReplayKey) (bool, hasCoalesceKey));
};

} // namespace t3::contract
