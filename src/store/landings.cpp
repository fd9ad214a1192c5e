#include "t3/store/landings.hpp"

#include "rows.hpp"
#include "schema.hpp"

#include "t3/base/ranges.hpp"

namespace t3::store {
namespace {

Result<std::vector<Due>> dueAtOnce(const Result<std::vector<ThreadId>>& ids) {
  T3_TRY(ids);
  return mapped(*ids, [](const ThreadId& id) { return Due{id.value}; });
}

} // namespace

Result<std::vector<Due>> landingQueues(Reader& reader, std::int64_t limit) {
  return dueAtOnce(all<ThreadId>(
      reader, "SELECT DISTINCT landing_queue FROM threads WHERE landing_queue NOT NULL LIMIT ?", limit));
}

Result<std::vector<ThreadRecord>> threadsInQueue(Reader& reader, const std::string& queue,
                                                 std::int64_t limit) {
  return all<ThreadRecord>(
      reader,
      "SELECT record, control FROM threads WHERE landing_queue = ? ORDER BY landing_ticket, number LIMIT ?",
      queue, limit);
}

Result<std::vector<Due>> dueLandings(Reader& reader, std::int64_t limit) {
  return dueAtOnce(all<ThreadId>(
      reader, "SELECT id FROM threads WHERE landing > 0 AND landing = 2 ORDER BY landing_ticket LIMIT ?",
      limit));
}

Result<std::vector<ThreadRecord>> threadsLanding(Reader& reader, const std::optional<ProjectId>& projectId,
                                                 std::int64_t limit) {
  return all<ThreadRecord>(
      reader,
      "SELECT record, control FROM threads WHERE place = ?1 AND (?2 IS NULL OR project_id = ?2) "
      "AND (landing > 0 OR (landing_ticket NOT NULL AND NOT settled AND "
      "record ->> '$.landing.stage' = 'held')) ORDER BY landing_ticket, number LIMIT ?3",
      inUse, projectId, limit);
}

Result<std::vector<ThreadRecord>> openWorktreeThreads(Reader& reader, const ProjectId& projectId) {
  return all<ThreadRecord>(reader,
                           "SELECT record, control FROM threads WHERE project_id = ? AND place = ? AND "
                           "+owns_worktree AND NOT settled ORDER BY number",
                           projectId, inUse);
}

Result<std::optional<ThreadRecord>> ownerOfBranch(Reader& reader, const ProjectId& projectId,
                                                  const std::string& branch) {
  return first<ThreadRecord>(
      reader,
      "SELECT record, control FROM threads WHERE worktree_branch = ? AND +project_id = ? AND "
      "+owns_worktree ORDER BY number DESC",
      branch, projectId);
}

Result<bool> isBaseOfOpenThread(Reader& reader, const ProjectId& projectId, const std::string& branch) {
  T3_LET(found, count(reader,
                      "SELECT 1 FROM threads WHERE project_id = ? AND place = ? AND NOT settled AND "
                      "iif(json_valid(control), control ->> '$.worktree.baseRef', NULL) = ?",
                      projectId, inUse, branch));
  return found > 0;
}

} // namespace t3::store
