#pragma once

// A thread's change on its way to its target branch.

#include "t3/core/pull_request.hpp"
#include "t3/core/task.hpp"

namespace t3::core {

/// How often a change is sent back to its agent before it is held.
inline constexpr std::int64_t maxSendBacks = 2;

enum class LandStrategy { Squash, Rebase, Merge };
T3_ENUM_NAMES(LandStrategy, "squash", "rebase", "merge")

/// What an agent may do with no approval. In rising order of rights.
enum class LandingGrant { Land, Push };
T3_ENUM_NAMES(LandingGrant, "land", "push")

struct LandingOptions {
  /// Instead of the branch that the worktree started from.
  std::optional<std::string> into;
  LandStrategy strategy = LandStrategy::Squash;
  bool push = false;
  bool byPullRequest = false;
  /// The worktree and its branch stay.
  bool keep = false;
  /// Also if the thread's check failed, or its files were changed.
  bool force = false;
  /// Instead of the project's or the thread's.
  std::optional<Check> check;
  std::optional<std::string> message;
  /// Who must find no fault with it first.
  std::optional<ModelRequest> reviewer;
  bool needsApproval = false;
  /// It is for the thread's work once that is done, and not for one state of its files.
  bool standing = false;
  /// An agent asked for it. No agent may cancel one that a person asked for.
  bool byAgent = false;
  /// That agent's own. It comes before the thread's, or the agent could get round it through another thread.
  std::optional<Check> agentsCheck;
};
T3_FIELDS(LandingOptions, into, strategy, push, byPullRequest, keep, force, check, message, reviewer,
          needsApproval, standing, byAgent, agentsCheck)

/// The files that are to land, as they were when they were asked for. A hidden ref keeps them.
struct PinnedChange {
  /// As the thread's diff gives it.
  std::string id;
  /// A local branch.
  std::string target;
  /// What lands is the difference between these two commits.
  std::string base;
  std::string files;
  /// The worktree's HEAD.
  std::string head;
  DiffStat size;
  std::optional<Check> check;
  std::string message;
  /// It takes the thread's last landing back.
  bool isUndo = false;
  /// The thread that it builds on, which must land first.
  std::optional<ThreadId> below;
  /// It changes a t3.json, and so perhaps the check of all that lands later.
  bool editsProjectFile = false;
  /// `id`, `size` and `editsProjectFile` count theirs too.
  std::vector<PinnedChange> companions;
};
T3_FIELDS(PinnedChange, id, target, base, files, head, size, check, message, isUndo, below, editsProjectFile,
          companions)

/// One change's commits on its target: those after `before`, up to `commit`.
struct CommitSpan {
  std::string before;
  std::string commit;
  /// With these, a repository that gets no commit has the same at both ends.
  std::vector<CommitSpan> companions;
};
T3_FIELDS(CommitSpan, before, commit, companions)

/// What undoing a landing needs.
struct LandedChange {
  std::string target;
  CommitSpan commits;
  bool pushed = false;
  /// Empty if it landed unchecked.
  std::optional<Check> check;
  DiffStat size;
  std::vector<LandedChange> companions;
};
T3_FIELDS(LandedChange, target, commits, pushed, check, size, companions)

/// All but an obstacle are for the agent to fix.
enum class SetbackKind { Conflict, Check, Review, Obstacle };
T3_ENUM_NAMES(SetbackKind, "conflict", "check", "review", "obstacle")

/// Why a change has not landed.
struct Setback {
  SetbackKind kind = SetbackKind::Obstacle;
  /// One or two sentences.
  std::string reason;
  /// A check's output, or a review's findings.
  std::string output;
  /// The commit of the target that it was tried on, if it got that far.
  std::optional<std::string> tip;
  std::vector<std::string> companionTips;
};
T3_FIELDS(Setback, kind, reason, output, tip, companionTips)

/// What merging the target into a worktree has left for its agent.
struct OpenConflicts {
  std::vector<std::string> paths;
  /// A snapshot of the files just after it. A conflict may have no markers, so each must differ from that.
  std::string files;
  std::vector<OpenConflicts> companions;
};
T3_FIELDS(OpenConflicts, paths, files, companions)

/// What the queue remembers of one change. It has no record of its own.
struct QueuePlace {
  /// It was in a trial that failed, and the cause of that is not found yet.
  bool isSuspect = false;
  /// How many changes right before it have failed alone.
  std::int64_t failuresAhead = 0;
  /// Trials that were for nothing, since the target moved meanwhile.
  std::int64_t races = 0;
  /// While the target is being moved.
  std::optional<CommitSpan> commits;
};
T3_FIELDS(QueuePlace, isSuspect, failuresAhead, races, commits)

enum class LandingStage {
  /// For the thread's work to end.
  Waiting,
  Pinning,
  Approval,
  Review,
  Queued,
  Checking,
  /// It has passed, and the target is being moved.
  Moving,
  /// The target is being merged into its worktree, for its agent.
  Returning,
  /// It is being pushed to its pull request.
  Publishing,
  PullRequest,
  /// It has landed, and its worktree is being removed or brought up to date.
  Cleaning,
  // The rest are ends.
  Landed,
  Undone,
  Empty,
  Held,
  Cancelled,
};
T3_ENUM_NAMES(LandingStage, "waiting", "pinning", "approval", "review", "queued", "checking", "moving",
              "returning", "publishing", "pull_request", "cleaning", "landed", "undone", "empty", "held",
              "cancelled")

constexpr bool hasEnded(LandingStage stage) {
  return stage >= LandingStage::Landed;
}

constexpr bool isInQueue(LandingStage stage) {
  return stage >= LandingStage::Queued && stage <= LandingStage::Moving;
}

constexpr bool hasLanded(LandingStage stage) {
  return stage == LandingStage::Cleaning || stage == LandingStage::Landed;
}

struct Landing {
  LandingStage stage = LandingStage::Waiting;
  LandingOptions options;
  std::optional<PinnedChange> change;
  /// Orders the queue. Each pinning has a new one, so that late news of an earlier one is known as such.
  std::int64_t ticket = 0;
  /// One more than the times that it was sent back.
  std::int64_t attempts = 1;
  /// The thread's runs so far. Another means that the change may have moved.
  std::int64_t runCount = 0;
  bool approved = false;
  QueuePlace place;
  std::optional<Setback> setback;
  std::optional<OpenConflicts> conflicts;
  /// Why it has ended as it did, or what is to be known of that.
  std::string reason;
  /// The one on the target, once it has landed. Before that, the one that its pull request was last given.
  std::optional<std::string> commit;
  std::optional<PullRequestId> pullRequest;
  /// The thread has work that this does not cover, so it is not settled.
  bool leftWork = false;
  /// What is on the targets of some of its repositories, while another's could not be moved.
  std::optional<CommitSpan> moved;

