#pragma once

#include "t3/core/approval_rules.hpp"
#include "t3/core/events.hpp"
#include "t3/core/inputs.hpp"

#include <functional>

namespace t3::core {

inline constexpr std::size_t maxPromptCharacters = 120'000;
inline constexpr std::size_t maxTitleCharacters = 512;
inline constexpr std::size_t maxMessageBytes = 8U << 20U;
inline constexpr std::size_t maxQueuedRuns = 1000;
inline constexpr std::size_t maxOpenItems = 256;
inline constexpr std::size_t maxPendingMessages = 32;
/// How long an agent has to obey an interrupt before its tree gets SIGTERM.
inline constexpr Duration interruptGrace{1500};

// Effects. The first four become lines for the agent, which are stored with the events.

struct StartTurn {
  Prompt prompt;
  /// The conversation before this item must be handed over with the prompt.
  std::optional<std::int64_t> handoffBefore;
  std::vector<Attachment> attachments;
};

struct SteerTurn {
  Prompt prompt;
  std::vector<Attachment> attachments;
};

struct InterruptTurn {};

struct AnswerAgent {
  std::string key;
  Response response;
};

struct LaunchAgent {
  AgentId id;
  AgentSetup setup;
  std::optional<std::string> resumeId;
  std::optional<NativeFork> fork;
};

struct StopAgent {
  AgentId id;
};

/// Takes the plan's next step: resolves the base, makes or restores the worktree, or populates it.
struct PrepareWorktree {
  WorktreePlan plan;
};

/// An input for another thread, to be committed with this one's events.
struct Tell {
  ThreadId threadId;
  Input input;
};

struct LaunchJob {
  ShellJob job;
};

struct StopJob {};

struct LaunchScript {
  ScriptRun run;
};

/// Takes over the keeper of a setup script that has left something running.
struct AdoptScript {
  ScriptRun run;
};

struct StopScript {
  AgentId id;
};

struct TakeCheckpoint {
  CheckpointOrder order;
  std::optional<Checkpoint> parent;
};

/// Looks for what the thread's change does to its check.
struct InspectChange {
  std::string id;
};

/// Finishes or undoes one that has lost whoever began it.
struct FinishIntent {
  Intent intent;
  std::optional<WorktreePlan> worktree;
};

struct DropRefs {
  std::vector<std::string> repositories;
  std::optional<WorktreePlan> removedWorktree;
};

/// Keeps other threads from falling back to this instance for now.
struct NoteLimit {
  std::string instanceId;
  std::optional<Time> resetAt;
};

struct DropAttachments {
  std::vector<Attachment> attachments;
};

/// Drops those of a deleted thread's attachments that no other thread has.
struct ReleaseAttachments {
  std::vector<std::string> ids;
};

// The rest are stored with the events, and nothing more.

/// Hides the items from an ordinal on, or without one shows again those that this revert hid.
struct HideItems {
  std::int64_t revert = 0;
  std::optional<std::int64_t> from;
};

struct RecordWindows {
  std::string instanceId;
  std::vector<UsageWindow> windows;
};

struct RecordUsage {
  std::string instanceId;
  Usage usage;
};

struct CopyItems {
  ThreadId source;
  std::int64_t count = 0;
};

struct Effect : OneOf<StartTurn, SteerTurn, InterruptTurn, AnswerAgent, LaunchAgent, StopAgent,
                      PrepareWorktree, Tell, LaunchJob, StopJob, TakeCheckpoint, FinishIntent, DropRefs,
                      NoteLimit, DropAttachments, HideItems, RecordWindows, RecordUsage, CopyItems, MovePaths,
                      ReleaseAttachments, InspectChange, LaunchScript, AdoptScript, StopScript> {
  using OneOf::OneOf;
};

enum class Delivery { Started, Queued, Steered, Restarted };
T3_ENUM_NAMES(Delivery, "started", "queued", "steered", "restarted")

/// What a command did, for its reply.
struct Outcome {
  std::optional<RunId> runId;
  std::optional<RunStatus> status;
  std::optional<MessageId> messageId;
  std::optional<Delivery> delivery;
  std::optional<TaskId> taskId;
};
T3_FIELDS(Outcome, runId, status, messageId, delivery, taskId)

struct Decided {
  std::vector<Change> changes;
  std::vector<Effect> effects;
  Outcome outcome;
};

struct ProviderTraits {
  std::string driver;
  bool canSteer = false;
  bool proposesPlans = true;
  /// Its conversations, and copies of them, go on in the folder that they began in, wherever it is started.
  bool staysInFolder = false;
  bool confirmsPrompts = false;
};

/// The thread that t3d made a worktree for, as one that shares the worktree sees it.
struct WorktreeOwner {
  ThreadId id;
  /// The worktree is removed, or is being brought back.
  bool isAway = false;
  bool isDeleted = false;
};

/// What is deleted with a thread.
struct Belongings {
  /// The threads of its tasks.
  std::vector<ThreadId> children;
  std::vector<std::string> attachmentIds;
};

/// The world outside the thread, as far as deciding needs it.
struct Context {
  Time now;
  /// A fresh UUID.
  std::function<std::string()> newId;
  std::function<ProviderTraits(const std::string& instanceId)> provider;
  std::string projectRoot;
  /// False while no process may be started at all, as during shutdown.
  bool online = true;
  /// Whether one more agent may work.
  bool placeFree = true;
  /// A revert or a removal is changing its checkout, so nothing may start there.
  bool checkoutHeld = false;
  std::function<bool(const std::string& path)> folderExists;
  /// Whether the provider's conversation has a reply that is later than this.
  std::function<bool(Time)> wasAnsweredAfter = [](Time) { return false; };
  /// Its agent is in a call that waits for another thread, and may be about to bring it the news.
  bool blockedOnWait = false;
  std::int64_t automaticTurns = 100;
  std::size_t toolOutputBytes = 0;
  Duration agentStart{};
  Duration agentIdle{};
  std::vector<ApprovalRule> approvalRules;
  bool continuesAfterRestart = false;
  bool resumesAfterLimit = false;
  bool snoozesAtLimit = false;
  bool settlesOnMerge = false;
  /// A provider with allowance that can run this thread, other than these instances. May be empty.
  std::function<std::optional<ModelSelection>(const std::vector<std::string>& exhausted)> fallback;
  std::function<std::optional<KnownLimit>(const std::string& instanceId)> limitOf = [](const std::string&) {
    return std::nullopt;
  };

