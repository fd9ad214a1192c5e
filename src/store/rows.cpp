#include "rows.hpp"

#include "t3/base/text.hpp"

namespace t3::store {

TurnItem readItem(Database& db, const ThreadId& threadId, const Rows& row, bool withoutOutput) {
  auto item = row.record<TurnItem>(0);
  item.text = withoutOutput && isToolCall(item) ? firstCharacters(row.view(1), 1) : row.view(1);
  if (isStreaming(item)) {
    Rows chunks = db.query("SELECT text FROM text_chunks WHERE thread_id = ? AND ordinal = ? ORDER BY start",
                           threadId, item.ordinal);
    while (chunks.next()) {
      item.text += chunks.view(0);
    }
  }
  return item;
}

Thread readListedThread(const Rows& row) {
  auto thread = decodeText<Thread>(row.view(0));
  if (thread && thread->id.value == row.view(1)) {
    return std::move(*thread);
  }
  return {.id = {row.text(1)},
          .projectId = {row.text(2)},
          .title = cleanUtf8(row.view(3)),
          .modelSelection = {.instanceId = "unknown"},
          .providerInstanceId = "unknown",
          .lineage = {.rootThreadId = {row.text(1)}},
          .status = ThreadStatus::Failed,
          .lastError = "The thread's stored record is damaged."};
}

} // namespace t3::store