  /// No turn starts meanwhile, and it cannot be cancelled.
  [[nodiscard]] bool isCommitted() const {
    return stage == LandingStage::Moving || stage == LandingStage::Cleaning;
  }
  [[nodiscard]] bool holdsWorktree() const { return isCommitted() || stage == LandingStage::Returning; }
};
T3_FIELDS(Landing, stage, options, change, ticket, attempts, runCount, approved, place, setback, conflicts,
          reason, commit, pullRequest, leftWork, moved)

/// What lists show of a landing.
struct LandingDigest {
  LandingStage stage = LandingStage::Waiting;
  Time since;
  std::optional<std::string> target;
  std::optional<std::string> commit;
  std::int64_t attempts = 1;
};
T3_FIELDS(LandingDigest, stage, since, target, commit, attempts)

/// What a thread's change would conflict with, if it were to land now.
struct Conflicts {
  bool withTarget = false;
  std::vector<ThreadId> threadIds;

  bool operator==(const Conflicts&) const = default;
};
T3_FIELDS(Conflicts, withTarget, threadIds)

// Inputs. One with a ticket is refused if the landing has moved on since.

struct RequestLanding {
  LandingOptions options;
  /// Without one it waits for the thread's work to end.
  std::optional<PinnedChange> change;
  /// Among those that are asked for together.
  std::int64_t position = 0;
  /// It is held at once, for this reason.
  std::optional<std::string> obstacle;
};

struct CancelLanding {};

struct ChangePinned {
  std::int64_t ticket = 0;
  PinnedChange change;
};

struct MoveInQueue {
  std::int64_t ticket = 0;
  LandingStage stage = LandingStage::Queued;
  QueuePlace place;
};

struct LandingFailed {
  std::int64_t ticket = 0;
  Setback setback;
};

/// The worktree has its target merged in.
struct TargetMerged {
  std::int64_t ticket = 0;
  OpenConflicts conflicts;
};

struct PullRequestPublished {
  std::int64_t ticket = 0;
  PullRequestId id;
  std::string commit;
};

struct ChangeLanded {
  std::int64_t ticket = 0;
  /// Empty if the target had it all already.
  std::optional<CommitSpan> commits;
  std::string note;
};

struct PartlyLanded {
  std::int64_t ticket = 0;
  CommitSpan commits;
};

/// To a companion: its change is against this branch from now on.
struct FollowLanding {
  std::string target;
  bool retired = false;
};

struct LandingCleaned {
  std::int64_t ticket = 0;
  /// The worktree and its branch are gone.
  bool retired = false;
  bool leftWork = false;
  std::string note;
};

struct ConflictsFound {
  Conflicts conflicts;
};

} // namespace t3::core
