#include "t3/store/batches.hpp"

#include "batch_writes.hpp"
#include "rows.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::store {
namespace {

/// Takes the batch's id, then the condition's parameters from ?2 on.
template <class... Args>
Result<std::vector<BatchItem>> itemsWhere(Reader& reader, std::string_view condition, const Args&... args) {
  return all<BatchItem>(
      reader,
      fmt::format(
          "SELECT record FROM batch_items WHERE batch = (SELECT number FROM batches WHERE id = ?1) AND {}",
          condition),
      args...);
}

} // namespace

Result<std::optional<Batch>> batch(Reader& reader, const BatchId& id) {
  return first<Batch>(reader, "SELECT record FROM batches WHERE id = ?", id);
}

Result<Batch> batchNamed(Reader& reader, const std::string& name, const std::optional<ProjectId>& projectId) {
  // No UTF-8 text sorts after this byte.
  T3_LET(found, name == "last"
                    ? all<Batch>(reader,
                                 "SELECT record FROM batches WHERE ?1 IS NULL OR project_id = ?1 ORDER BY "
                                 "added_at DESC, number DESC LIMIT 1",
                                 projectId)
                    : all<Batch>(reader, "SELECT record FROM batches WHERE id >= ? AND id < ? LIMIT 2", name,
                                 name + "\xFF"));
  if (found.empty() || name.empty()) {
    return fail(ErrorCode::TaskNotFound, "There is no batch \"{}\". `t3 batch list` shows them.",
                ellipsize(oneLine(name), 80));
  }
  return found.size() == 1 ? Result<Batch>(std::move(found.front()))
                           : invalid("Several batches start with \"{}\". Give more of the id.", name);
}

BatchState batchState(Reader& reader, Batch batch) {
  const BatchId id = batch.id;
  return {.batch = std::move(batch),
          .item = [&reader, id](const std::string& key) -> Result<std::optional<BatchItem>> {
            T3_LET(found, itemsWhere(reader, "key = ?2", id, key));
            return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
          },
          .dependents =
              [&reader, id](const std::string& key) {
                return all<BatchItem>(
                    reader,
                    "SELECT item.record FROM batch_dependencies AS link CROSS JOIN batch_items AS item USING "
                    "(batch, number) "
                    "WHERE link.batch = (SELECT number FROM batches WHERE id = ?) AND link.key = ?",
                    id, key);
              },
          .failed =
              [&reader, id] {
                return itemsWhere(reader,
                                  "stage = 0 AND record ->> '$.progress.state' IN ('failed', 'limited')", id);
              },
          .message = [&reader, id](const BatchItem& item) { return itemMessage(reader, id, item.number); }};
}

Result<Page<Batch>> batches(Reader& reader, const std::optional<ProjectId>& projectId,
                            std::optional<std::int64_t> cursor, std::int64_t limit) {
  return guarded([&]() -> Result<Page<Batch>> {
    Page<Batch> page;
    for (Rows rows = reader.database().query("SELECT record, number FROM batches WHERE (?1 IS NULL OR "
                                             "project_id = ?1) AND number <= ?2 ORDER BY number DESC",
                                             projectId, cursor.value_or(INT64_MAX));
         !page.nextCursor && rows.next();) {
      if (std::ssize(page.rows) < limit) {
        page.rows.push_back(rows.record<Batch>(0));
      } else {
        page.nextCursor = rows.integer(1);
      }
    }
    return page;
  });
}

Result<std::vector<Due>> dueBatches(Reader& reader, std::int64_t limit) {
  return guarded([&]() -> Result<std::vector<Due>> {
    std::vector<Due> due;
    for (Rows rows = reader.database().query(
             "SELECT id, 0 FROM batches WHERE number IN (SELECT batch FROM batch_items INDEXED BY "
             "batch_items_behind WHERE news <> heard) "
             "UNION ALL SELECT id, due_at FROM batches WHERE due_at NOT NULL ORDER BY 2 LIMIT ?",
             limit);
         rows.next();) {
      due.push_back({rows.text(0), Time(Duration(rows.integer(1)))});
    }
    return due;
  });
}

Result<std::vector<BatchItem>> batchItems(Reader& reader, const BatchId& id, std::int64_t after,
                                          std::int64_t limit) {
  return itemsWhere(reader, "number > ?2 ORDER BY number LIMIT ?3", id, after, limit);
}

Result<std::vector<BatchItem>> startableItems(Reader& reader, const BatchId& id, std::int64_t limit) {
  return all<BatchItem>(
      reader,
      "SELECT record FROM batch_items INDEXED BY batch_items_due WHERE stage > 0 AND stage = 1 AND "
      "batch = (SELECT number FROM batches WHERE id = ?) ORDER BY number LIMIT ?",
      id, limit);
}

Result<std::vector<BatchItem>> openBatchItems(Reader& reader, const BatchId& id) {
  return itemsWhere(reader, "stage > 1 ORDER BY number", id);
}

Result<std::string> itemMessage(Reader& reader, const BatchId& id, std::int64_t number) {
  return guarded([&]() -> Result<std::string> {
    Rows rows = reader.database().query("SELECT message FROM batch_items WHERE batch = (SELECT number FROM "
                                        "batches WHERE id = ?) AND number = ?",
                                        id, number);
    return rows.next() ? rows.text(0) : "";
  });
}

Result<std::vector<ItemNews>> itemNews(Reader& reader, const BatchId& id) {
  return guarded([&]() -> Result<std::vector<ItemNews>> {
    std::vector<ItemNews> news;
    for (Rows rows =
             reader.database().query("SELECT key, thread_id, news FROM batch_items INDEXED BY "
                                     "batch_items_behind WHERE news <> heard AND "
                                     "batch = (SELECT number FROM batches WHERE id = ?) ORDER BY number",
                                     id);
         rows.next();) {
      news.push_back({rows.text(0), {rows.text(1)}, rows.record<ItemProgress>(2)});
    }
    return news;
  });
}

Result<ItemProgress> itemProgress(Reader& reader, const ThreadId& id) {
  T3_LET(record, first<ThreadRecord>(reader, "SELECT record, control FROM threads WHERE id = ?", id));
  if (!record) {
    return threadNotFound(id.value);
  }
  return guarded([&]() -> Result<ItemProgress> {
    return readItemProgress(reader.database(), record->thread, record->control);
  });
}

Result<std::optional<PlacedItem>> itemOfThread(Reader& reader, const std::string& prefix) {
  return guarded([&]() -> Result<std::optional<PlacedItem>> {
    Rows rows = reader.database().query("SELECT batches.record, item.record FROM batch_items AS item CROSS "
                                        "JOIN batches ON batches.number = item.batch "
                                        "WHERE thread_id >= ? AND thread_id < ?",
                                        prefix, prefix + "\xFF");
    auto found = rows.next() ? std::optional(PlacedItem{rows.record<Batch>(0), rows.record<BatchItem>(1)})
                             : std::nullopt;
    return found && !rows.next() ? std::move(found) : std::nullopt;
  });
}

Result<std::vector<Due>> remoteItemThreads(Reader& reader, std::int64_t limit) {
  T3_LET(ids, all<ThreadId>(reader,
                            "SELECT thread_id FROM batch_items INDEXED BY batch_items_due WHERE stage > 0 "
                            "AND stage = 3 LIMIT ?",
                            limit));
  return mapped(ids, [](const ThreadId& id) { return Due{id.value}; });
}

} // namespace t3::store
