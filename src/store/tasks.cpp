#include "t3/store/tasks.hpp"

#include "rows.hpp"

#include <algorithm>

namespace t3::store {
namespace {

Result<std::vector<DelegatedTask>> tasksWhere(Reader& reader, std::string_view column,
                                              const std::string& value, std::int64_t limit) {
  const std::string sql = fmt::format(
      "SELECT CASE WHEN t.control ->> '$.task.id' = k.id THEN t.control -> 'task' ELSE k.record END FROM "
      "tasks k JOIN threads t ON t.id = k.child_thread_id WHERE k.{} = ? ORDER BY k.rowid DESC LIMIT ?",
      column);
  T3_LET(tasks, all<DelegatedTask>(reader, sql, value, limit));
  std::ranges::reverse(tasks);
  return std::move(tasks);
}

Result<std::optional<DelegatedTask>> newestWhere(Reader& reader, std::string_view column,
                                                 const std::string& value) {
  T3_LET(tasks, tasksWhere(reader, column, value, 1));
  return tasks.empty() ? std::nullopt : std::optional(std::move(tasks.front()));
}

} // namespace

Result<std::optional<DelegatedTask>> task(Reader& reader, const TaskId& id) {
  return newestWhere(reader, "id", id.value);
}

Result<std::vector<DelegatedTask>> tasksOfParent(Reader& reader, const ThreadId& parent, std::int64_t limit) {
  return tasksWhere(reader, "parent_thread_id", parent.value, limit);
}

Result<std::optional<DelegatedTask>> latestTaskOfChild(Reader& reader, const ThreadId& child) {
  return newestWhere(reader, "child_thread_id", child.value);
}

} // namespace t3::store
