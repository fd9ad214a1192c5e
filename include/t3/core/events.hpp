#pragma once

#include "t3/core/project.hpp"
#include "t3/core/task.hpp"
#include "t3/core/thread.hpp"

namespace t3::core {

/// Summary is a change that only lists show, such as a new status.
enum class ThreadChange {
  Summary,
  Created,
  Archived,
  Unarchived,
  Deleted,
  Settled,
  Unsettled,
  Snoozed,
  Unsnoozed,
  Pinned,
  Unpinned,
  Visited,
  MarkedUnread,
  MetadataUpdated,
  RuntimeModeUpdated,
  InteractionModeUpdated,
  ModelSelectionUpdated,
  ProviderSwitched,
  /// Items were hidden, or are shown again.
  Reverted,
};
T3_ENUM_NAMES(ThreadChange, "summary-updated", "created", "archived", "unarchived", "deleted", "settled",
              "unsettled", "snoozed", "unsnoozed", "pinned", "unpinned", "visited", "marked-unread",
              "metadata-updated", "runtime-mode-updated", "interaction-mode-updated",
              "model-selection-updated", "provider-switched", "reverted")

struct ThreadEvent {
  static constexpr std::string_view type = "thread";
  ThreadChange change = ThreadChange::Summary;
  Thread thread;
};
T3_FIELDS(ThreadEvent, change, thread)

struct RunEvent {
  static constexpr std::string_view type = "run";
  bool created = false;
  Run run;
  /// It ended earlier, and a revert or its undoing has changed its status.
  bool amended = false;
};
T3_FIELDS(RunEvent, created, run, amended)

struct ItemEvent {
  static constexpr std::string_view type = "item";
  TurnItem item;
};
T3_FIELDS(ItemEvent, item)

/// More text for a streaming item, from byte `offset`.
struct TextEvent {
  static constexpr std::string_view type = "text";
  std::int64_t ordinal = 0;
  std::size_t offset = 0;
  std::string text;
};
T3_FIELDS(TextEvent, ordinal, offset, text)

struct RequestEvent {
  static constexpr std::string_view type = "request";
  Request request;
};
T3_FIELDS(RequestEvent, request)

struct ProviderThreadEvent {
  static constexpr std::string_view type = "provider-thread";
  ProviderThread providerThread;
};
T3_FIELDS(ProviderThreadEvent, providerThread)

struct CheckpointEvent {
  static constexpr std::string_view type = "checkpoint";
  Checkpoint checkpoint;
};
T3_FIELDS(CheckpointEvent, checkpoint)

/// A task has opened or ended. It is an event of the child.
struct TaskEvent {
  static constexpr std::string_view type = "task";
  DelegatedTask task;
};
T3_FIELDS(TaskEvent, task)

struct ProjectEvent {
  static constexpr std::string_view type = "project";
  Project project;
};
T3_FIELDS(ProjectEvent, project)

using Change = std::variant<ThreadEvent, RunEvent, ItemEvent, TextEvent, RequestEvent, ProviderThreadEvent,
                            CheckpointEvent, TaskEvent, ProjectEvent>;

/// Sequences rise by this much, so that a protocol can number several messages for one event.
inline constexpr Sequence sequenceStride = 8;

struct Event {
  Sequence sequence = 0;
  Time occurredAt;
  /// Empty for a project's event.
  ThreadId threadId;
  Change change;
};

} // namespace t3::core
