#include "automation_writes.hpp"

#include "t3/store/automation.hpp"

namespace t3::store {
namespace {

using namespace core;

constexpr std::int64_t firingsKept = 1000;
constexpr std::int64_t deliveriesKept = 1000;
constexpr std::int64_t largeBodiesKept = 20;
constexpr Duration orphanLife = std::chrono::days(30);

void writeFiring(Database& db, const Firing& firing) {
  db.run("INSERT INTO firings VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, NULL, ?7) ON CONFLICT (id) DO UPDATE SET "
         "status = ?3, thread_id = ?5, window_key = ?6, record = ?7",
         firing.id, firing.scheduledTaskId, nameOf(firing.status), firing.slot, firing.threadId.optional(),
         firing.windowKey, encodeText(firing));
  if (firing.kind == FiringKind::Delivery && firing.finishedAt && (!firing.runId || firing.unseen)) {
    db.run("DELETE FROM seen_keys WHERE firing_id = ?", firing.id);
    db.run("UPDATE deliveries SET record = json_set(record, '$.outcome', ?, '$.error', ?) WHERE id = ?",
           nameOf(HookOutcome::DispatchFailed), firing.detail.optional(), firing.deliveryId.optional());
  }
}

void trimHistory(Database& db, const ScheduleId& id) {
  db.run("DELETE FROM firings WHERE schedule_id = ?1 AND status NOT IN ('pending', 'running') AND number <= "
         "(SELECT number FROM firings WHERE schedule_id = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)",
         id, firingsKept);
}

void writeDelivery(Database& db, const LoggedDelivery& delivery) {
  const ScheduleId& id = delivery.summary.taskId;
  const bool isLarge = delivery.body.size() > loggedBytes;
  db.run("INSERT INTO deliveries VALUES (NULL, ?, ?, ?, ?, ?, ?, coalesce(CAST(? AS BLOB), x'')) ON CONFLICT "
         "(id) "
         "DO NOTHING",
         delivery.summary.id, id, delivery.summary.outcome <= HookOutcome::DispatchFailed, isLarge,
         encodeText(delivery.summary), encodeText(delivery.detail), delivery.body);
  if (isLarge) {
    db.run(
        "UPDATE deliveries SET is_large = 0, body = substr(body, 1, ?2) WHERE number IN (SELECT number FROM "
        "deliveries WHERE schedule_id = ?1 AND is_large ORDER BY number DESC LIMIT -1 OFFSET ?3)",
        id, loggedBytes, largeBodiesKept);
  }
  if (db.number("SELECT count(*) FROM deliveries WHERE schedule_id = ?", id) <= deliveriesKept) {
    return;
  }
  // A flood of refused requests can take only half the log from those that ran.
  const bool isFlooded = db.number("SELECT count(*) FROM deliveries WHERE schedule_id = ? AND NOT accepted",
                                   id) > deliveriesKept / 2;
  db.run(
      "DELETE FROM deliveries WHERE number = (SELECT min(number) FROM deliveries WHERE schedule_id = ? AND "
      "accepted <= ?)",
      id, !isFlooded);
}

void writeSchedule(Database& db, const Schedule& task) {
  db.run("INSERT INTO schedules VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE SET "
         "project_id = ?2, thread_id = ?3, due_at = ?4, awaits_approval = ?5, record = ?6",
         task.id, task.projectId, task.threadId, task.nextRunAt, task.awaitsApproval(), encodeText(task));
}

void skipPending(Database& db, const ScheduleId& id, const std::string& why, Time now) {
  for (Firing& firing :
       db.query("SELECT record FROM firings WHERE schedule_id = ? AND status = 'pending'", id)
           .records<Firing>()) {
    closeFiring(firing, FiringStatus::Skipped, why, now);
    writeFiring(db, firing);
  }
}

// Its history stays for a while, to show how it ended.
void removeSchedule(Database& db, const ScheduleId& id, Time now) {
  skipPending(db, id, "The task was deleted.", now);
  db.run("UPDATE firings SET forget_at = ? WHERE schedule_id = ?", now + orphanLife, id);
  db.run("DELETE FROM deliveries WHERE schedule_id = ?", id);
  db.run("DELETE FROM seen_keys WHERE schedule_id = ?", id);
  db.run("DELETE FROM schedules WHERE id = ?", id);
}

template <class Record>
std::optional<Record> deletedRecord(Rows rows) {
  return rows.next() ? std::optional(rows.record<Record>(0)) : std::nullopt;
}

void pauseIfOrphaned(Database& db, Schedule task, Time now) {
  const auto thread = deletedRecord<Thread>(
      db.query("SELECT record FROM threads WHERE id = ? AND record ->> 'deletedAt' NOT NULL", task.threadId));
  const auto project = deletedRecord<Project>(db.query(
      "SELECT record FROM projects WHERE id = ? AND record ->> 'deletedAt' NOT NULL", task.projectId));
  if (thread) {
    noteThreadDeleted(task, *thread, now);
  }
  if (project) {
    noteProjectRemoved(task, *project, now);
  }
  if (thread || project) {
    skipPending(db, task.id, project ? "The task's project was removed." : "The task's thread was deleted.",
                now);
    writeSchedule(db, task);
  }
}

void pauseAll(Database& db, std::vector<Schedule> tasks, Time now) {
  for (Schedule& task : tasks) {
    pauseIfOrphaned(db, std::move(task), now);
  }
}

} // namespace

void writeAutomation(Database& db, const AutomationChanges& changes, Time now) {
  if (changes.delivery) {
    writeDelivery(db, *changes.delivery);
  }
  for (const SeenKey& seen : changes.keys) {
    db.run("INSERT OR REPLACE INTO seen_keys VALUES (?, ?, ?, ?)", seen.scheduleId, seen.key, seen.firingId,
           seen.expiresAt);
  }
  for (const Firing& firing : changes.firings) {
    writeFiring(db, firing);
  }
  if (!changes.firings.empty()) {
    trimHistory(db, changes.firings.front().scheduledTaskId);
  }
  if (const auto& task = changes.saved) {
    writeSchedule(db, *task);
    // Its thread or project may have been deleted since it was read.
    pauseIfOrphaned(db, *task, now);
  }
  if (changes.removed) {
    removeSchedule(db, *changes.removed, now);
  }
}

void pauseSchedulesOf(Database& db, const ThreadId& id, Time now) {
  auto tasks = db.query("SELECT record FROM schedules WHERE thread_id = ?", id).records<Schedule>();
  pauseAll(db, std::move(tasks), now);
}

void pauseSchedulesOf(Database& db, const ProjectId& id, Time now) {
  auto tasks = db.query("SELECT record FROM schedules WHERE project_id = ?", id).records<Schedule>();
  pauseAll(db, std::move(tasks), now);
}

void pruneAutomation(Database& db, Time now) {
  db.run("DELETE FROM seen_keys WHERE expires_at < ?", now);
  db.run("DELETE FROM firings WHERE forget_at < ?", now);
}

} // namespace t3::store
