#pragma once

#include "t3/core/landing.hpp"
#include "t3/core/link.hpp"
#include "t3/core/pull_request.hpp"
#include "t3/core/run.hpp"
#include "t3/core/share.hpp"

#include <span>

namespace t3::core {

enum class ThreadStatus {
  Idle,
  Preparing,
  Queued,
  Starting,
  Running,
  Waiting,
  Completed,
  Interrupted,
  Failed,
  Cancelled,
  RolledBack
};
T3_ENUM_NAMES(ThreadStatus, "idle", "preparing", "queued", "starting", "running", "waiting", "completed",
              "interrupted", "failed", "cancelled", "rolled_back")

/// Where its work stands, counting its tasks, the turns that these lead to, and its check.
enum class WorkState {
  Queued,
  Working,
  Checking,
  NeedsYou,
  Limited,
  Failed,
  Ready,
  NoChange,
  Landing,
  Landed,
  Closed
};
T3_ENUM_NAMES(WorkState, "queued", "working", "checking", "needs_you", "limited", "failed", "ready",
              "no_change", "landing", "landed", "closed")

/// What keeps its work from going on. The first four keep a run from starting.
enum class Awaited { Place, Allowance, Checkout, Dependencies, Tasks, TaskRequest, BackgroundWork };
T3_ENUM_NAMES(Awaited, "place", "allowance", "checkout", "dependencies", "tasks", "task_request",
              "background_work")

/// Whether that is work which one of its turns began.
bool awaitsOwnWork(std::optional<Awaited> awaited);

enum class SettledOverride { Settled, Active };
T3_ENUM_NAMES(SettledOverride, "settled", "active")

enum class Relationship { Fork, Subagent };
T3_ENUM_NAMES(Relationship, "fork", "subagent")

struct Lineage {
  Nullable<ThreadId> parentThreadId;
  Nullable<Relationship> relationshipToParent;
  ThreadId rootThreadId;
  /// T3's clients keep such a fork out of their lists.
  std::optional<bool> sideChat;
};
T3_FIELDS(Lineage, parentThreadId, relationshipToParent, rootThreadId, sideChat)

struct ForkPoint {
  static constexpr std::string_view type = "run";
  ThreadId threadId;
  RunId runId;
};
T3_FIELDS(ForkPoint, threadId, runId)

struct PendingRequest {
  RequestId id;
  RequestKind kind = RequestKind::Permission;
  Time createdAt;
};
T3_FIELDS(PendingRequest, id, kind, createdAt)

enum class Role { User, Assistant };
T3_ENUM_NAMES(Role, "user", "assistant")

/// The start of a message, for lists.
struct MessagePreview {
  MessageId id;
  Role role = Role::User;
  std::string text;
  Time updatedAt;
};
T3_FIELDS(MessagePreview, id, role, text, updatedAt)

/// What a thread does about the usage limit that ended its run.
struct LimitRecovery {
  RunId runId;
  Time resetAt;
  bool autoResume = false;
  bool snooze = false;
};
T3_FIELDS(LimitRecovery, runId, resetAt, autoResume, snooze)

/// Which item of which batch a thread is.
struct BatchPlace {
  BatchId batchId;
  std::string key;
  /// It is one of several attempts at one task, and has not been picked.
  bool isAlternative = false;
};
T3_FIELDS(BatchPlace, batchId, key, isAlternative)

/// The part of `Thread` that says what it was made for.
struct ThreadPurpose {
  std::optional<std::map<std::string, std::string>> labels;
  std::optional<BatchPlace> batch;
  /// The thread whose change it reviews.
  std::optional<ThreadId> reviewOf;
  /// A webhook or an issue began it, so strangers have written its task.
  std::optional<bool> fromStranger;
  std::optional<LandingGrant> grant;
  std::optional<std::vector<Companion>> companions;
  /// It only holds a worktree for that thread. Its own companions are then that thread and the rest.
  std::optional<ThreadId> companionOf;
};
T3_FIELDS(ThreadPurpose, labels, batch, reviewOf, fromStranger, grant, companions, companionOf)

/// The part of `Thread` that sums up what is kept beside it.
struct ThreadDigests : ThreadPurpose {
  std::optional<ContextFill> contextWindow;
  std::optional<LimitRecovery> limitRecovery;
  std::optional<PullRequestDigest> linkedPullRequests;
  std::optional<ShareDigest> guestShare;
  /// Its agent's launcher waits for a cluster to give it a place.
  std::optional<bool> awaitsAllocation;
  /// Those of its latest check, if there are any.
  std::optional<CheckEditCounts> checkEdits;
  std::optional<Verdict> checkVerdict;
  /// The size of its change at its last checkpoint, if it has one.
  std::optional<DiffStat> changed;
  /// With that of its tasks and its reviews.
  std::optional<Usage> usage;
  std::optional<LandingDigest> landing;
  std::optional<Conflicts> conflicts;
  /// Since when a person has its conversation open in the provider's own terminal interface.
  std::optional<Time> attachedAt;
};
T3_MORE_FIELDS(ThreadDigests, ThreadPurpose, contextWindow, limitRecovery, linkedPullRequests, guestShare,
               awaitsAllocation, checkEdits, checkVerdict, changed, usage, landing, conflicts, attachedAt)

/// The part of `Thread` by which T3's clients group and sort their lists.
struct ThreadFiling : ThreadDigests {
  std::optional<std::vector<std::string>> tags;
  std::optional<std::string> pinOrderKey;
  std::optional<std::string> activeOrderKey;
  std::optional<Time> autoSettleDisabledAt;
};
T3_MORE_FIELDS(ThreadFiling, ThreadDigests, tags, pinOrderKey, activeOrderKey, autoSettleDisabledAt)

/// Encodes to the protocol's ThreadShell, so that lists are sent as they are stored.
struct Thread : ThreadFiling {
  ThreadId id;
  ProjectId projectId;
  std::string title;
  CreatedBy createdBy = CreatedBy::User;
  CreationSource creationSource = CreationSource::Server;
  ModelSelection modelSelection;
  RuntimeMode runtimeMode = RuntimeMode::ApprovalRequired;
  InteractionMode interactionMode = InteractionMode::Default;
  Sandbox sandbox = Sandbox::None;
  Network network = Network::Open;
  std::string providerInstanceId;
  Nullable<std::string> branch;
  Nullable<std::string> worktreePath;
  Nullable<ProviderThreadId> activeProviderThreadId;
  Lineage lineage;
  Nullable<ForkPoint> forkedFrom;
  Time createdAt;
  Time updatedAt;
  Nullable<Time> archivedAt;
  Nullable<Time> deletedAt;
  Nullable<SettledOverride> settledOverride;
  Nullable<Time> settledAt;
  std::optional<Time> snoozedUntil;
  std::optional<Time> pinnedAt;
  std::optional<Time> lastVisitedAt;
  std::optional<LinkOrigin> linkOrigin;
  std::optional<DelegatedFrom> delegatedFrom;
  std::optional<RemoteChild> remoteChild;
  /// The sandboxed thread that made it, on this machine or a linked one.
  std::optional<Reach> launchedBy;

