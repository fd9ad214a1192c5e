#pragma once

// The protocol's commands.

#include "handlers.hpp"

#include "t3/contract/launches.hpp"
#include "t3/contract/projects.hpp"
#include "t3/contract/requests.hpp"

namespace t3::t3compat {

T3_RECORD(Source, (core::CreationSource, creationSource, any, core::CreationSource::Web));

T3_RECORD(ThreadSetup,
  (core::ProjectId, projectId, anId) (string, title, aTitle) (Source, source, inlined)
  (WholeModelChoice, modelSelection) (optional<core::RuntimeMode>, runtimeMode)
  (core::InteractionMode, interactionMode));

enum class DispatchType { Start, Queue, Steer, Restart, Defer };
T3_ENUM_NAMES(DispatchType, "start_immediately", "queue_after_active", "steer_active", "restart_active",
              "defer_start")
enum class DeliveryIntent { Auto, Steer, Restart };
T3_ENUM_NAMES(DeliveryIntent, "auto", "steer", "restart")
T3_RECORD(DispatchMode, (DispatchType, type) (optional<core::RunId>, targetRunId, anId));

T3_RECORD(PlanReference, (core::ThreadId, threadId, anId) (string, planId, trimmed()));
T3_RECORD(RecoveryChoice, (core::RunId, runId, anId) (optional<bool>, autoResume) (optional<bool>, snooze));

// What the types of `orchestration.dispatchCommand` have besides their thread.
T3_RECORD(CreateCommand,
  (ThreadSetup, setup, inlined) (optional<string>, branch, trimmed(1024))
  (optional<string>, worktreePath, trimmed()));
T3_RECORD(SendCommand,
  (core::MessageId, messageId, anId) (string, text) (vector<AttachmentName>, attachments, someAttachments)
  (Source, source, inlined) (DispatchMode, dispatchMode) (optional<WholeModelChoice>, modelSelection)
  (optional<DeliveryIntent>, deliveryIntent) (optional<PlanReference>, sourcePlanRef));
T3_RECORD(RespondCommand, (core::RequestId, requestId, anId) (ResponseChoice, response, inlined));
T3_RECORD(DismissCommand, (core::RequestId, requestId, anId));
T3_RECORD(InterruptCommand, (core::RunId, runId, anId) (optional<string>, reason) (bool, holdQueue));
T3_RECORD(StopCommand, (optional<string>, reason));
T3_RECORD(RunCommand, (core::RunId, runId, anId));
T3_RECORD(HoldCommand, (core::RunId, runId, anId) (bool, held, any, true));
T3_RECORD(RetryCommand, (core::RunId, runId, anId) (Source, source, inlined));
T3_RECORD(EditCommand,
  (core::RunId, runId, anId) (string, text) (optional<vector<AttachmentName>>, attachments, someAttachments));
T3_RECORD(ReorderCommand, (core::RunId, runId, anId) (optional<core::RunId>, beforeRunId, anId));
T3_RECORD(PromoteCommand, (core::RunId, queuedRunId, anId) (core::RunId, targetRunId, anId));
T3_RECORD(MetadataCommand,
  (optional<string>, title, aTitle) (Patch<string>, branch, trimmed(1024))
  (Patch<string>, worktreePath, trimmed())
  (Patch<string>, expectedBranch, trimmed(1024)) (Patch<string>, expectedWorktreePath, trimmed())
  (bool, expectedEmpty) (Patch<RecoveryChoice>, limitRecovery));
T3_RECORD(RuntimeModeCommand, (core::RuntimeMode, runtimeMode));
T3_RECORD(InteractionModeCommand, (core::InteractionMode, interactionMode));
T3_RECORD(ModelCommand, (WholeModelChoice, modelSelection));
T3_RECORD(DeleteCommand, (bool, onlyIfUnused));
T3_RECORD(PinCommand, (optional<string>, orderKey, anId));
T3_RECORD(OrderCommand, (string, orderKey, anId));
T3_RECORD(TagCommand, (string, tag, trimmed(64)) (optional<bool>, tagged));
T3_RECORD(AutoSettleCommand, (optional<bool>, enabled));
T3_RECORD(SnoozeCommand, (Time, snoozedUntil, aTime));
T3_RECORD(VisitCommand, (Time, visitedAt, aTime));
T3_RECORD(RollbackCommand,
  (string, scopeId, anId) (string, checkpointId, anId) (bool, restoreFiles, any, true));
T3_RECORD(ForkCommand,
  (core::ThreadId, sourceThreadId, anId) (SourcePoint, sourcePoint) (optional<string>, title, aTitle)
  (Source, source, inlined) (bool, sideChat));
T3_RECORD(DetachCommand, (string, providerSessionId, trimmed()) (optional<string>, reason));
T3_RECORD(StopSubagentCommand, (string, subagentId, trimmed()));
T3_RECORD(DismissGuestCommand, (core::MessageId, guestMessageId, anId));
T3_RECORD(PullRequestCommand, (string, host, anId) (string, repository, anId) (Int, number, atLeast(1)));
T3_RECORD(WatchCommand, (PullRequestCommand, pullRequest, inlined) (bool, watching));

struct DispatchCommand {
  static constexpr Spec spec{.name = "orchestration.dispatchCommand",
                             .summary = "Gives a thread a command.",
                             .right = Right::Operate,
                             .form = Form::Method};
  T3_RECORD(Args, (string, type, any) (string, commandId, anId));
  using Result = Acknowledged;
};

T3_RECORD(FirstMessage,
  (string, text) (vector<AttachmentName>, attachments, someAttachments)
  (optional<core::MessageId>, messageId, anId));

struct LaunchThread {
  static constexpr Spec spec{.name = "orchestration.launchThread",
                             .summary = "Makes a thread and starts its first run.",
                             .right = Right::Launch,
                             .form = Form::Method};
  T3_RECORD(Args,
    (string, commandId, anId) (ThreadSetup, setup, inlined) (WorkspaceChoice, workspaceStrategy)
    (optional<core::ThreadId>, threadId, anId) (bool, reuseExistingThread) (bool, generateTitle)
    (optional<FirstMessage>, initialMessage));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (Json, projection, anyObject) (bool, resumed) (core::Sequence, sequence));
};

enum class Mutation { Create, Update, Delete };
T3_ENUM_NAMES(Mutation, "project.create", "project.update", "project.delete")

struct MutateProject {
  static constexpr Spec spec{.name = "projects.mutate",
                             .summary = "Creates, changes or deletes a project.",
                             .right = Right::Operate,
                             .form = Form::Method};
  T3_RECORD(Args,
    (Mutation, type) (string, commandId, anId) (core::ProjectId, projectId, anId)
    (ProjectChange, change, inlined)
    (bool, force));
  using Result = core::Project;
};

} // namespace t3::t3compat
