#pragma once

#include "t3/base/one_of.hpp"
#include "t3/core/paths.hpp"
#include "t3/core/state.hpp"

namespace t3::core {

// Commands, which a caller sends and which may be refused.

/// Applies to an empty state. The record's summary and times are filled in.
struct CreateThread {
  Thread thread;
  std::optional<WorktreePlan> worktree;
  std::string subdirectory;
  /// Applies instead to a thread of that project that has had no run.
  bool reuse = false;
  std::optional<Check> check;
  std::int64_t depth = 0;
  std::int64_t generation = 0;
  std::optional<RemoteWork> remote;
  std::optional<Budget> budget;
};

/// Gives a thread that was just created the first items of another.
struct InheritHistory {
  ThreadId source;
  std::int64_t itemCount = 0;
  std::optional<NativeFork> fork;
};

struct ImportedMessage {
  Role role = Role::User;
  std::string text;
  std::optional<Time> time;
};

/// Gives a thread that was just created a conversation that was begun outside.
struct AdoptConversation {
  std::string nativeId;
  std::vector<ImportedMessage> messages;
  /// How many earlier ones are not among them.
  std::size_t leftOut = 0;
};

/// Ends the idle agent, and lets no turn start until `HandBack`.
struct TakeOver {
  Takeover takeover;
};

struct HandBack {
  std::string id;
  /// Those that the conversation has gained.
  std::vector<ImportedMessage> messages;
  std::size_t leftOut = 0;
  /// The provider has gone on under this id.
  std::optional<std::string> nativeId;
  /// Why they could not be read.
  std::optional<std::string> problem;
};

enum class SendMode { Auto, Queue, Steer, Restart };
T3_ENUM_NAMES(SendMode, "auto", "queue", "steer", "restart")

/// What is behind a message that t3d itself sends.
enum class SendCause {
  Caller,
  /// A schedule or a webhook. In a paused thread it is queued and held.
  Schedule,
  /// It counts as an automatic turn, and a paused thread refuses it.
  News,
};

struct SendMessage {
  Message message;
  SendMode mode = SendMode::Queue;
  /// For Steer and Restart: the run that the sender believes is active.
  std::optional<RunId> targetRunId;
  std::optional<ModelSelection> modelSelection;
  bool freshContext = false;
  std::optional<std::string> outputSchema;
  /// Opened for this message, unless the thread has an open task.
  std::optional<DelegatedTask> task;
  SendCause cause = SendCause::Caller;
  /// For the run that it becomes, if that must be known beforehand.
  std::optional<RunId> runId;
  std::optional<PlanSource> sourcePlanRef;
};

/// A run that is not open any more is left alone, unless `holdQueue` makes this a stop.
struct Interrupt {
  std::optional<RunId> runId;
  std::optional<std::string> reason;
  bool holdQueue = false;
  bool byPerson = true;
};

struct Respond {
  RequestId requestId;
  Response response;
  /// The secret that it asks for has been put where its agent will find it.
  bool secretSaved = false;
};

struct AskSecret {
  RequestId requestId;
  SecretPrompt prompt;
};

struct ExpireSecret {
  RequestId requestId;
};

struct RunOutside {
  RequestId id;
  std::string command;
  std::string reason;
  std::int64_t timeoutMs = 0;
};

struct OutsideHeard {
  RequestId id;
};

/// An empty member stays as it is. With both empty, the settings choose for a thread that has no choice yet.
struct ChooseLimitRecovery {
  std::optional<bool> autoResume;
  std::optional<bool> snooze;
};

/// Settles the plan of a run. Approval leaves plan mode. A message goes to the agent either way.
struct AnswerPlan {
  RunId runId;
  bool approved = false;
  std::optional<Message> message;
};

struct ResumeQueue {
  bool byPerson = true;
};

struct CancelQueued {
  RunId runId;
};

struct EditQueued {
  RunId runId;
  std::string text;
  std::optional<std::vector<Attachment>> attachments;
};

/// Keeps a run from starting while its message is being edited, or lets go of it.
struct HoldQueued {
  RunId runId;
  bool held = true;
};

/// Moves a run before another, or to the end.
struct ReorderQueued {
  RunId runId;
  std::optional<RunId> beforeRunId;
};

/// Releases a run and makes it the next.
struct StartQueued {
  RunId runId;
};

struct PromoteQueued {
  RunId runId;
  std::optional<RunId> targetRunId;
};

/// An empty member stays as it is; an inner empty value clears it.
struct UpdateMetadata {
  std::optional<std::string> title;
  std::optional<Nullable<std::string>> branch;
  std::optional<Nullable<std::string>> worktreePath;
  /// With a new worktree: where the project lies inside it.
  std::string subdirectory;
  /// Leaves the title alone unless it is still this.
  std::optional<std::string> replacingTitle;
  /// What the sender last saw. The change is refused if the thread differs.
  std::optional<Nullable<std::string>> expectedBranch;
  std::optional<Nullable<std::string>> expectedWorktreePath;
  bool expectedEmpty = false;
};

/// Takes effect from the next run.
struct Configure {
  std::optional<ModelSelection> modelSelection;
  std::optional<RuntimeMode> runtimeMode;
  std::optional<InteractionMode> interactionMode;
};

/// For later turns, and for one that is being checked.
struct SetCheck {
  Check check;
};

/// Runs the check again, with no turn.
struct RunCheck {};

/// Of its batch's alternatives, this is the one to keep.
struct PickAlternative {};

enum class Arrangement {
  Pin,
  Unpin,
  Snooze,
  Unsnooze,
  Archive,
  Unarchive,
  MarkUnread,
  Visit,
  Settle,
  AutoSettle,
  Unsettle,
  Delete
};
T3_ENUM_NAMES(Arrangement, "pin", "unpin", "snooze", "unsnooze", "archive", "unarchive", "mark_unread",
              "visit", "settle", "auto_settle", "unsettle", "delete")

struct Organize {
  Arrangement action = Arrangement::Visit;
  /// The end of a snooze, the time of a visit, or for AutoSettle the latest activity that it allows.
  std::optional<Time> time;
  /// For Delete: a thread that has had a run or a message is kept.
  bool onlyIfUnused = false;
};

/// An empty member stays as it is.
struct FileThread {
  std::optional<std::string> addTag;
  std::optional<std::string> removeTag;
  std::optional<std::string> pinOrderKey;
  std::optional<std::string> activeOrderKey;
  std::optional<bool> autoSettles;
};

struct ShowRender {
  std::string title;
  Attachment file;
};

/// Makes a worktree for a thread that has none. The thread stays where it is if that fails.
struct MoveToWorktree {
  WorktreePlan plan;
  Move move;
};

/// Ends an idle agent, ahead of a change to its files.
struct StopIdleAgent {};

// Together these record a removal.
struct WorktreeSaved {
  bool discardsFiles = false;
  /// The one that it is on.
  std::optional<std::string> branch;
};

struct WorktreeRemoved {
  bool retired = false;
};

/// Nothing is left of a deleted thread's worktree.
struct ForgetWorktree {};

struct RestoreWorktree {
  /// Another thread that works in it, and is to be told how that ends.
  std::optional<ThreadId> forThread;
};

/// Does nothing if a script of that name is running.
struct RunScript {
  Script script;
};

struct StopScripts {
  std::vector<AgentId> ids;
};

/// Runs the teardown that is owed, and ends all scripts, ahead of the worktree's removal.
struct TearDown {};

/// Another thread that works in its worktree has been put away.
struct SharerLeft {};

/// Its project has moved. Also an effect, which is stored with the events, for its earlier checkpoints.
struct MovePaths {
  PathMoves moves;
};

struct BeginIntent {
  Intent intent;
};

/// Comes in one command with the inputs that record its outcome.
struct IntentDone {
  std::string id;
  /// Those of submodules in which it has made refs.
  std::vector<std::string> repositories;
};

struct IntentFinished {
  std::string id;
  IntentEnd end;
};

/// Hides all that came after a turn.
struct Revert {
  std::int64_t turn = 0;
  std::vector<Run> laterRuns;
  std::int64_t firstHiddenItem = 0;
  std::int64_t hiddenItems = 0;
  /// That of the turn, if the files were put back to it.
  std::optional<Checkpoint> checkpoint;
  /// The provider's conversation up to the turn, if it can be copied.
  std::optional<NativeFork> fork;
  /// The last one that stays.
  std::optional<TurnItem> lastMessage;
  /// Empty if it left the files alone.
  std::optional<SavedFiles> saved;
};

/// Undoes the latest revert.
struct UndoRevert {
  std::vector<Run> runs;
};

struct CancelChild {
  TaskId taskId;
  std::string reason;
};

/// The parent knows of the task's question, or of its result too, so no wake need tell it.
struct Acknowledge {
  TaskId taskId;
  bool resultToo = false;
};

struct AwaitJobs {
  std::vector<std::string> ids;
  bool waiting = true;
};

/// JSON text that fits the schema of this run, or of the thread's task.
struct SubmitOutput {
  RunId runId;
  std::string output;
};

struct ReceiveTransfer {
  Transfer transfer;
};

/// Ends the share that there is, and with an id begins another.
struct SetShare {
  std::optional<std::string> id;
};

/// The first browser to come is the only one.
struct ClaimShare {
  std::string browser;
};

struct GuestWrote {
  GuestMessage message;
};

struct SettleGuestMessage {
  MessageId id;
  bool sends = false;
};

// What a parent and its child tell each other. Both sides are committed together.

struct TaskOpened {
  DelegatedTask task;
  std::string prompt;
};

struct TaskAsked {
  News news;
};

struct TaskBlocked {
  TaskId taskId;
  bool needsPerson = false;
  bool isAsking = false;
};

struct TaskEnded {
  DelegatedTask task;
};

struct UsageBelow {
  Usage usage;
};

struct DependencyEnded {
  DelegatedTask task;
};

struct StopTask {
  TaskId taskId;
  Failure cause;
};

// What happened outside, which cannot be refused.

/// Time has passed, or a place for an agent has come free.
struct Tick {
  /// For the message of a start that timed out: where the agent is stuck, and its stderr.
  std::string agentDiagnosis;
};

/// The daemon has just loaded an active thread, and does not know which effects were carried out.
struct Recover {};

struct DaemonStopping {};

/// It is this thread's turn to go on after its usage limit.
struct ResumeAfterLimit {};

/// Puts the text that has streamed in since the last time into events.
struct FlushText {};

struct BaseResolved {
  std::string ref;
  std::string commit;
  bool fetched = false;
};

/// Or brought back.
struct WorktreeMade {
  /// The one that a restore has put it on.
  std::optional<std::string> branch;
  std::vector<std::string> warnings;
  /// Where it was found instead.
  std::optional<std::string> movedTo;
  /// Where the branch that it was put on is, if that existed.
  std::optional<std::string> commit;
};

/// It has its submodules and ignored files. To a thread that shares it, this says that it is ready.
struct WorktreePopulated {
  std::vector<Script> setupScripts;
  std::vector<std::string> warnings;
  std::vector<Script> teardown;
};

struct WorktreeFailed {
  std::string message;
};

struct CompanionPrepared {
  ThreadId id;
  std::optional<std::string> error;
};

struct JobOutput {
  std::string text;
  /// Where the output after it starts.
  std::uint64_t offset = 0;
};

struct JobEnded {
  /// Such as "exited with code 3".
  std::string how;
  std::optional<std::int64_t> exitCode;
  /// Its keeper vanished, or was never started.
  bool lost = false;
  /// As its keeper saw it.
  std::optional<Time> endedAt;
  /// The script has succeeded, and its keeper goes on with what it left running, from this offset.
  std::optional<std::uint64_t> lingersFrom;
};

struct ScriptEnded {
  AgentId id;
  JobEnded ended;
  std::string outputTail;
};

/// Answers the oldest order. There is no checkpoint for a folder that is in no repository.
struct CheckpointTaken {
  std::int64_t turn = 0;
  std::optional<Checkpoint> checkpoint;
  /// The one that the checkout is on.
  std::optional<std::string> branch;
  /// Those that have got refs too.
  std::vector<std::string> submoduleRepositories;
};

/// One that differs from the base.
struct ProtectedFile {
  std::string path;
  /// Of its path, mode and content.
  std::string digest;
  /// Empty if there were too many to show.
  std::string diff;
};

struct ChangeInspected {
  std::string id;
  /// Whether any file is protected, changed or not.
  bool protectsFiles = false;
  std::vector<ProtectedFile> changed;
  std::vector<CheckEdit> edits;
  /// Why it cannot be told what has changed.
  std::optional<std::string> problem;
};

struct RefsDropped {
  /// The repositories that were not there. They may have moved.
  std::vector<std::string> missing;
};

struct AttachmentsReleased {};

struct AgentSaid {
  AgentEvent event;
  /// Its keeper had read it by then.
  std::optional<Time> saidBy;
};

/// Something went wrong that does not end the turn.
struct AgentFault {
  Failure failure;
};

/// The agent's whole tree is gone, or it could not be started.
struct AgentExited {
  /// What a run that it leaves behind fails with.
  Failure cause;
  /// Nobody knows whether the last thing that it was sent reached it.
  bool mayLackInput = false;
};

struct AllocationChanged {
  /// What the launcher says, while it waits.
  std::optional<std::string> waiting;
};

/// An answer from the machine that does a stand-in's task, to a call that carried these answers.
struct RemoteHeard {
  RemoteProgress progress;
  std::vector<RequestId> answered;
};

struct RemoteUnreached {
  std::string problem;
  /// It will never be reached again.
  bool forGood = false;
};

struct Input
    : OneOf<CreateThread, InheritHistory, AdoptConversation, AnswerPlan, SendMessage, Interrupt, Respond,
            ResumeQueue, CancelQueued, EditQueued, ReorderQueued, StartQueued, PromoteQueued, UpdateMetadata,
            Configure, Organize, Tick, Recover, DaemonStopping, FlushText, BaseResolved, MoveToWorktree,
            StopIdleAgent, WorktreeSaved, WorktreeRemoved, ForgetWorktree, RestoreWorktree, BeginIntent,
            IntentDone, IntentFinished, Revert, UndoRevert, CancelChild, Acknowledge, AwaitJobs, SubmitOutput,
            ReceiveTransfer, TaskOpened, TaskAsked, TaskBlocked, TaskEnded, UsageBelow, DependencyEnded,
            StopTask, WorktreeMade, WorktreePopulated, WorktreeFailed, JobOutput, JobEnded, CheckpointTaken,
            RefsDropped, AgentSaid, AgentFault, AgentExited, AskSecret, ExpireSecret, ChooseLimitRecovery,
            ResumeAfterLimit, LinkPullRequests, UnlinkPullRequests, WatchPullRequest, UnwatchPullRequest,
            PullRequestsRead, SetShare, ClaimShare, GuestWrote, SettleGuestMessage, AllocationChanged,
            RemoteHeard, RemoteUnreached, MovePaths, AttachmentsReleased, RunOutside, OutsideHeard,
            ChangeInspected, SetCheck, RunCheck, PickAlternative, RequestLanding, CancelLanding, ChangePinned,
            MoveInQueue, LandingFailed, TargetMerged, PullRequestPublished, ChangeLanded, LandingCleaned,
            ConflictsFound, AddComment, RemoveComments, BeginReview, ReviewEnded, RunScript, StopScripts,
            TearDown, SharerLeft, ScriptEnded, CompanionPrepared, FollowLanding, PartlyLanded, TakeOver,
            HandBack, HoldQueued, FileThread, ShowRender> {
  using OneOf::OneOf;
};

} // namespace t3::core
