#include "write_transaction.hpp"

#include "automation_writes.hpp"
#include "batch_writes.hpp"
#include "schema.hpp"

#include "t3/base/callback.hpp"
#include "t3/core/landing_queue.hpp"

#include <cmath>

namespace t3::store {
namespace {

using namespace core;

constexpr std::int64_t eventsKept = 10'000;
constexpr std::int64_t notificationsKept = 10'000;
constexpr Duration receiptLife = std::chrono::days(7);

void writeRun(Database& db, const Run& run) {
  const auto position = isTerminal(run.status) ? std::nullopt : std::optional(run.queuePosition.value_or(0));
  db.run("INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET open_position = ?4, "
         "record = ?5",
         run.id, run.threadId, run.ordinal, position, encodeText(run));
}

void addUsage(Database& db, const ThreadId& threadId, Time time, const RecordUsage& more, std::int64_t runs) {
  const Usage& used = more.usage;
  db.run("INSERT INTO usage_days SELECT ?1, ?2, project_id, ?8, ?4, ?5, ?6, ?7 FROM threads WHERE id = ?3 "
         "ON CONFLICT DO UPDATE SET runs = runs + ?8, input_tokens = input_tokens + ?4, "
         "cached_input_tokens = cached_input_tokens + ?5, output_tokens = output_tokens + ?6, "
         "cost_micro_usd = coalesce(cost_micro_usd + ?7, cost_micro_usd, ?7)",
         formatTime(time).substr(0, 10), more.instanceId, threadId, used.inputTokens, used.cachedInputTokens,
         used.outputTokens, used.costUsd ? std::optional(std::llround(*used.costUsd * 1e6)) : std::nullopt,
         runs);
}

/// A run counts once it has ended, however it did, if an agent here was given it or used something in it.
void countRun(Database& db, const Run& run) {
  if (isTerminal(run.status) && (run.usage || (run.providerThreadId && run.startedAt && !run.selfStarted))) {
    addUsage(db, run.threadId, run.completedAt.value_or(Time{}), {run.modelSelection.instanceId}, 1);
  }
}

void writeItem(Database& db, const ThreadId& threadId, const TurnItem& item) {
  const bool isMessage =
      (item.is<UserMessage>() || item.is<AssistantMessage>()) && item.status != ItemStatus::Cancelled;
  const bool open = isOpen(item.status);
  // The chunks go first, so that the whole text can have their pages.
  if (!open) {
    db.run("DELETE FROM text_chunks WHERE thread_id = ? AND ordinal = ?", threadId, item.ordinal);
  }
  db.run("INSERT INTO items VALUES (NULL, ?1, ?2, ?3, ?4, NULL, ?5, ?6) ON CONFLICT (thread_id, ordinal) "
         "DO UPDATE SET is_message = ?3, is_open = ?4, record = ?5, text = ?6",
         threadId, item.ordinal, isMessage, open, encodeText(item), item.text);
  if (isMessage && !open) {
    db.run("INSERT INTO message_search (rowid, text) VALUES (?, search_words(?))",
           db.number("SELECT number FROM items WHERE thread_id = ? AND ordinal = ?", threadId, item.ordinal),
           item.text);
  }
}

void writeRecord(Database& db, const Event& event) {
  const ThreadId& threadId = event.threadId;
  std::visit(
      Overloaded{
          // A thread's row is written once per transaction.
          [](const ThreadEvent&) {},
          [&](const RunEvent& change) {
            writeRun(db, change.run);
            if (!change.amended) {
              countRun(db, change.run);
            }
          },
          [&](const ItemEvent& change) { writeItem(db, threadId, change.item); },
          [&](const TextEvent& change) {
            db.run("INSERT INTO text_chunks VALUES (?, ?, ?, ?, ?)", threadId, change.ordinal, change.offset,
                   event.sequence, change.text);
          },
          [&](const RequestEvent& change) {
            db.run("INSERT OR REPLACE INTO requests VALUES (?, ?, ?, ?)", threadId,
                   change.request.itemOrdinal, change.request.status == RequestStatus::Pending,
                   encodeText(change.request));
          },
          [&](const ProviderThreadEvent& change) {
            const ProviderThread& bound = change.providerThread;
            db.run("INSERT INTO provider_threads VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO "
                   "UPDATE SET native_id = ?5, record = ?6",
                   bound.id, threadId, bound.driver, bound.providerInstanceId,
                   bound.nativeThreadRef ? std::optional(bound.nativeThreadRef->nativeId) : std::nullopt,
                   encodeText(bound));
          },
          [&](const CheckpointEvent& change) {
            db.run("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", threadId, change.checkpoint.turn,
                   encodeText(change.checkpoint));
          },
          [&](const TaskEvent& change) {
            db.run("INSERT INTO tasks VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET record = ?4",
                   change.task.id, change.task.parentThreadId, threadId, encodeText(change.task));
          },
          [&](const ProjectEvent& change) {
            db.run("INSERT INTO projects VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2",
                   change.project.id, encodeText(change.project));
            if (change.project.deletedAt) {
              pauseSchedulesOf(db, change.project.id, event.occurredAt);
            }
          },
      },
      event.change);
}

// The log holds no text, which a replay takes from the tables.
std::string loggedRecord(const Change& change) {
  if (const auto* thread = std::get_if<ThreadEvent>(&change)) {
    return encodeText(*thread);
  }
  if (const auto* item = std::get_if<ItemEvent>(&change)) {
    return fmt::format(R"({{"item":{{"ordinal":{}}},"type":"{}"}})", item->item.ordinal, ItemEvent::type);
  }
  Json record = encode(change);
  if (std::holds_alternative<RunEvent>(change)) {
    record["run"].erase("message");
    record["run"].erase("output");
    record["run"].erase("outputSchema");
  } else if (const auto* delegated = std::get_if<TaskEvent>(&change)) {
    record["task"] = encode(outlineOf(delegated->task));
  }
  return dumpJson(record);
}

void logEvent(Database& db, const Event& event) {
  const auto* thread = std::get_if<ThreadEvent>(&event.change);
  const bool onlyForLists = thread != nullptr && thread->change == ThreadChange::Summary;
  if (!onlyForLists && !std::holds_alternative<TextEvent>(event.change)) {
    db.run("INSERT INTO events VALUES (?, ?, ?, ?)", event.sequence, event.threadId, event.occurredAt,
           loggedRecord(event.change));
  }
}

void writeThread(Database& db, Sequence sequence, const Thread& thread, const ThreadInternals& internals) {
  const auto attention = attentionOf(thread);
  const int place = thread.deletedAt ? inBin : thread.archivedAt ? inArchive : inUse;
  const auto& plan = internals.control.worktree;
  const auto& links = thread.linkedPullRequests;
  const int pullRequests = !links || place != inUse                    ? 0
                           : links->watchedCount > 0                   ? 2
                           : links->openCount > 0 && !thread.settledAt ? 1
                                                                       : 0;
  const auto& landing = internals.control.landing;
  const int landingWork = landingIsDue(thread, internals.control) ? 2
                          : landing && !hasEnded(landing->stage)  ? 1
                                                                  : 0;
  db.run("INSERT INTO threads VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?16, "
         "?17, ?18, ?14, ?15, ?22, ?23, ?19, ?20, ?21) "
         "ON CONFLICT (id) DO UPDATE SET place = ?3, active = ?4, status = ?5, title = ?6, settled = ?7, "
         "snoozed_until = ?8, idle_since = ?9, sequence = ?10, attention = ?11, worktree_path = ?12, "
         "owns_worktree = ?13, resume_at = ?17, pull_requests = ?18, control = ?14, record = ?15, "
         "landing = ?19, landing_queue = ?20, landing_ticket = ?21, worktree_branch = ?22, launched_by = ?23",
         thread.id, thread.projectId, place, internals.active, nameOf(thread.status), thread.title,
         thread.settledAt.has_value(), thread.snoozedUntil.value_or(Time{}), idleSince(thread), sequence,
         attention ? std::optional(std::to_underlying(*attention)) : std::nullopt,
         thread.worktreePath.optional(), plan && plan->stage != WorktreeStage::Planned,
         encodeText(internals.control), encodeText(thread),
         thread.remoteChild || thread.companionOf ? 2
         : isDelegated(thread) || thread.reviewOf ? 1
                                                  : 0,
         resumeTime(thread), pullRequests, landingWork, queueOf(internals.control),
         landing ? std::optional(landing->ticket) : std::nullopt,
         thread.worktreePath ? thread.branch.optional() : std::nullopt,
         thread.launchedBy.transform([](const Reach& maker) { return maker.threadId; }));
  if (thread.deletedAt) {
    pauseSchedulesOf(db, thread.id, thread.updatedAt);
  }
  if (thread.batch) {
    writeItemNews(db, thread, internals.control);
  }
  if (internals.activeRun) {
    writeRun(db, *internals.activeRun);
  }
}

// A deletion makes the index larger until its parts are merged. After a large one that is done at
// once, with work in proportion to the deleted text and not to the whole index.
void unindexMessages(Database& db, const ThreadId& id) {
  constexpr std::int64_t charactersPerPage = 2048;
  constexpr std::int64_t fewestPages = 32;
  const std::string messages = "FROM items WHERE thread_id = ? AND is_message = 1 AND NOT is_open";
  // The end of a savepoint writes out what the index holds in memory, so that the merge sees it.
  db.run("SAVEPOINT unindex");
  db.run("INSERT INTO message_search (message_search, rowid, text) SELECT 'delete', number, "
         "search_words(text) " +
             messages,
         id);
  db.run("RELEASE unindex");
  const std::int64_t pages = db.number("SELECT sum(length(text)) " + messages, id) / charactersPerPage;
  if (pages >= fewestPages) {
    db.run("INSERT INTO message_search (message_search, rank) VALUES ('merge', ?)", -pages);
  }
}

// The thread's row stays, so that its id is not used again and its worktree is still known.
void purgeThread(Database& db, const ThreadId& id) {
  unindexMessages(db, id);
  db.run("DELETE FROM title_search WHERE rowid = (SELECT number FROM threads WHERE id = ?)", id);
  for (const std::string_view table :
       {"runs", "items", "text_chunks", "requests", "provider_threads", "checkpoints"}) {
    db.run(fmt::format("DELETE FROM {} WHERE thread_id = ?", table), id);
  }
  db.run("DELETE FROM events WHERE thread_id = ? AND record ->> 'change' IS NOT 'deleted'", id);
  db.run("DELETE FROM tasks WHERE parent_thread_id = ?", id);
  db.script("PRAGMA incremental_vacuum");
}

void writeThreadRow(Database& db, const Transaction& transaction, const ThreadWrite& write) {
  const Event* latest = nullptr;
  bool titled = false;
  for (const Event& event : transaction.events) {
    if (const auto* change = std::get_if<ThreadEvent>(&event.change);
        change != nullptr && event.threadId == write.id) {
      latest = &event;
      titled = titled || change->change == ThreadChange::Created ||
               change->change == ThreadChange::MetadataUpdated;
    }
  }
  if (latest == nullptr) {
    return;
  }
  const Thread& thread = std::get<ThreadEvent>(latest->change).thread;
  writeThread(db, latest->sequence, thread, write.internals.value());
  if (titled) {
    db.run("INSERT OR REPLACE INTO title_search (rowid, title) VALUES (?, search_words(?))",
           db.number("SELECT number FROM threads WHERE id = ?", thread.id), thread.title);
  }
  const Control& control = write.internals->control;
  if (thread.deletedAt && !write.internals->activeRun && !control.agent && !control.job) {
    purgeThread(db, thread.id);
  }
}

void hideItems(Database& db, const ThreadId& id, const HideItems& change) {
  if (change.from) {
    db.run("UPDATE items SET hidden_by = ? WHERE thread_id = ? AND ordinal >= ? AND hidden_by IS NULL",
           change.revert, id, *change.from);
  } else {
    db.run("UPDATE items SET hidden_by = NULL WHERE thread_id = ? AND hidden_by = ?", id, change.revert);
  }
}

void moveCheckpoints(Database& db, const ThreadId& id, const PathMoves& moves) {
  for (Checkpoint& checkpoint :
       db.query("SELECT record FROM checkpoints WHERE thread_id = ?", id).records<Checkpoint>()) {
    movePaths(checkpoint, moves);
    db.run("UPDATE checkpoints SET record = ? WHERE thread_id = ? AND turn = ?", encodeText(checkpoint), id,
           checkpoint.turn);
  }
}

void writeAgent(Database& db, const ThreadWrite& write) {
  if (write.agentEnded) {
    db.run("DELETE FROM agents WHERE thread_id = ?", write.id);
    db.run("DELETE FROM agent_inputs WHERE thread_id = ?", write.id);
  }
  if (const auto& cursor = write.cursor) {
    db.run("INSERT OR REPLACE INTO agents VALUES (?, ?, ?, ?, ?, ?, ?)", write.id, cursor->id, cursor->driver,
           cursor->outputOffset, cursor->skippingLine, cursor->lastInput, cursor->conversation);
    db.run("DELETE FROM agent_inputs WHERE thread_id = ? AND number <= ?", write.id, cursor->inputsTaken);
  }
  for (const AgentInput& input : write.inputs) {
    db.run("INSERT INTO agent_inputs VALUES (?, ?, ?)", write.id, input.number, input.line);
  }
}

} // namespace

void writeTransaction(Database& database, const Transaction& transaction) {
  // Before the threads, so that an item that starts has its thread's first news.
  if (transaction.batch) {
    writeBatch(database, *transaction.batch);
  }
  // First, so that what the revert itself says is not hidden.
  for (const ThreadWrite& write : transaction.threads) {
    if (write.hides) {
      hideItems(database, write.id, *write.hides);
    }
  }
  for (const Event& event : transaction.events) {
    writeRecord(database, event);
    logEvent(database, event);
  }
  for (const ThreadWrite& write : transaction.threads) {
    writeThreadRow(database, transaction, write);
    writeAgent(database, write);
    if (!write.moves.empty()) {
      moveCheckpoints(database, write.id, write.moves);
    }
    if (const auto& copy = write.inherits) {
      database.run("INSERT INTO items SELECT NULL, ?1, ordinal, 2 * (is_message > 0), 0, NULL, "
                   "json_set(json_remove(record, '$.runId'), '$.inherited', json('true')), text "
                   "FROM items WHERE thread_id = ?2 AND ordinal < ?3 AND NOT is_open AND hidden_by IS NULL",
                   write.id, copy->source, copy->count);
    }
    for (const RecordUsage& used : write.usage) {
      addUsage(database, write.id, transaction.time, used, 0);
    }
    for (const RecordWindows& report : write.windows) {
      for (const UsageWindow& window : report.windows) {
        database.run("INSERT OR REPLACE INTO usage_windows VALUES (?, ?, ?, ?)", report.instanceId, window.id,
                     transaction.time, encodeText(window));
      }
    }
  }
  for (const Credential& credential : transaction.credentials.saved) {
    database.run("INSERT OR REPLACE INTO credentials VALUES (?, ?)", credential.id, encodeText(credential));
  }
  for (const std::string& id : transaction.credentials.removedIds) {
    database.run("DELETE FROM credentials WHERE id = ?", id);
  }
  for (const Notification& notification : transaction.notifications) {
    database.run("INSERT INTO notifications VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET due_at = "
                 "?3, record = ?4",
                 notification.id, notification.target, notification.dueAt, encodeText(notification));
  }
  for (const std::string& id : transaction.finishedNotifications) {
    database.run("DELETE FROM notifications WHERE id = ?", id);
  }
  if (transaction.automation) {
    writeAutomation(database, *transaction.automation, transaction.time);
  }
  if (transaction.receipt) {
    database.run("INSERT INTO receipts VALUES (?, ?, ?)", transaction.receipt->first, transaction.time,
                 encodeText(transaction.receipt->second));
  }
  if (!transaction.events.empty()) {
    database.run("UPDATE counters SET sequence = ?", transaction.events.back().sequence);
  }
}

void prune(Database& database, Time now) {
  const Sequence floor =
      database.number("SELECT sequence FROM events ORDER BY sequence DESC LIMIT 1 OFFSET ?", eventsKept);
  if (floor > 0) {
    database.run("DELETE FROM events WHERE sequence <= ?", floor);
    database.run("UPDATE counters SET log_floor = ?", floor);
  }
  database.run("DELETE FROM notifications WHERE rowid <= (SELECT rowid FROM notifications ORDER BY rowid "
               "DESC LIMIT 1 OFFSET ?)",
               notificationsKept);
  database.run("DELETE FROM receipts WHERE rowid IN (SELECT rowid FROM receipts ORDER BY rowid LIMIT 2000) "
               "AND created_at < ?",
               now - receiptLife);
  pruneAutomation(database, now);
}

} // namespace t3::store
