#pragma once

// Scheduled and webhook tasks, and the record of what each has done.

#include "t3/core/task.hpp"
#include "t3/core/thread.hpp"
#include "t3/core/trigger.hpp"
#include "t3/core/workspace.hpp"

namespace t3::core {

enum class ThreadMode { NewThread, Continue, FreshSession };
T3_ENUM_NAMES(ThreadMode, "new_thread", "continue", "fresh_session")

/// Succeeded means that its message was accepted, and that its run has not failed since.
enum class LastRun { Never, Running, Succeeded, Failed };
T3_ENUM_NAMES(LastRun, "never", "running", "succeeded", "failed")

struct Precheck {
  std::string command;
  /// Until a person allows it, the task's runs are skipped.
  bool approved = false;
};
T3_FIELDS(Precheck, command, approved)

/// For each thread that a task launches.
struct LaunchCaps {
  std::optional<std::int64_t> deadlineMs;
  std::optional<std::int64_t> maxTokens;
  std::optional<double> maxCostUsd;
};
T3_FIELDS(LaunchCaps, deadlineMs, maxTokens, maxCostUsd)

struct Schedule {
  ScheduleId id;
  std::string title;
  std::string prompt;
  bool enabled = true;
  Trigger trigger;
  ProjectId projectId;
  std::optional<ThreadId> threadId;
  ThreadMode threadMode = ThreadMode::NewThread;
  std::optional<Precheck> precheck;

  // For the threads that it launches.
  WorkspaceStrategy workspaceStrategy;
  ModelSelection modelSelection;
  RuntimeMode runtimeMode = RuntimeMode::ApprovalRequired;
  InteractionMode interactionMode = InteractionMode::Default;
  Sandbox sandbox = Sandbox::None;
  Network network = Network::Open;
  std::optional<Check> check;
  LaunchCaps caps;
  /// No agent with limits has had a hand in it.
  bool trusted = true;

  Origin origin;
  std::optional<ThreadId> creatorThreadId;
  Time createdAt;
  Time updatedAt;
  /// Rises with each edit.
  std::int64_t revision = 0;

  /// The last part of a webhook task's URL.
  std::string token;
  /// The name of the file with its signing secret.
  std::optional<std::string> secretFile;

  std::optional<Time> nextRunAt;
  std::optional<Time> lastRunAt;
  std::optional<RunId> lastRunId;
  LastRun lastRunStatus = LastRun::Never;
  std::optional<std::string> lastRunError;
  std::int64_t runCount = 0;
  /// How its latest runs failed, and how many in a row.
  std::string repeatedFailure;
  std::int64_t failuresInARow = 0;
  /// Set if t3d paused it.
  std::optional<std::string> pausedReason;

  [[nodiscard]] const Webhook* webhook() const { return std::get_if<Webhook>(&trigger); }
  [[nodiscard]] Powers powers() const { return {runtimeMode, interactionMode, sandbox, network}; }
  [[nodiscard]] bool awaitsApproval() const { return enabled && precheck && !precheck->approved; }
};
T3_FIELDS(Schedule, id, title, prompt, enabled, trigger, projectId, threadId, threadMode, precheck,
          workspaceStrategy, modelSelection, runtimeMode, interactionMode, sandbox, network, check, caps,
          trusted, origin, creatorThreadId, createdAt, updatedAt, revision, token, secretFile, nextRunAt,
          lastRunAt, lastRunId, lastRunStatus, lastRunError, runCount, repeatedFailure, failuresInARow,
          pausedReason)

enum class FiringKind { Slot, Manual, Delivery };
T3_ENUM_NAMES(FiringKind, "slot", "manual", "delivery")

enum class FiringStatus { Pending, Running, Completed, Failed, Interrupted, Skipped, Missed };
T3_ENUM_NAMES(FiringStatus, "pending", "running", "completed", "failed", "interrupted", "skipped", "missed")

/// One slot of a task, one run by hand or one accepted delivery, and what came of it.
struct Firing {
  /// For a delivery, that delivery's id.
  std::string id;
  ScheduleId scheduledTaskId;
  FiringKind kind = FiringKind::Slot;
  /// When it is due: for a coalescing window, when that closes.
  Time slot;
  FiringStatus status = FiringStatus::Pending;
  Nullable<std::string> detail;
  Nullable<ThreadId> threadId;
  Nullable<RunId> runId;
  /// The delivery whose request it uses.
  Nullable<std::string> deliveryId;
  Nullable<Time> startedAt;
  Nullable<Time> finishedAt;
  // Only while a delivery is pending.
  std::optional<std::string> prompt;
  std::optional<std::string> windowKey;
  /// Its run ended before any agent had the prompt.
  std::optional<bool> unseen;
};
T3_FIELDS(Firing, id, scheduledTaskId, kind, slot, status, detail, threadId, runId, deliveryId, startedAt,
          finishedAt, prompt, windowKey, unseen)

enum class HookOutcome {
  Accepted,
  DispatchFailed,
  Duplicate,
  Coalesced,
  RejectedSignature,
  Disabled,
  RateLimited,
  Expired,
  Filtered
};
T3_ENUM_NAMES(HookOutcome, "accepted", "dispatch_failed", "duplicate", "coalesced", "rejected_signature",
              "disabled", "rate_limited", "expired", "filtered")

/// An entry of a webhook task's log.
struct HookDelivery {
  std::string id;
  ScheduleId taskId;
  Time receivedAt;
  std::string method;
  Nullable<std::string> contentType;
  std::int64_t bodyBytes = 0;
  HookOutcome outcome = HookOutcome::Accepted;
  bool signatureVerified = false;
  /// It passed whatever signature check its task had, so it may be delivered again.
  bool authentic = false;
  std::vector<std::string> missingFields;
  Nullable<std::string> error;
  std::optional<std::string> redeliveryOf;
};
T3_FIELDS(HookDelivery, id, taskId, receivedAt, method, contentType, bodyBytes, outcome, signatureVerified,
          authentic, missingFields, error, redeliveryOf)

/// Sets when the task next runs, counting from now.
void reschedule(Schedule& task, Time now);

/// Moves a task that is due past `now`. Gives its slots, of which only the last may be pending.
std::vector<Firing> takeDueSlots(Schedule& task, Time now);

/// Ends a firing without a word to its task.
void closeFiring(Firing& firing, FiringStatus status, std::optional<std::string> detail, Time now);

/// `run` is the last of those that the firing led to.
void noteEnded(Firing& firing, const Run& run, Time now);
/// Pauses a task that keeps failing in one way. True if the task is used up, and is to be deleted.
bool noteOutcome(Schedule& task, const Firing& firing, const Run& run);

/// Pauses a timed task whose runs keep failing in the same way.
void countFailure(Schedule& task, const Failure& failure);

/// Pauses a task, and unbinds it. Once resumed, it makes a new thread in the same kind of place.
void noteThreadDeleted(Schedule& task, const Thread& thread, Time now);
/// Pauses a task.
void noteProjectRemoved(Schedule& task, const Project& project, Time now);

} // namespace t3::core
