#pragma once

// The reads that subscriptions, search and housekeeping need, beyond a Reader's plain ones.

#include "t3/store/reader.hpp"

namespace t3::store {

/// The event log has every event after `floor`, up to `last`.
struct LogSpan {
  core::Sequence floor = 0;
  core::Sequence last = 0;

  [[nodiscard]] bool covers(core::Sequence cursor) const { return cursor >= floor && cursor <= last; }
};

Result<LogSpan> logSpan(Reader& reader);

struct EventQuery {
  /// Empty for all. The empty id has the projects' events.
  std::optional<core::ThreadId> threadId;
  core::Sequence after = 0;
  std::int64_t limit = 0;
  std::size_t maxBytes = 0;
};

struct EventPage {
  std::vector<core::Event> events;
  bool cut = false;
};

/// The log holds no text, so an event's item, and a queued run's message, are as they are now.
/// Tool output is left out as by `ItemQuery::withoutOutput`.
Result<EventPage> loggedEvents(Reader& reader, const EventQuery& query);

struct StreamingItem {
  core::TurnItem item;
  /// Of the last text that was added.
  core::Sequence sequence = 0;
};

Result<std::vector<StreamingItem>> streamingItems(Reader& reader, const core::ThreadId& threadId);

struct ChangedThread {
  core::Sequence sequence = 0;
  core::Thread thread;
  /// It has gone into or come out of the archive since the cursor.
  bool moved = false;
};

/// Deleted ones too, in the order of their last change.
Result<std::vector<ChangedThread>> changedThreads(Reader& reader, core::Sequence after, std::int64_t limit);

/// Calls `each` with the JSON of up to `limit` threads after position `after`, and gives the last
/// position, or nothing at the end.
Result<std::optional<std::int64_t>> scanThreads(Reader& reader, bool archived, std::int64_t after,
                                                std::int64_t limit,
                                                const std::function<void(std::string_view)>& each);

} // namespace t3::store
