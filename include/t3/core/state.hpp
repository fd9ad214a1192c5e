#pragma once

#include "t3/core/intent.hpp"
#include "t3/core/review.hpp"
#include "t3/core/task.hpp"
#include "t3/core/thread.hpp"
#include "t3/core/workspace.hpp"

#include <deque>

namespace t3::core {

enum class AgentPhase { Starting, Ready, Interrupting, Stopping };
T3_ENUM_NAMES(AgentPhase, "starting", "ready", "interrupting", "stopping")

/// What has come of a streaming item past the limit on a stored message: its size and its end.
struct Overflow {
  std::int64_t item = 0;
  std::size_t bytes = 0;
  std::string tail;
};
T3_FIELDS(Overflow, item, bytes, tail)

/// A thread's agent process, from before its spawn until its whole tree is gone.
struct Agent {
  AgentId id;
  AgentSetup setup;
  AgentPhase phase = AgentPhase::Starting;
  /// When it has taken too long to start or to obey an interrupt, or has been idle long enough.
  std::optional<Time> deadline;
  std::optional<std::string> model;
  /// As of the last flush of its text.
  std::vector<Overflow> overflows;
  std::optional<Time> lastTurnEndedAt;
};
T3_FIELDS(Agent, id, setup, phase, deadline, model, overflows, lastTurnEndedAt)

/// A message that the conversation shows as pending. Its open item has the rest of it.
struct PendingMessage {
  std::int64_t item = 0;
  MessageId id;
  bool unprompted = false;
  /// The prompt that it last went with. Empty until it is sent, and once the agent has dropped it.
  std::string promptId;
  std::int64_t sends = 0;
  bool isSteer = false;
  bool isWake = false;
  /// For the run that a steer becomes if it is not taken.
  std::optional<InteractionMode> interactionMode;
  bool held = false;
  /// Its turn was stopped or failed, so it is history by now, and no longer an order.
  bool lapsed = false;
};
T3_FIELDS(PendingMessage, item, id, unprompted, promptId, sends, isSteer, isWake, interactionMode, held,
          lapsed)

/// What becomes of the active run once its agent is gone.
struct Interruption {
  Failure cause;
  /// Instead of ending, the run goes on with this.
  std::optional<Message> restartWith;
};
T3_FIELDS(Interruption, cause, restartWith)

/// The provider's conversation that a fork's first agent is to copy.
struct NativeFork {
  std::string instanceId;
  std::string nativeId;
  std::optional<std::string> afterTurn;
  /// Without `afterTurn` the copy is whole, which is right only while the source has had no more runs than
  /// this.
  std::int64_t sourceRunCount = 0;
};
T3_FIELDS(NativeFork, instanceId, nativeId, afterTurn, sourceRunCount)

/// How the active run ends once its checkpoint is taken.
struct Ending {
  RunStatus status = RunStatus::Completed;
  std::optional<Failure> failure;
};
T3_FIELDS(Ending, status, failure)

/// What undoing a revert puts back.
struct Reversion {
  /// Marks the runs and items that it hid.
  std::int64_t number = 0;
  std::int64_t hiddenItems = 0;
  /// Empty if it left the files alone.
  std::optional<SavedFiles> saved;
  std::optional<Checkpoint> lastCheckpoint;
  std::optional<ProviderThread> providerThread;
  std::optional<NativeFork> fork;
  bool rewound = false;
  std::optional<MessagePreview> preview;
  ThreadStatus restingStatus = ThreadStatus::Idle;
};
T3_FIELDS(Reversion, number, hiddenItems, saved, lastCheckpoint, providerThread, fork, rewound, preview,
          restingStatus)

/// A run that ended early, and what the run that goes on with it needs.
struct Unfinished {
  RunId runId;
  /// What the agent is told.
  std::string text;
  std::optional<std::string> outputSchema;
  std::int64_t recoveries = 0;
  std::optional<InteractionMode> interactionMode;
};
T3_FIELDS(Unfinished, runId, text, outputSchema, recoveries, interactionMode)

/// A provider instance's usage limit.
struct KnownLimit {
  std::string instanceId;
  Time since;
  Time until;

