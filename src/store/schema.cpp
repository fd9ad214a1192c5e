#include "schema.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace t3::store {
namespace {

/// "t3d!"
constexpr std::uint32_t applicationId = 0x74336421;

// A `record` column is the JSON of a core record. The other columns repeat what is searched for.
// `items.is_message` is 2 for a message that a fork inherited, which is searched only in its source.
// `items.hidden_by` is the number of the revert that hid it.
// `threads.delegated` is 1 for a task's thread or a reviewer, and 2 for a stand-in or a companion, which
// lists leave out.
// `threads.pull_requests` is 2 with a watch, or else 1 with an open link while it is not settled.
// `threads.landing` is 2 while its landing has a step to take outside the queue, or else 1 until that has
// ended. `batch_items.stage` is 1 if it can start, 2 while its thread is open, 3 if that is on another
// machine, and else 0. `batch_items.news` is its progress as its thread has it, and `heard` as the batch has
// it. The two search tables index what `search_words` gives, and `message_search` keeps no text. Migration n
// takes the schema from version n to n + 1; a released one is never edited.
constexpr std::array migrations{R"sql(
CREATE TABLE counters (sequence INTEGER NOT NULL, log_floor INTEGER NOT NULL);
INSERT INTO counters VALUES (0, 0);

CREATE TABLE projects (id TEXT NOT NULL UNIQUE, record TEXT NOT NULL);

CREATE TABLE threads (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  project_id TEXT NOT NULL,
  place INTEGER NOT NULL,
  active INTEGER NOT NULL,
  status TEXT NOT NULL,
  title TEXT NOT NULL,
  settled INTEGER NOT NULL,
  snoozed_until INTEGER NOT NULL,
  idle_since INTEGER,
  sequence INTEGER NOT NULL,
  attention INTEGER,
  worktree_path TEXT,
  owns_worktree INTEGER NOT NULL,
  delegated INTEGER NOT NULL,
  resume_at INTEGER,
  pull_requests INTEGER NOT NULL,
  control TEXT NOT NULL,
  record TEXT NOT NULL);
CREATE INDEX threads_of_project ON threads (project_id, place);
CREATE INDEX threads_standing_in ON threads (project_id, place) WHERE delegated = 2;
CREATE INDEX threads_in_place ON threads (place);
CREATE INDEX threads_changed ON threads (sequence);
CREATE INDEX threads_active ON threads (active) WHERE active;
CREATE INDEX threads_needing ON threads (attention, sequence DESC) WHERE attention IS NOT NULL;
CREATE INDEX threads_idle ON threads (idle_since) WHERE idle_since IS NOT NULL;
CREATE INDEX threads_in_worktree ON threads (worktree_path) WHERE worktree_path IS NOT NULL;
CREATE INDEX threads_owning ON threads (number) WHERE owns_worktree;
CREATE INDEX threads_resuming ON threads (resume_at) WHERE resume_at IS NOT NULL;
CREATE INDEX threads_with_pull_requests ON threads (pull_requests) WHERE pull_requests > 0;

CREATE TABLE checkpoints (
  thread_id TEXT NOT NULL,
  turn INTEGER NOT NULL,
  record TEXT NOT NULL,
  UNIQUE (thread_id, turn));

CREATE TABLE tasks (
  id TEXT NOT NULL UNIQUE,
  parent_thread_id TEXT NOT NULL,
  child_thread_id TEXT NOT NULL,
  record TEXT NOT NULL);
CREATE INDEX tasks_of_parent ON tasks (parent_thread_id);
CREATE INDEX tasks_of_child ON tasks (child_thread_id);

CREATE TABLE runs (
  id TEXT NOT NULL UNIQUE,
  thread_id TEXT NOT NULL,
  ordinal INTEGER NOT NULL,
  open_position INTEGER,
  record TEXT NOT NULL);
CREATE INDEX runs_of_thread ON runs (thread_id, ordinal);
CREATE INDEX runs_open ON runs (thread_id, open_position) WHERE open_position IS NOT NULL;

CREATE TABLE items (
  number INTEGER PRIMARY KEY,
  thread_id TEXT NOT NULL,
  ordinal INTEGER NOT NULL,
  is_message INTEGER NOT NULL,
  is_open INTEGER NOT NULL,
  hidden_by INTEGER,
  record TEXT NOT NULL,
  text TEXT NOT NULL,
  UNIQUE (thread_id, ordinal));
CREATE INDEX items_open ON items (thread_id, ordinal) WHERE is_open;

CREATE TABLE text_chunks (
  thread_id TEXT NOT NULL,
  ordinal INTEGER NOT NULL,
  start INTEGER NOT NULL,
  sequence INTEGER NOT NULL,
  text TEXT NOT NULL,
  UNIQUE (thread_id, ordinal, start));

CREATE TABLE requests (
  thread_id TEXT NOT NULL,
  item_ordinal INTEGER NOT NULL,
  is_pending INTEGER NOT NULL,
  record TEXT NOT NULL,
  UNIQUE (thread_id, item_ordinal));

CREATE TABLE provider_threads (
  id TEXT NOT NULL UNIQUE,
  thread_id TEXT NOT NULL,
  driver TEXT NOT NULL,
  instance_id TEXT NOT NULL,
  native_id TEXT,
  record TEXT NOT NULL);
CREATE INDEX provider_threads_native ON provider_threads (native_id);
CREATE INDEX provider_threads_of_thread ON provider_threads (thread_id);

CREATE VIEW orchestration_v2_projection_provider_threads AS
  SELECT id AS provider_thread_id, thread_id, driver AS provider, driver,
         instance_id AS provider_instance_id, record AS payload_json
  FROM provider_threads;

CREATE TABLE agents (
  thread_id TEXT NOT NULL PRIMARY KEY,
  id TEXT NOT NULL,
  driver TEXT NOT NULL,
  output_offset INTEGER NOT NULL,
  skipping_line INTEGER NOT NULL,
  last_input INTEGER NOT NULL,
  conversation TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE agent_inputs (
  thread_id TEXT NOT NULL,
  number INTEGER NOT NULL,
  line TEXT NOT NULL,
  UNIQUE (thread_id, number));

CREATE TABLE events (
  sequence INTEGER PRIMARY KEY,
  thread_id TEXT NOT NULL,
  occurred_at INTEGER NOT NULL,
  record TEXT NOT NULL);
CREATE INDEX events_of_thread ON events (thread_id);

CREATE TABLE receipts (key TEXT NOT NULL UNIQUE, created_at INTEGER NOT NULL, record TEXT NOT NULL);

CREATE TABLE usage_windows (
  instance_id TEXT NOT NULL,
  id TEXT NOT NULL,
  reported_at INTEGER NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (instance_id, id)) WITHOUT ROWID;

CREATE TABLE usage_days (
  day TEXT NOT NULL,
  instance_id TEXT NOT NULL,
  project_id TEXT NOT NULL,
  runs INTEGER NOT NULL,
  input_tokens INTEGER NOT NULL,
  cached_input_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  cost_micro_usd INTEGER,
  PRIMARY KEY (day, instance_id, project_id)) WITHOUT ROWID;

CREATE TABLE credentials (id TEXT NOT NULL PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE notifications (
  id TEXT NOT NULL UNIQUE,
  target TEXT NOT NULL,
  due_at INTEGER NOT NULL,
  record TEXT NOT NULL);
CREATE INDEX notifications_due ON notifications (target, due_at);

CREATE TABLE schedules (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  project_id TEXT NOT NULL,
  thread_id TEXT,
  due_at INTEGER,
  awaits_approval INTEGER NOT NULL,
  record TEXT NOT NULL);
CREATE INDEX schedules_of_project ON schedules (project_id);
CREATE INDEX schedules_of_thread ON schedules (thread_id) WHERE thread_id IS NOT NULL;
CREATE INDEX schedules_due ON schedules (due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX schedules_awaiting ON schedules (number) WHERE awaits_approval;

CREATE TABLE firings (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  schedule_id TEXT NOT NULL,
  status TEXT NOT NULL,
  slot INTEGER NOT NULL,
  thread_id TEXT,
  window_key TEXT,
  forget_at INTEGER,
  record TEXT NOT NULL);
CREATE INDEX firings_of_schedule ON firings (schedule_id);
CREATE INDEX firings_pending ON firings (schedule_id, slot) WHERE status = 'pending';
CREATE INDEX firings_running ON firings (thread_id) WHERE status = 'running';
CREATE INDEX firings_orphaned ON firings (forget_at) WHERE forget_at IS NOT NULL;

CREATE TABLE deliveries (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  schedule_id TEXT NOT NULL,
  accepted INTEGER NOT NULL,
  is_large INTEGER NOT NULL,
  record TEXT NOT NULL,
  detail TEXT NOT NULL,
  body BLOB NOT NULL);
CREATE INDEX deliveries_of_schedule ON deliveries (schedule_id, number, accepted);
CREATE INDEX deliveries_large ON deliveries (schedule_id) WHERE is_large;

CREATE TABLE seen_keys (
  schedule_id TEXT NOT NULL,
  key TEXT NOT NULL,
  firing_id TEXT,
  expires_at INTEGER NOT NULL,
  PRIMARY KEY (schedule_id, key)) WITHOUT ROWID;
CREATE INDEX seen_keys_of_firing ON seen_keys (firing_id) WHERE firing_id IS NOT NULL;
CREATE INDEX seen_keys_expiring ON seen_keys (expires_at);

CREATE VIRTUAL TABLE title_search USING fts5(title, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE message_search USING fts5(
  text, content = items, content_rowid = number, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2');
)sql",
                                R"sql(
-- Its turns had no checkpoint at their start, so each after the first may hold what others did before it.
UPDATE checkpoints SET record = json_set(record, '$.unsureTurn', turn) WHERE turn > 1 AND json_valid(record);
UPDATE threads SET control = json_set(control, '$.lastCheckpoint.unsureTurn', control ->> '$.lastCheckpoint.turn')
  WHERE iif(json_valid(control), control ->> '$.lastCheckpoint.turn', 0) > 1;

-- An active thread gets its exact state when it is loaded.
UPDATE threads SET record = json_set(record, '$.state', CASE
    WHEN record ->> 'pendingRuntimeRequest' NOT NULL THEN 'needs_you'
    WHEN status = 'queued' THEN 'queued'
    WHEN record ->> 'activeRunId' NOT NULL OR record ->> 'pendingTaskCount' > 0 THEN 'working'
    WHEN resume_at NOT NULL THEN 'limited'
    WHEN settled OR record ->> 'archivedAt' NOT NULL OR record ->> 'deletedAt' NOT NULL THEN 'closed'
    WHEN record ->> 'hasActionableProposedPlan' THEN 'needs_you'
    WHEN record ->> 'lastErrorClass' = 'usage_limit' THEN 'limited'
    WHEN status IN ('failed', 'interrupted') THEN 'failed'
    WHEN coalesce(control ->> '$.lastCheckpoint.total.files', record ->> 'latestRunStartedAt' NOT NULL) THEN 'ready'
    ELSE 'no_change' END)
  WHERE json_valid(record) AND json_valid(control);
UPDATE threads SET record = json_set(record, '$.waitsFor', 'tasks')
  WHERE iif(json_valid(record), record ->> 'pendingTaskCount' > 0 AND record ->> 'activeRunId' IS NULL, 0);

-- Its cookies worked by themselves, and browsers sent them to every port of the host.
DELETE FROM credentials WHERE iif(json_valid(record), record ->> 'kind', NULL) = 'browser-session-cookie';
-- These scopes allowed nothing when they were granted.
UPDATE credentials SET record = json_set(record, '$.scopes', json((
  SELECT json_group_array(value) FROM json_each(record, '$.scopes') WHERE value NOT IN
    ('terminal:operate', 'filesystem:read', 'filesystem:write', 'source-control:write', 'settings:write'))))
  WHERE json_valid(record);

DROP TABLE title_search;
CREATE VIRTUAL TABLE title_search USING fts5(title, columnsize = 0, tokenize = ascii);
INSERT INTO title_search (rowid, title) SELECT number, search_words(title) FROM threads WHERE place <> 2;

DROP TABLE message_search;
CREATE VIRTUAL TABLE message_search USING fts5(text, content = '', columnsize = 0, tokenize = ascii);
INSERT INTO message_search (rowid, text)
  SELECT number, search_words(text) FROM items WHERE is_message = 1 AND NOT is_open ORDER BY number;

ALTER TABLE threads ADD COLUMN worktree_branch TEXT;
ALTER TABLE threads ADD COLUMN launched_by TEXT;
UPDATE threads SET worktree_branch = iif(worktree_path NOT NULL, record ->> 'branch', NULL),
  launched_by = record ->> '$.launchedBy.threadId' WHERE json_valid(record);
CREATE INDEX threads_on_branch ON threads (worktree_branch) WHERE worktree_branch IS NOT NULL;
CREATE INDEX threads_launched ON threads (launched_by) WHERE launched_by IS NOT NULL;
CREATE INDEX firings_of_delivery ON firings (record ->> 'deliveryId') WHERE json_valid(record);
-- A held landing comes before a failure.
UPDATE threads SET attention = attention + 1 WHERE attention >= 2;
ALTER TABLE threads ADD COLUMN landing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN landing_queue TEXT;
ALTER TABLE threads ADD COLUMN landing_ticket INTEGER;
CREATE INDEX threads_landing ON threads (landing, landing_ticket) WHERE landing > 0;
CREATE INDEX threads_in_queue ON threads (landing_queue, landing_ticket) WHERE landing_queue IS NOT NULL;

CREATE TABLE batches (
  number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, project_id TEXT NOT NULL, due_at INTEGER,
  added_at INTEGER NOT NULL, record TEXT NOT NULL);
CREATE INDEX batches_added ON batches (added_at);
CREATE INDEX batches_due ON batches (due_at) WHERE due_at IS NOT NULL;
CREATE TABLE batch_items (
  batch INTEGER NOT NULL, number INTEGER NOT NULL, key TEXT NOT NULL, stage INTEGER NOT NULL, thread_id TEXT,
  news TEXT, heard TEXT, record TEXT NOT NULL, message TEXT NOT NULL, UNIQUE (batch, number), UNIQUE (batch, key));
CREATE INDEX batch_items_due ON batch_items (stage, batch, number) WHERE stage > 0;
CREATE INDEX batch_items_of_thread ON batch_items (thread_id) WHERE thread_id IS NOT NULL;
CREATE INDEX batch_items_behind ON batch_items (batch, number) WHERE news <> heard;
CREATE TABLE batch_dependencies (
  batch INTEGER NOT NULL, key TEXT NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (batch, key, number)) WITHOUT ROWID;

UPDATE threads SET record = json_set(record, '$.changed', control -> '$.lastCheckpoint.total')
  WHERE json_valid(record) AND iif(json_valid(control), control ->> '$.lastCheckpoint.total.files', 0) > 0;
UPDATE threads SET record = json_set(record, '$.fromStranger', json('true')) WHERE json_valid(record) AND id IN (
  SELECT thread_id FROM firings WHERE iif(json_valid(record), record ->> 'deliveryId', NULL) NOT NULL);
UPDATE threads SET record = json_patch(record, (
  SELECT json_object('usage', json_object(
    'inputTokens', sum(run.record ->> '$.usage.inputTokens'),
    'cachedInputTokens', sum(run.record ->> '$.usage.cachedInputTokens'),
    'outputTokens', sum(run.record ->> '$.usage.outputTokens'), 'costUsd', sum(run.record ->> '$.usage.costUsd')))
  FROM runs AS run WHERE run.thread_id = threads.id AND json_valid(run.record)))
  WHERE json_valid(record)
    AND id IN (SELECT thread_id FROM runs WHERE iif(json_valid(record), record ->> 'usage', NULL) NOT NULL);
UPDATE threads SET record = json_patch(record, json_object('checkVerdict', (
  SELECT run.record ->> '$.verification.status' FROM runs AS run WHERE run.thread_id = threads.id
    AND iif(json_valid(run.record), run.record ->> 'verification', NULL) NOT NULL ORDER BY ordinal DESC LIMIT 1)))
  WHERE json_valid(record) AND iif(json_valid(control), control ->> 'check', NULL) NOT NULL;
)sql"};

void migrate(Database& database, std::size_t version) {
  for (; version < migrations.size(); ++version) {
    database.script(fmt::format("BEGIN IMMEDIATE; {} PRAGMA user_version = {}; COMMIT",
                                migrations.at(version), version + 1));
  }
}

// It is made under another name, so that a crash cannot leave a file that looks like a stranger's.
void create(const Path& file) {
  const Path draft = file.string() + ".new";
  unlink(draft.c_str());
  {
    Database database(draft, Database::Access::Write);
    database.script(fmt::format(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = MEMORY; PRAGMA application_id = {}",
        applicationId));
    migrate(database, 0);
  }
  // SQLite would play the log of a database that was removed by hand into the new one.
  unlink((file.string() + "-wal").c_str());
  unlink((file.string() + "-shm").c_str());
  if (rename(draft.c_str(), file.c_str()) != 0) {
    throw StoreError(systemFailure("Cannot create " + file.string()).error().message);
  }
}

void refuseIfNewer(const Path& file, std::int64_t version) {
  if (std::cmp_greater(version, migrations.size())) {
    throw StoreError(
        fmt::format("{} was written by a newer t3d (format {}; this one reads up to {}). Upgrade t3.",
                    file.string(), version, migrations.size()));
  }
}

} // namespace

// Reads the header directly, since SQLite may write to a database just by opening it.
void checkHeader(const Path& file, std::string_view advice) {
  const Descriptor fd(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<unsigned char, 100> header{};
  if (!fd || read(fd.get(), header.data(), header.size()) < 0) {
    throw StoreError(systemFailure("Cannot read " + file.string()).error().message);
  }
  const auto wordAt = [&](std::size_t at) {
    return std::uint32_t{header.at(at)} << 24U | std::uint32_t{header.at(at + 1)} << 16U |
           std::uint32_t{header.at(at + 2)} << 8U | header.at(at + 3);
  };
  if (wordAt(68) != applicationId) {
    throw StoreError(fmt::format("{} was not made by t3d, and is left as it is. {}", file.string(), advice));
  }
  refuseIfNewer(file, wordAt(60));
}

std::unique_ptr<Database> openMigrated(const Path& file) {
  std::error_code problem;
  if (fs::file_size(file, problem) == 0 || problem == std::errc::no_such_file_or_directory) {
    create(file);
  }
  checkHeader(file);
  auto database = std::make_unique<Database>(file, Database::Access::Write);
  const std::int64_t version = database->number("PRAGMA user_version");
  if (std::cmp_greater(version, migrations.size())) {
    database->leaveUntouched();
  }
  refuseIfNewer(file, version);
  database->script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
                   "PRAGMA journal_size_limit = 4194304");
  if (std::cmp_less(version, migrations.size())) {
    database->copyTo(fmt::format("{}.format-{}.backup", file.string(), version));
  }
  migrate(*database, static_cast<std::size_t>(version));
  return database;
}

} // namespace t3::store
