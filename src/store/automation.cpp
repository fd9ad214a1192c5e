#include "t3/store/automation.hpp"

#include "rows.hpp"

#include "t3/base/text.hpp"

namespace t3::store {

template <>
Due rowAs(const Rows& row) {
  return {row.text(0), Time(Duration(row.integer(1)))};
}

namespace {

/// The query gives a record and its number. A damaged record does not hide the others.
template <class T, class... Args>
Result<Page<T>> page(Reader& reader, std::int64_t limit, std::string_view sql, const Args&... args) {
  return guarded([&]() -> Result<Page<T>> {
    Page<T> found;
    std::int64_t last = 0;
    for (Rows rows = reader.database().query(sql, args...); rows.next(); last = rows.integer(1)) {
      if (std::ssize(found.rows) == limit) {
        found.nextCursor = last;
        break;
      }
      if (auto record = decodeText<T>(rows.view(0))) {
        found.rows.push_back(std::move(*record));
      }
    }
    return found;
  });
}

Result<std::int64_t> pendingFiringCount(Reader& reader, const ScheduleId& id, Time dueBy) {
  return count(reader,
               "SELECT count(*) FROM firings INDEXED BY firings_pending WHERE schedule_id = ? AND status = "
               "'pending' AND slot <= ?",
               id, dueBy);
}

Result<std::optional<Firing>> openWindow(Reader& reader, const ScheduleId& id, const std::string& key,
                                         Time now) {
  return first<Firing>(reader,
                       "SELECT record FROM firings WHERE schedule_id = ? AND status = 'pending' AND slot > ? "
                       "AND window_key = ?",
                       id, now, key);
}

Result<bool> hasSeen(Reader& reader, const ScheduleId& id, const std::string& key, Time now) {
  T3_LET(found, count(reader, "SELECT 1 FROM seen_keys WHERE schedule_id = ? AND key = ? AND expires_at > ?",
                      id, key, now));
  return found != 0;
}

} // namespace

Result<std::optional<Schedule>> schedule(Reader& reader, const ScheduleId& id) {
  return first<Schedule>(reader, "SELECT record FROM schedules WHERE id = ?", id);
}

Result<ScheduleState> scheduleState(Reader& reader, const ScheduleId& id) {
  T3_LET(task, schedule(reader, id));
  return ScheduleState{
      .task = std::move(task),
      .pending = [&reader, id] { return pendingFirings(reader, id); },
      .pendingCount = [&reader, id](Time dueBy) { return pendingFiringCount(reader, id, dueBy); },
      .firing = [&reader](const std::string& firingId) { return firing(reader, firingId); },
      .openWindow = [&reader, id](const std::string& key,
                                  Time now) { return openWindow(reader, id, key, now); },
      .hasSeen = [&reader, id](const std::string& key, Time now) { return hasSeen(reader, id, key, now); }};
}

Result<Schedule> scheduleByPrefix(Reader& reader, const std::string& prefix) {
  T3_LET(found,
         all<Schedule>(reader, "SELECT record FROM schedules WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2",
                       prefix));
  if (found.empty()) {
    return fail(ErrorCode::TaskNotFound, "There is no scheduled task \"{}\". `t3 schedule list` shows them.",
                ellipsize(prefix, 80));
  }
  if (found.size() > 1) {
    return invalid("Several scheduled tasks start with \"{}\". Give more of the id.", prefix);
  }
  return std::move(found.front());
}

Result<Page<Schedule>> schedules(Reader& reader, const std::optional<ProjectId>& projectId,
                                 std::int64_t cursor, std::int64_t limit) {
  return projectId
             ? page<Schedule>(
                   reader, limit,
                   "SELECT record, number FROM schedules WHERE project_id = ? AND number > ? ORDER BY number",
                   *projectId, cursor)
             : page<Schedule>(reader, limit,
                              "SELECT record, number FROM schedules WHERE number > ? ORDER BY number",
                              cursor);
}

Result<std::int64_t> scheduleCount(Reader& reader) {
  return count(reader, "SELECT count(*) FROM schedules");
}

Result<std::vector<Schedule>> schedulesAwaitingApproval(Reader& reader) {
  return all<Schedule>(reader,
                       "SELECT record FROM schedules WHERE awaits_approval ORDER BY number LIMIT 200");
}

Result<std::vector<Due>> dueSchedules(Reader& reader, std::int64_t limit) {
  return all<Due>(
      reader,
      "SELECT * FROM (SELECT id, due_at FROM schedules WHERE due_at IS NOT NULL ORDER BY due_at LIMIT "
      "?1) UNION ALL "
      "SELECT schedule_id, min(slot) FROM firings INDEXED BY firings_pending WHERE status = 'pending' "
      "GROUP BY schedule_id "
      "ORDER BY 2 LIMIT ?1",
      limit);
}

Result<std::vector<Due>> dueResumes(Reader& reader, std::int64_t limit) {
  return all<Due>(reader,
                  "SELECT id, resume_at FROM threads WHERE resume_at IS NOT NULL ORDER BY resume_at LIMIT ?",
                  limit);
}

Result<std::vector<Due>> dueToSettle(Reader& reader, Duration after, std::int64_t limit) {
  return all<Due>(
      reader,
      "SELECT id, idle_since + ? FROM threads WHERE idle_since IS NOT NULL ORDER BY idle_since LIMIT ?",
      after.count(), limit);
}

Result<std::optional<Firing>> firing(Reader& reader, const std::string& id) {
  return first<Firing>(reader, "SELECT record FROM firings WHERE id = ?", id);
}

Result<std::optional<Firing>> firingOfDelivery(Reader& reader, const std::string& deliveryId) {
  return first<Firing>(reader,
                       "SELECT record FROM firings WHERE json_valid(record) AND record ->> 'deliveryId' = ?",
                       deliveryId);
}

Result<std::vector<Firing>> pendingFirings(Reader& reader, const ScheduleId& id, std::int64_t limit) {
  return all<Firing>(
      reader,
      "SELECT record FROM firings WHERE schedule_id = ? AND status = 'pending' ORDER BY slot, number LIMIT ?",
      id, limit);
}

Result<std::vector<ThreadId>> threadsWithPullRequests(Reader& reader, bool unwatchedToo) {
  return all<ThreadId>(reader, "SELECT id FROM threads WHERE pull_requests > 0 AND pull_requests >= ?",
                       unwatchedToo ? 1 : 2);
}

Result<std::vector<ThreadId>> threadsWithRunningFirings(Reader& reader) {
  return all<ThreadId>(reader, "SELECT thread_id FROM firings WHERE status = 'running' GROUP BY thread_id");
}

Result<std::vector<Firing>> runningFirings(Reader& reader, const ThreadId& id, std::int64_t limit) {
  return all<Firing>(
      reader, "SELECT record FROM firings WHERE thread_id = ? AND status = 'running' ORDER BY number LIMIT ?",
      id, limit);
}

Result<Page<Firing>> history(Reader& reader, const std::optional<ScheduleId>& id,
                             std::optional<std::int64_t> cursor, std::int64_t limit) {
  const std::int64_t before = cursor.value_or(INT64_MAX);
  return id ? page<Firing>(reader, limit,
                           "SELECT record, number FROM firings WHERE schedule_id = ? AND number < ? ORDER BY "
                           "number DESC",
                           *id, before)
            : page<Firing>(reader, limit,
                           "SELECT record, number FROM firings WHERE number < ? ORDER BY number DESC",
                           before);
}

Result<Page<HookDelivery>> deliveries(Reader& reader, const ScheduleId& id,
                                      std::optional<std::int64_t> cursor, std::int64_t limit) {
  return page<HookDelivery>(
      reader, limit,
      "SELECT record, number FROM deliveries WHERE schedule_id = ? AND number < ? ORDER BY number DESC", id,
      cursor.value_or(INT64_MAX));
}

Result<LoggedDelivery> deliveryByPrefix(Reader& reader, const std::string& prefix) {
  const std::string start = prefix.starts_with("delivery:") ? prefix : "delivery:" + prefix;
  return guarded([&]() -> Result<LoggedDelivery> {
    Rows rows = reader.database().query(
        "SELECT record, detail, body FROM deliveries WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 2",
        start);
    if (!rows.next()) {
      return fail(ErrorCode::TaskNotFound,
                  "The log has no delivery \"{}\". `t3 hook deliveries` shows a task's.",
                  ellipsize(prefix, 80));
    }
    LoggedDelivery found{rows.record<HookDelivery>(0), rows.record<LoggedRequest>(1), rows.text(2)};
    if (found.summary.id != start && rows.next()) {
      return invalid("Several deliveries start with \"{}\". Give more of the id.", prefix);
    }
    return found;
  });
}

Result<std::optional<Request>> secretRequest(Reader& reader, const ThreadId& threadId, const RequestId& id) {
  return first<Request>(reader,
                        "SELECT record FROM (SELECT record FROM requests WHERE thread_id = ? ORDER BY "
                        "item_ordinal DESC LIMIT 1000) "
                        "WHERE record ->> 'id' = ? LIMIT 1",
                        threadId, id);
}

} // namespace t3::store