  bool operator==(const KnownLimit&) const = default;
};
T3_FIELDS(KnownLimit, instanceId, since, until)

/// How far one attempt of a check has come. The change is inspected before the command, and after a pass.
struct CheckProgress {
  /// The id of the inspection that is under way.
  std::string inspection;
  /// The change has nothing that still needs approval.
  bool cleared = false;
  bool protectsFiles = false;
  std::vector<CheckEdit> edits;
  /// The digests of the protected files that the pending approval shows.
  std::vector<std::string> shown;
  /// It counts once the change is cleared again.
  std::optional<Verification> pass;
  /// Set if it began beside a young async setup script. A failure then does not count.
  std::optional<std::int64_t> pauseMs;
  /// It has failed, and runs again then, or when that script has ended.
  std::optional<Time> recheckAt;
};
T3_FIELDS(CheckProgress, inspection, cleared, protectsFiles, edits, shown, pass, pauseMs, recheckAt)

/// A person has the thread's conversation open in the provider's own terminal interface, so no turn starts.
struct Takeover {
  std::string id;
  std::string instanceId;
  std::string nativeId;
  /// How many messages the provider's conversation had before.
  std::int64_t knownMessages = 0;
};
T3_FIELDS(Takeover, id, instanceId, nativeId, knownMessages)

/// The part of `Control` that is about reviewing and landing its change.
struct ChangeControl {
  std::vector<LineComment> comments;
  /// The latest one.
  std::optional<Review> review;
  std::optional<Landing> landing;
  /// The latest one, unless it was undone.
  std::optional<LandedChange> landed;
};
T3_FIELDS(ChangeControl, comments, review, landing, landed)

/// The part of `Control` that is about checkpoints and reverts.
struct FileControl : ChangeControl {
  /// Where its latest turn worked, or else where it was before it first moved.
  std::string turnFolder;
  /// That folder has been given another path since.
  bool folderMoved = false;
  /// Oldest first. No turn starts before they are taken.
  std::vector<CheckpointOrder> checkpointOrders;
  /// The one that the next is compared with, without its files.
  std::optional<Checkpoint> lastCheckpoint;
  std::optional<Ending> ending;
  /// The end of a turn has no checkpoint, so that turn lasts until the next end that has one.
  bool turnIsOpen = false;
  std::optional<Intent> intent;
  /// Those that hold refs of it.
  std::vector<std::string> repositories;
  bool droppingRefs = false;
  /// Those that were not there when its refs were dropped. A move of its project brings them back.
  std::vector<std::string> missingRepositories;

  /// Those that can be undone, the latest last.
  std::vector<Reversion> reverts;
  std::int64_t revertCount = 0;
  std::int64_t hiddenItems = 0;
  /// From a revert that version 0.2.0 left half done, and which can still be undone.
  std::optional<SavedFiles> savedForRevert;
  /// A revert has left it messages that no provider's conversation ends with.
  bool rewound = false;

  std::optional<CheckProgress> checkProgress;
  /// The digests of changed protected files that a person has accepted, the latest last.
  std::vector<std::string> approvedFiles;
};
T3_MORE_FIELDS(FileControl, ChangeControl, turnFolder, folderMoved, checkpointOrders, lastCheckpoint, ending,
               turnIsOpen, intent, repositories, droppingRefs, missingRepositories, reverts, revertCount,
               hiddenItems, savedForRevert, rewound, checkProgress, approvedFiles)

/// The part of `Control` that is about what its agent has taken and used.
struct TurnControl : FileControl {
  /// Oldest first.
  std::vector<PendingMessage> pendingMessages;
  /// The id of the prompt that began the turn, until it is settled.
  std::string openingPrompt;
  /// The texts of merges that go with each prompt until one is taken.
  std::string mergedText;
  /// The run whose subagents are still at work. What they use is added to it.
  std::optional<Run> backgroundRun;
  /// Those of the running turn, oldest first.
  std::vector<OutsideCommand> outsideCommands;
  std::optional<Takeover> takeover;
};
T3_MORE_FIELDS(TurnControl, FileControl, pendingMessages, openingPrompt, mergedText, backgroundRun,
               outsideCommands, takeover)

/// The part of `Control` that is about scripts which run beside its turns.
struct ScriptControl : TurnControl {
  /// The latest run of each, oldest first.
  std::vector<ScriptRun> scriptRuns;
  TeardownStage teardown = TeardownStage::None;
  /// Of the teardown script that is next.
  int teardownLaunches = 0;
  /// Those that are still to be made ready, one after the other, before its own setup.
  std::vector<ThreadId> awaitedCompanions;

  /// Whether one is running, or a teardown is under way.
  [[nodiscard]] bool runsScripts() const;
};
T3_MORE_FIELDS(ScriptControl, TurnControl, scriptRuns, teardown, teardownLaunches, awaitedCompanions)

/// What a thread stores besides its public records. Every effect that is owed follows from this and
/// from the open runs, so a daemon that starts can tell what to do again.
struct Control : ScriptControl {
  std::optional<WorktreePlan> worktree;
  /// Where the project lies inside its repository, and so inside the thread's worktree.
  std::string subdirectory;
  std::optional<Agent> agent;
  std::optional<Interruption> interruption;
  /// The provider's conversation lacks the history, so each prompt carries it until one is taken.
  bool needsHandoff = false;
  /// Agents launched for the active run.
  int launches = 0;
  std::optional<NativeFork> fork;
  /// What its status is when nothing runs.
  ThreadStatus restingStatus = ThreadStatus::Idle;
  /// The item with the plan that awaits approval.
  std::optional<std::int64_t> planItem;
  /// The item that shows the message which last restarted a run.
  std::int64_t restartItem = 0;

