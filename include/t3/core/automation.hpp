#pragma once

// How a scheduled or webhook task changes.

#include "t3/core/schedule.hpp"

#include <functional>

namespace t3::core {

/// Of a body or a prompt, the log shows this much.
inline constexpr std::size_t loggedBytes = 64U << 10U;

struct NamedValue {
  std::string name;
  std::string value;
};
T3_FIELDS(NamedValue, name, value)

struct LoggedRequest {
  std::vector<NamedValue> query;
  std::vector<NamedValue> headers;
  std::optional<std::string> renderedPrompt;
};
T3_FIELDS(LoggedRequest, query, headers, renderedPrompt)

struct LoggedDelivery {
  HookDelivery summary;
  LoggedRequest detail;
  /// Raw. Only a task's latest large bodies stay whole.
  std::string body;
};

/// Marks a request as one that its task has had.
struct SeenKey {
  ScheduleId scheduleId;
  std::string key;
  /// The key is released if this firing cannot be sent.
  std::optional<std::string> firingId;
  Time expiresAt;
};

struct AutomationChanges {
  std::optional<Schedule> saved;
  std::optional<ScheduleId> removed;
  /// One of a delivery that ends unsent also marks that delivery, and releases its keys.
  std::vector<Firing> firings;
  std::optional<LoggedDelivery> delivery;
  std::vector<SeenKey> keys;
};

/// A task as it is stored. Its firings can hold megabytes of prompts, so each rule asks for what it needs.
struct ScheduleState {
  /// Empty before it is made, and once it is deleted.
  std::optional<Schedule> task;
  /// Soonest first.
  std::function<Result<std::vector<Firing>>()> pending;
  std::function<Result<std::int64_t>(Time dueBy)> pendingCount;
  std::function<Result<std::optional<Firing>>(const std::string& id)> firing;
  std::function<Result<std::optional<Firing>>(const std::string& key, Time now)> openWindow;
  std::function<Result<bool>(const std::string& key, Time now)> hasSeen;
};

/// Stores a new or edited task, and drops the pending firings that the edit has made void.
struct SaveSchedule {
  Schedule task;
};

struct RemoveSchedule {};

/// A refusal pauses the task.
struct AnswerPrecheck {
  bool approved = false;
  std::string reason;
};

/// Turns the slots that are due into firings.
struct TakeSlots {};

/// A repeat of the id does nothing.
struct FireByHand {
  std::string firingId;
};

/// Why a firing sends nothing.
struct Obstacle {
  FiringStatus status = FiringStatus::Skipped;
  std::string why;
  /// It counts towards a pause.
  bool isFault = false;
};

/// Makes a pending firing `running`, to be committed with its message, or else ends it. It does nothing if
/// the task or the firing has changed since they were read.
struct SendFiring {
  std::int64_t revision = 0;
  Firing firing;
  std::optional<Obstacle> obstacle;
  ThreadId threadId;
  RunId runId;
};

struct EndFiring {
  Firing firing;
  /// The last of the runs that it led to.
  Run run;
};

using ScheduleInput =
    std::variant<SaveSchedule, RemoveSchedule, AnswerPrecheck, TakeSlots, FireByHand, SendFiring, EndFiring>;

/// The caller commits the changes before it decides anything else about the task.
Result<AutomationChanges> decide(const ScheduleState& state, ScheduleInput input, Time now);

/// Sets when a task next runs, if it is new or an edit has changed that. `before` may be null.
Result<> retime(Schedule& task, const Schedule* before, Time now);

/// The thread that a task sends to.
struct BoundThread {
  Thread thread;
  bool paused = false;
  /// The task's latest run there.
  std::optional<Run> previous;
};

/// Set if the firing is to stay pending until its thread changes, or this time comes.
std::optional<Time> heldUntil(const Schedule& task, const Firing& firing, const BoundThread& bound, Time now);
std::optional<Obstacle> obstacleTo(const Firing& firing, const BoundThread& bound);

} // namespace t3::core