  /// For a provider that reports no cost.
  std::function<std::optional<Price>(const ModelSelection&)> priceOf = [](const ModelSelection&) {
    return std::nullopt;
  };

  // What the store knows of other threads. By default there are none.
  std::function<std::optional<WorktreeOwner>()> worktreeOwner = [] { return std::nullopt; };
  /// Whether another thread, archived or not, may go on in its worktree.
  std::function<bool()> sharesWorktree = [] { return false; };
  /// Whether one of those is neither settled nor archived.
  std::function<bool()> hasActiveSharer = [] { return false; };
  /// Whether the worktree of that companion is there, and set up.
  std::function<bool(const ThreadId&)> isReady = [](const ThreadId&) { return true; };
  std::function<Result<Belongings>()> belongings = [] { return Belongings{}; };
};

/// Applies one input to a thread. The caller commits the changes, with `state.control`, before it
/// carries out an effect or replies. A refusal leaves the state as it was.
Result<Decided> decide(ThreadState& state, Input input, const Context& context);

/// The short way for the commonest input: adds a delta to its open item, and gives that item. It
/// is stored at the next FlushText. Null if the item is not open, and `decide` is needed.
const OpenItem* appendText(ThreadState& state, const TextDelta& delta);

/// Refuses a blank or over-long prompt.
Result<> checkPrompt(std::string_view text, bool hasAttachments = false);

/// Whether its agent has subagents, or jobs that it has asked to wait for. Any other job may be a server.
bool awaitsBackground(const Thread& thread, const Control& control);

/// Whether its tasks, subagents or awaited jobs may still bring it something.
bool hasWorkOut(const Thread& thread, const Control& control);

/// The folder in which the thread's agent works.
std::string workingFolder(const Thread& thread, const Control& control, std::string_view projectRoot);

} // namespace t3::core
