#pragma once

// What a thread gives to other agents.

#include "t3/contract/thread_views.hpp"
#include "t3/core/placement.hpp"

namespace t3::contract {

using TargetOptions = std::variant<vector<OptionChoice>, Map<Json>>;

T3_RECORD(Target,
  (optional<string>, providerInstanceId, anId)
  (optional<string>, driverKind, anId.about("Such as codex or claudeAgent."))
  (optional<string>, model, anId)
  (optional<TargetOptions>, options, about("Such as {\"effort\": \"high\"}."))
  (optional<string>, environmentId,
    anId.about("For a task: a linked machine, or auto for the one with most room."))
  (optional<string>, projectId, anId.about("A project there. By default the one with your repository.")));

/// The names of a mode, and "inherit".
template <class Mode>
inline constexpr auto modesOrInherit = [] {
  std::array<std::string_view, enumNames(Mode{}).size() + 1> names{"inherit"};
  std::ranges::copy(enumNames(Mode{}), names.begin() + 1);
  return names;
}();

/// The provider, model and modes that a thread asks for on behalf of another.
T3_RECORD(AgentChoice,
  (optional<Target>, target, about("The provider and model. Your own by default."))
  (string, runtimeMode,
    about("Never more than your own.").oneOf(modesOrInherit<core::RuntimeMode>), "inherit")
  (string, interactionMode, any.oneOf(modesOrInherit<core::InteractionMode>), "inherit"));

enum class TaskProgress { Working, WaitingForChildren, ResultAvailable };
T3_ENUM_NAMES(TaskProgress, "working", "waiting_for_children", "result_available")

T3_RECORD(TaskOutline,
  (core::TaskId, taskId) (Nullable<core::ThreadId>, childThreadId) (string, title) (TaskProgress, workState)
  (Attempt, attempt, inlined) (Time, createdAt) (optional<core::RemoteChild>, remoteChild));

T3_RECORD(PendingApproval,
  (core::RequestId, requestId) (core::RequestKind, kind) (Nullable<core::RunId>, runId));

T3_RECORD(TaskView,
  (TaskOutline, outline, inlined)
  (core::TaskId, childNodeId) (Nullable<core::RunId>, childRunId) (string, link)
  (Nullable<string>, summary) (Nullable<string>, resultContextTransferId) (vector<core::ModelOption>, options)
  (bool, hasPendingQuestion) (Nullable<PendingApproval>, pendingApproval) (Nullable<WorkspaceView>, workspace)
  (bool, waitTimedOut) (bool, hasPendingChildRuns)
  (Nullable<core::RunId>, latestTerminalRunId) (Nullable<core::RunStatus>, latestTerminalStatus)
  (Nullable<string>, latestTerminalSummary) (Nullable<string>, latestTerminalResultContextTransferId)
  (optional<Json>, output, anOutput) (optional<string>, next) (optional<core::Placement>, placement));

enum class TaskRole { Implementation, Research, Review, Design, Test, General };
T3_ENUM_NAMES(TaskRole, "implementation", "research", "review", "design", "test", "general")
enum class Isolation { Shared, Worktree };
T3_ENUM_NAMES(Isolation, "shared", "worktree")
enum class TaskMode { Async, Wait };
T3_ENUM_NAMES(TaskMode, "async", "wait")

/// How a task is run, here or on a linked machine.
T3_RECORD(TaskSetup,
  (AgentChoice, agent, inlined)
  (Isolation, isolation,
    about("shared is your checkout. worktree is a new one at your HEAD, without your uncommitted edits."),
      Isolation::Shared)
  (optional<Verify>, verify, aCheck)
  (Confinement, confinement, inlined)
  (optional<Json>, outputSchema, anOutputSchema));

struct DelegateTask {
  static constexpr Spec spec{"delegate_task",
                             "Gives work to a child agent and wakes you with its result. For another "
                             "provider or model, a separate checkout, "
                             "or background work. Not for a thread that the user asked for, nor for what "
                             "your own subagents or shell can do. "
                             "Afterwards end your turn; do not poll.",
                             Right::Operate, Agents::Thread, Listing::Always};
  T3_RECORD(Args,
    (string, task, about("The whole brief. The child sees nothing of your conversation."))
    (optional<string>, title, aTitle)
    (optional<TaskRole>, role)
    (TaskSetup, setup, inlined)
    (TaskMode, mode,
      about("async returns at once. wait returns on a result, question, approval or timeout."),
        TaskMode::Async)
    (Int, timeoutMs, about("For wait. The task outlives it.").clampedTo(45'000), usualWaitMs)
    (vector<core::TaskId>, after,
      anId.entries(0, 64).about("Your tasks that must complete first. It gets their summaries."))
    (Caps, caps, inlined)
    (optional<string>, clientRequestId, repeatKey));
  using Result = TaskView;
};

inline constexpr Rules namesTask = anId.about("From delegate_task.");
T3_RECORD(OneTask, (core::TaskId, taskId, namesTask));

struct TaskStatus {
  static constexpr Spec spec{
      "task_status",
      "Gives the state or result of a task that you delegated. Read it once after its wake; never poll it.",
      Right::Read, Agents::Thread, Listing::Always};
  using Args = OneTask;
  using Result = TaskView;
};

struct TaskCancel {
  static constexpr Spec spec{.name = "task_cancel",
                             .summary = "Stops a task that you delegated, and all below it. No wake follows.",
                             .right = Right::Operate,
                             .agents = Agents::Thread,
                             .listing = Listing::Always,
                             .isDestructive = true};
  T3_RECORD(Args,
    (core::TaskId, taskId, namesTask)
    (string, reason, trimmed(2000), "")
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (core::TaskId, taskId) (string, status));
};

struct TaskApply {
  static constexpr Spec spec{"task_apply",
                             "Merges the changes of a finished task's worktree, committed or not, into your "
                             "working files. On a conflict it "
                             "changes nothing and names the files.",
                             Right::Operate, Agents::Thread, Listing::Always};
  using Args = OneTask;
  T3_RECORD(Result,
    (core::TaskId, taskId) (bool, applied) (vector<core::FileStat>, files) (Int, additions) (Int, deletions)
    (vector<string>, leftOut) (vector<string>, warnings));
};

struct BackgroundWait {
  static constexpr Spec spec{"t3_background_wait",
                             "Keeps the task that you are doing open until these background shell jobs of "
                             "yours end. It does not block.",
                             Right::Operate, Agents::Thread, Listing::Always};
  T3_RECORD(Args,
    (vector<string>, taskIds, anId.entries(1, 20).about("The ids that your own tools gave the jobs."))
    (bool, waiting, about("False undoes it."), true));
  T3_RECORD(Result, (vector<string>, matched) (vector<string>, unmatched));
};

struct OutputSubmit {
  static constexpr Spec spec{"t3_submit_output",
                             "Hands in your result as JSON, when your prompt gave a schema for it.",
                             Right::Operate, Agents::Thread, Listing::Always};
  T3_RECORD(Args, (string, json, trimmed(200'000).about("The result, as JSON text.")));
  T3_RECORD(Result, (core::RunId, runId));
};

T3_RECORD(LaterRun, (core::RunStatus, status) (Nullable<core::Verification>, verification));
T3_RECORD(TaskBranch,
  (TaskOutline, outline, inlined) (optional<LaterRun>, laterRun) (vector<TaskBranch>, tasks));

T3_RECORD(LaunchedThread, (ThreadSummary, thread, inlined) (core::ThreadId, launchedBy));

struct ThreadTree {
  static constexpr Spec spec{"thread_tree",
                             "Gives a thread's delegated tasks and the threads that it launched, and theirs.",
                             Right::Read, Agents::Shell};
  using Args = OneThread;
  T3_RECORD(Result, (ThreadSummary, thread) (vector<TaskBranch>, tasks) (bool, truncated) (vector<LaunchedThread>, launched));
};

inline constexpr Int maxThreadsAtOnce = 20;
T3_RECORD(NewThread,
  (optional<string>, prompt, about("Without one the thread is idle."))
  (optional<string>, title, aTitle)
  (AgentChoice, agent, inlined));
T3_RECORD(CreatedThread, (ThreadOutline, outline, inlined) (Nullable<core::RunId>, runId));

struct CreateThreads {
  static constexpr Spec spec{"create_threads",
                             "Starts several separate conversations for the user in this checkout, all or "
                             "none. Only for when the user asks "
                             "for threads or chats; for parallel work of your own, use delegate_task.",
                             Right::Operate, Agents::Thread};
  T3_RECORD(Args,
    (vector<NewThread>, threads, any.entries(1, maxThreadsAtOnce))
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (vector<CreatedThread>, threads));
};

} // namespace t3::contract