  /// Its worktree is being brought to Ready.
  bool preparing = false;
  /// Why that last failed.
  std::optional<std::string> preparationError;
  /// The setup scripts that have not ended yet, the running one first.
  std::vector<Script> setupScripts;
  std::optional<ShellJob> job;
  std::optional<Move> move;
  /// When the turn that goes on in the checkout before the move is interrupted.
  std::optional<Time> leaveBy;

  std::optional<Check> check;
  /// The active run waits for its check.
  bool checking = false;
  /// A run completed unchecked, because work that it had started was still going on.
  bool checkOwed = false;

  /// How many delegations, and how many agents in all, lie between it and a person.
  std::int64_t depth = 0;
  std::int64_t generation = 0;
  std::optional<DelegatedTask> task;
  std::vector<Child> children;
  std::vector<News> news;
  /// News is gathered until then.
  std::optional<Time> wakeAt;
  /// The provider's background jobs that count as unfinished work.
  std::vector<std::string> awaitedJobs;
  /// A job that a turn leaves behind may be about to end, so the thread waits a little before it takes that
  /// for a server.
  bool hasNewJob = false;
  std::optional<Time> jobsCountUntil;
  /// What has been counted of the running turn.
  Usage charged;
  std::optional<Budget> budget;
  /// No deadline is judged before then, unless the end of the work is heard of.
  std::optional<Time> catchUpUntil;
  /// The time without a daemon up to then has been added to its deadlines.
  std::optional<Time> refundedUntil;
  /// Since a person last sent a message.
  std::int64_t automaticTurns = 0;
  /// No agent starts a turn in it until a person has resumed it.
  bool paused = false;
  std::vector<Transfer> transfers;

  /// Begins as soon as a daemon can start an agent.
  std::optional<Unfinished> continuation;
  /// The latest run, if it ended at a usage limit that was to lift later.
  std::optional<Unfinished> limited;
  /// Resumes in a row that met the limit again, with no work done.
  std::int64_t fruitlessResumes = 0;
  /// Its next run waits for this to lift.
  std::optional<KnownLimit> limitHold;
  std::vector<PullRequestLink> pullRequests;
  /// Those that were unlinked, and so are not linked again for being on its branch.
  std::vector<PullRequestId> unlinkedPullRequests;
  /// When its last open pull request was seen to end, until it has settled for that or been sent more.
  std::optional<Time> pullRequestsEndedAt;

  /// Set for a stand-in.
  std::optional<RemoteWork> remote;
  std::optional<Share> share;

  /// The ids of attachments that are to go with it. Until it is deleted, only those that no message has any
  /// more.
  std::vector<std::string> attachmentsToRelease;

  /// Its open tasks, less those that it has cancelled.
  [[nodiscard]] std::int64_t awaitedChildren() const;
  /// When its task or its launch is next to be judged.
  [[nodiscard]] std::optional<Time> nextDeadline() const;
  /// Whether settling it, or removing its worktree, would start or stop a script.
  [[nodiscard]] bool needsTeardown() const;
};
T3_MORE_FIELDS(Control, ScriptControl, worktree, subdirectory, agent, interruption, needsHandoff, launches,
               fork, restingStatus, planItem, restartItem, preparing, preparationError, setupScripts, job,
               move, leaveBy, check, checking, checkOwed, depth, generation, task, children, news, wakeAt,
               awaitedJobs, charged, automaticTurns, paused, transfers, continuation, limited,
               fruitlessResumes, pullRequests, unlinkedPullRequests, pullRequestsEndedAt, remote, share,
               attachmentsToRelease, budget, catchUpUntil, refundedUntil, limitHold, hasNewJob,
               jobsCountUntil)

struct OpenItem {
  TurnItem item;
  /// How much of its text has gone into events.
  std::size_t flushedBytes = 0;
  /// Of what came past the limit on a stored message, the size and the end.
  std::size_t overflowBytes = 0;
  std::string overflowTail;
  /// A tool's output that has come since the last flush.
  std::string newOutput;
};

/// All that deciding needs of a thread. Its history is not here.
struct ThreadState {
  Thread thread;
  Control control;
  std::optional<ProviderThread> providerThread;
  /// Preparing, starting, running or waiting.
  std::optional<Run> activeRun;
  /// In the order in which they will start.
  std::deque<Run> queue;
  std::vector<OpenItem> openItems;
  std::vector<Request> pendingRequests;

  /// Whether there is a process to look after, or work to begin.
  [[nodiscard]] bool isActive() const;
  /// Whether its agent has a turn, or is starting for one.
  [[nodiscard]] bool isWorking() const;
  /// The queued run that only lacks a free place, if there is one.
  [[nodiscard]] const Run* nextRun() const;
  /// Whether a run, a script or background work of it may be changing files.
  [[nodiscard]] bool isBusy() const;
  /// When it next needs a Tick.
  [[nodiscard]] std::optional<Time> deadline() const;
  [[nodiscard]] const OpenItem* openItem(std::int64_t ordinal) const;
};

} // namespace t3::core