  // The rest sums up its runs, requests and items.
  ThreadStatus status = ThreadStatus::Idle;
  WorkState state = WorkState::NoChange;
  std::optional<Awaited> waitsFor;
  Nullable<RunId> latestRunId;
  Nullable<RunId> activeRunId;
  Nullable<PendingRequest> pendingRuntimeRequest;
  Nullable<MessagePreview> latestVisibleMessage;
  Nullable<Time> latestUserMessageAt;
  bool hasActionableProposedPlan = false;
  std::int64_t runCount = 0;
  std::int64_t itemCount = 0;
  std::int64_t visibleItemCount = 0;
  std::vector<BackgroundTask> pendingBackgroundTasks;
  /// Delegated tasks that are open, or that it has yet to hear of.
  std::int64_t pendingTaskCount = 0;
  std::optional<std::string> lastError;
  std::optional<FailureClass> lastErrorClass;
  std::optional<Time> usageLimitResetAt;
  std::optional<Time> latestRunStartedAt;
  std::optional<Time> latestRunCompletedAt;
};
T3_MORE_FIELDS(Thread, ThreadFiling, id, projectId, title, createdBy, creationSource, modelSelection,
               runtimeMode, interactionMode, sandbox, network, providerInstanceId, branch, worktreePath,
               activeProviderThreadId, lineage, forkedFrom, createdAt, updatedAt, archivedAt, deletedAt,
               settledOverride, settledAt, snoozedUntil, pinnedAt, lastVisitedAt, status, latestRunId,
               activeRunId, pendingRuntimeRequest, latestVisibleMessage, latestUserMessageAt,
               hasActionableProposedPlan, runCount, itemCount, visibleItemCount, pendingBackgroundTasks,
               pendingTaskCount, lastError, lastErrorClass, usageLimitResetAt, latestRunStartedAt,
               latestRunCompletedAt, linkOrigin, delegatedFrom, remoteChild, state, waitsFor, launchedBy)

struct NativeRef {
  std::string driver;
  std::string nativeId;
  std::string strength = "strong";
};
T3_FIELDS(NativeRef, driver, nativeId, strength)

/// One conversation in a provider's own storage.
struct ProviderThread {
  ProviderThreadId id;
  std::string driver;
  std::string providerInstanceId;
  ThreadId appThreadId;
  Nullable<NativeRef> nativeThreadRef;
  std::int64_t firstRunOrdinal = 1;
  Time createdAt;
  Time updatedAt;
};
T3_FIELDS(ProviderThread, id, driver, providerInstanceId, appThreadId, nativeThreadRef, firstRunOrdinal,
          createdAt, updatedAt)

Powers powersOf(const Thread& thread);
bool isDelegated(const Thread& thread);
std::span<const Companion> companionsOf(const Thread& thread);
/// The tops of their worktrees, once the thread has its own.
std::vector<std::string> companionFolders(const Thread& thread);

/// Since when a thread that may settle by itself has been left alone.
std::optional<Time> idleSince(const Thread& thread);

/// When a thread that is set to go on after a usage limit may do so.
std::optional<Time> resumeTime(const Thread& thread);

/// Whether a message now would meet its usage limit again, or take the place of its resume.
bool awaitsAllowance(const Thread& thread, Time now);

/// Why a thread needs a person, the most pressing first.
enum class Attention { Request, Plan, Held, Failed, Limited, Review };
T3_ENUM_NAMES(Attention, "request", "plan", "held", "failed", "limited", "review")

/// A snooze is left for the reader to judge, since it ends with no event.
std::optional<Attention> attentionOf(const Thread& thread);

/// A few fixed words on its state, which give nothing of its conversation away.
std::string_view explain(const Thread& thread);

/// The id of the message that an item shows, if it is one.
std::optional<MessageId> messageIdOf(const ThreadId& threadId, const TurnItem& item);

} // namespace t3::core
