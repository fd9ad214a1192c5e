#include "batch_writes.hpp"

namespace t3::store {

void writeBatch(Database& db, const core::BatchChanges& changes) {
  const core::Batch& batch = changes.batch;
  db.run("INSERT INTO batches VALUES (NULL, ?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET due_at = ?3, "
         "added_at = ?4, record = ?5",
         batch.id, batch.projectId, batch.dueAt(), batch.addedAt, encodeText(batch));
  const std::int64_t owner = db.number("SELECT number FROM batches WHERE id = ?", batch.id);
  for (const core::BatchItem& item : changes.items) {
    const int stage = item.canStart() ? 1 : !item.isOpen() ? 0 : item.site ? 3 : 2;
    const auto heard = item.threadId ? std::optional(encodeText(item.progress)) : std::nullopt;
    if (const auto message = changes.messages.find(item.number); message != changes.messages.end()) {
      db.run("INSERT INTO batch_items VALUES (?1, ?2, ?3, ?4, NULL, NULL, NULL, ?5, ?6) "
             "ON CONFLICT DO UPDATE SET stage = ?4, record = ?5, message = ?6",
             owner, item.number, item.key, stage, encodeText(item), message->second);
      for (const std::string& key : item.after) {
        db.run("INSERT OR IGNORE INTO batch_dependencies VALUES (?, ?, ?)", owner, key, item.number);
      }
    } else {
      db.run("UPDATE batch_items SET stage = ?3, news = iif(thread_id IS ?4, news, NULL), thread_id = ?4, "
             "heard = ?5, record = ?6 "
             "WHERE batch = ?1 AND number = ?2",
             owner, item.number, stage, item.threadId, heard, encodeText(item));
    }
  }
}

core::ItemProgress readItemProgress(Database& db, const core::Thread& thread, const core::Control& control) {
  std::optional<core::FailureCode> failure;
  if (thread.lastError) {
    Rows run = db.query("SELECT record ->> '$.failure.code' FROM runs WHERE id = ? AND json_valid(record)",
                        thread.latestRunId.optional());
    failure = run.next() ? enumFromName<core::FailureCode>(run.view(0)) : std::nullopt;
  }
  return progressOfItem(thread, control, failure);
}

void writeItemNews(Database& db, const core::Thread& thread, const core::Control& control) {
  db.run("UPDATE batch_items SET news = ?2 WHERE thread_id = ?1 AND news IS NOT ?2", thread.id,
         encodeText(readItemProgress(db, thread, control)));
}

} // namespace t3::store
