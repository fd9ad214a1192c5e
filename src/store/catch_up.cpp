#include "t3/store/catch_up.hpp"

#include "rows.hpp"
#include "schema.hpp"

namespace t3::store {
namespace {

/// Puts back what the log leaves out, and gives its size. Nothing if the record is gone.
std::optional<std::size_t> fillIn(Database& db, Event& event) {
  if (auto* change = std::get_if<ItemEvent>(&event.change)) {
    Rows row = db.query("SELECT record, text FROM items WHERE thread_id = ? AND ordinal = ?", event.threadId,
                        change->item.ordinal);
    if (!row.next()) {
      return std::nullopt;
    }
    change->item = readItem(db, event.threadId, row, true);
    return row.view(0).size() + change->item.text.size();
  }
  if (auto* change = std::get_if<RunEvent>(&event.change); change != nullptr && !change->run.firstItem) {
    Rows row = db.query("SELECT record FROM runs WHERE id = ?", change->run.id);
    Run now = row.next() ? row.record<Run>(0) : Run{};
    change->run.message = now.firstItem ? std::nullopt : std::move(now.message);
    return change->run.message ? change->run.message->text.size() : 0;
  }
  return 0;
}

} // namespace

Result<LogSpan> logSpan(Reader& reader) {
  return guarded([&]() -> Result<LogSpan> {
    Rows row = reader.database().query("SELECT log_floor, sequence FROM counters");
    return row.next() ? LogSpan{row.integer(0), row.integer(1)} : LogSpan{};
  });
}

Result<EventPage> loggedEvents(Reader& reader, const EventQuery& query) {
  return guarded([&]() -> Result<EventPage> {
    Database& db = reader.database();
    Rows rows = db.query(
        fmt::format("SELECT sequence, occurred_at, thread_id, record FROM events WHERE {} sequence > ?2 "
                    "ORDER BY sequence",
                    query.threadId ? "thread_id = ?1 AND" : ""),
        query.threadId, query.after);
    EventPage page;
    for (std::size_t bytes = 0; rows.next();) {
      if (std::ssize(page.events) >= query.limit || bytes > query.maxBytes) {
        page.cut = true;
        break;
      }
      Event event{rows.integer(0), Time(Duration(rows.integer(1))), {rows.text(2)}, rows.record<Change>(3)};
      if (const auto added = fillIn(db, event)) {
        bytes += rows.view(3).size() + *added;
        page.events.push_back(std::move(event));
      }
    }
    return page;
  });
}

Result<std::vector<StreamingItem>> streamingItems(Reader& reader, const ThreadId& threadId) {
  T3_LET(open, reader.openItems(threadId));
  return guarded([&]() -> Result<std::vector<StreamingItem>> {
    std::vector<StreamingItem> streaming;
    for (TurnItem& item : open) {
      if (isStreaming(item)) {
        const Sequence sequence = reader.database().number(
            "SELECT max(sequence) FROM text_chunks WHERE thread_id = ? AND ordinal = ?", threadId,
            item.ordinal);
        streaming.push_back({std::move(item), sequence});
      }
    }
    return streaming;
  });
}

Result<std::vector<ChangedThread>> changedThreads(Reader& reader, Sequence after, std::int64_t limit) {
  return guarded([&]() -> Result<std::vector<ChangedThread>> {
    Rows rows = reader.database().query(
        "SELECT record, id, project_id, title, sequence, EXISTS (SELECT 1 FROM events WHERE thread_id = "
        "threads.id AND "
        "events.sequence > ?1 AND events.record ->> 'change' IN ('archived', 'unarchived', 'deleted')) "
        "FROM threads WHERE sequence > ?1 ORDER BY sequence LIMIT ?2",
        after, limit);
    std::vector<ChangedThread> changed;
    while (rows.next()) {
      changed.push_back({rows.integer(4), readListedThread(rows), rows.integer(5) != 0});
    }
    return changed;
  });
}

Result<std::optional<std::int64_t>> scanThreads(Reader& reader, bool archived, std::int64_t after,
                                                std::int64_t limit,
                                                const std::function<void(std::string_view)>& each) {
  return guarded([&]() -> Result<std::optional<std::int64_t>> {
    Rows rows = reader.database().query("SELECT record, id, project_id, title, number FROM threads "
                                        "WHERE place = ? AND number > ? ORDER BY number LIMIT ?",
                                        archived ? inArchive : inUse, after, limit);
    std::int64_t count = 0;
    for (; rows.next(); ++count) {
      // Parsing every record would cost many times more than sending it.
      const std::string_view record = rows.view(0);
      const bool looksWhole =
          record.starts_with(R"({"active)") && record.ends_with('}') && record.contains(R"("worktreePath":)");
      each(looksWhole ? record : encodeText(readListedThread(rows)));
      after = rows.integer(4);
    }
    return count == limit ? std::optional(after) : std::nullopt;
  });
}

} // namespace t3::store
