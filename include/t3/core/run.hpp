#pragma once

#include "t3/core/agent_events.hpp"

namespace t3::core {

/// Waiting means that the turn is over, and its checkpoint not yet taken.
enum class RunStatus {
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
T3_ENUM_NAMES(RunStatus, "preparing", "queued", "starting", "running", "waiting", "completed", "interrupted",
              "failed", "cancelled", "rolled_back")

constexpr bool isTerminal(RunStatus status) {
  return status >= RunStatus::Completed;
}

Usage& operator+=(Usage& total, const Usage& more);
Usage operator-(const Usage& total, const Usage& part);

struct Message {
  MessageId id;
  std::string text;
  Origin origin;
  std::vector<Attachment> attachments;
  /// The thread whose agent sent it.
  std::optional<ThreadId> sender;
  /// t3d sent it, with no person or schedule behind it.
  bool unprompted = false;

  [[nodiscard]] bool isAutomatic() const { return sender || unprompted; }
};
T3_FIELDS(Message, id, text, origin, attachments, sender, unprompted)

enum class Verdict { Passed, Failed };
T3_ENUM_NAMES(Verdict, "passed", "failed")

/// The most telling first.
enum class EditKind { TestDeleted, TestShortened, BuildChanged };
T3_ENUM_NAMES(EditKind, "test_deleted", "test_shortened", "build_changed")

/// A part of a change that may have made its check easier to pass.
struct CheckEdit {
  std::string path;
  EditKind kind = EditKind::BuildChanged;
};
T3_FIELDS(CheckEdit, path, kind)

struct CheckEditCounts {
  std::int64_t testsDeleted = 0;
  std::int64_t testsShortened = 0;
  std::int64_t buildFilesChanged = 0;
};
T3_FIELDS(CheckEditCounts, testsDeleted, testsShortened, buildFilesChanged)

/// Such as "deletes 1 test file, touches 2 build files".
std::string describeEdits(const CheckEditCounts& counts);
CheckEditCounts countEdits(const std::vector<CheckEdit>& edits);

/// How a run's latest check went.
struct Verification {
  Verdict status = Verdict::Failed;
  std::int64_t attempts = 0;
  Nullable<std::int64_t> exitCode;
  std::string outputTail;
  std::vector<CheckEdit> edits;
};
T3_FIELDS(Verification, status, attempts, exitCode, outputTail, edits)

/// The revert that rolled a run back, and the status that undoing it restores.
struct RollBack {
  std::int64_t number = 0;
  RunStatus status = RunStatus::Completed;
};
T3_FIELDS(RollBack, number, status)

/// A proposed plan, by its item's id.
struct PlanSource {
  ThreadId threadId;
  std::string planId;
};
T3_FIELDS(PlanSource, threadId, planId)

/// One message to an agent, and the turn that answers it.
struct Run {
  RunId id;
  ThreadId threadId;
  std::int64_t ordinal = 1;
  ModelSelection modelSelection;
  /// The mode in which its message was sent. Without one it runs in the thread's.
  std::optional<InteractionMode> interactionMode;
  std::optional<ProviderThreadId> providerThreadId;
  MessageId userMessageId;
  RunStatus status = RunStatus::Queued;
  Time requestedAt;
  std::optional<Time> startedAt;
  std::optional<Time> completedAt;
  /// Orders the queue; positions need not be adjacent.
  std::optional<std::int64_t> queuePosition;
  /// Waits for a person to resume the queue.
  bool queueHeld = false;
  /// Rises when a message restarts the turn.
  std::int64_t attempt = 1;
  bool freshContext = false;
  /// No message is behind it: it is a turn that the agent began, or the end of its background work.
  bool selfStarted = false;
  /// Kept here until the agent has it, or for good if the run is cancelled in the queue.
  std::optional<Message> message;
  /// The item that shows its message. A run that has one has left the queue.
  std::optional<std::int64_t> firstItem;
  /// Known once it has ended.
  std::optional<std::int64_t> lastItem;
  /// The last item with words for the user.
  std::optional<std::int64_t> replyItem;
  bool usedTools = false;
  std::optional<std::string> executedModel;
  std::optional<Usage> usage;
  std::optional<std::string> nativeTurn;
  /// Set for every end but Completed.
  std::optional<Failure> failure;
  std::optional<Verification> verification;
  /// Its message tells of delegated tasks.
  bool isWake = false;
  /// It ended with tasks still to hear of, so a later run has the answer.
  bool awaitsTasks = false;
  // As JSON text.
  std::optional<std::string> outputSchema;
  std::optional<std::string> output;
  bool checkpointed = false;
  /// Why the checkpoint at its start or its end could not be taken.
  std::optional<std::string> checkpointError;
  std::optional<RollBack> rollBack;
  /// A restart cut it off, and its successor is to go on with it.
  bool continued = false;
  /// How many runs before it were cut off in the same work.
  std::int64_t recoveries = 0;
  /// The provider instances that it has left at their usage limits.
  std::vector<std::string> exhaustedInstances;
  /// It runs the check, and has no turn.
  std::optional<bool> onlyChecks;
  /// The plan that its message carries out.
  std::optional<PlanSource> sourcePlanRef;
};
T3_FIELDS(Run, id, threadId, ordinal, modelSelection, interactionMode, providerThreadId, userMessageId,
          status, requestedAt, startedAt, completedAt, queuePosition, queueHeld, attempt, freshContext,
          selfStarted, message, firstItem, lastItem, nativeTurn, replyItem, usedTools, executedModel, usage,
          failure, verification, isWake, awaitsTasks, outputSchema, output, checkpointed, checkpointError,
          rollBack, continued, recoveries, exhaustedInstances, onlyChecks, sourcePlanRef)

/// The id of the run that goes on with this one, after a restart or a usage limit.
RunId successorOf(const RunId& id);

} // namespace t3::core
