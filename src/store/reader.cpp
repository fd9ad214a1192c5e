#include "t3/store/reader.hpp"

#include "rows.hpp"
#include "schema.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::store {
namespace {

void loadOverflow(const Control& control, OpenItem& open) {
  if (!control.agent) {
    return;
  }
  const auto& overflows = control.agent->overflows;
  if (const auto own = std::ranges::find(overflows, open.item.ordinal, &Overflow::item);
      own != overflows.end()) {
    open.overflowBytes = own->bytes;
    open.overflowTail = own->tail;
  }
}

void loadAgent(Database& db, const ThreadId& id, StoredThread& stored) {
  Rows agent = db.query("SELECT id, driver, output_offset, skipping_line, last_input, conversation FROM "
                        "agents WHERE thread_id = ?",
                        id);
  if (!agent.next()) {
    return;
  }
  stored.cursor = AgentCursor{.id = {agent.text(0)},
                              .driver = agent.text(1),
                              .outputOffset = static_cast<std::uint64_t>(agent.integer(2)),
                              .skippingLine = agent.integer(3) != 0,
                              .lastInput = static_cast<std::uint64_t>(agent.integer(4)),
                              .conversation = agent.text(5)};
  Rows inputs = db.query("SELECT number, line FROM agent_inputs WHERE thread_id = ? ORDER BY number", id);
  while (inputs.next()) {
    stored.inputs.push_back({static_cast<std::uint64_t>(inputs.integer(0)), inputs.text(1)});
  }
}

} // namespace

std::unexpected<Error> threadNotFound(std::string_view id) {
  return fail(ErrorCode::ThreadNotFound,
              "There is no thread \"{}\". `t3 thread list` shows the threads of a project.",
              ellipsize(id, 80));
}

Reader::Reader(std::unique_ptr<Database> database) : database_(std::move(database)) {}
Reader::Reader(Reader&&) noexcept = default;
Reader::~Reader() = default;

Result<Reader> Reader::open(const Path& file) {
  return guarded(
      [&]() -> Result<Reader> { return Reader(std::make_unique<Database>(file, Database::Access::Read)); });
}

Reader::View::View(Reader& reader) : database_(*reader.database_) {
  database_.run("BEGIN");
}

Reader::View::~View() {
  database_.rollBack();
}

Result<Sequence> Reader::lastSequence() {
  return count(*this, "SELECT sequence FROM counters");
}

Result<std::optional<Receipt>> Reader::receipt(const std::string& key) {
  return first<Receipt>(*this, "SELECT record FROM receipts WHERE key = ?", key);
}

Result<std::vector<Project>> Reader::projects() {
  return all<Project>(*this, "SELECT record FROM projects ORDER BY rowid");
}

Result<std::vector<ThreadId>> Reader::activeThreads() {
  return all<ThreadId>(*this, "SELECT id FROM threads INDEXED BY threads_active WHERE active");
}

Result<std::optional<StoredThread>> Reader::loadThread(const ThreadId& id) {
  return guarded([&]() -> Result<std::optional<StoredThread>> {
    Database& db = *database_;
    Rows row = db.query("SELECT record, control FROM threads WHERE id = ?", id);
    if (!row.next()) {
      return std::nullopt;
    }
    StoredThread stored{.state = {.thread = row.record<Thread>(0), .control = row.record<Control>(1)}};
    ThreadState& state = stored.state;
    if (state.thread.id != id) {
      throw StoreError("The thread's stored record is damaged.");
    }
    if (Rows bound = db.query("SELECT record FROM provider_threads WHERE id = ?",
                              state.thread.activeProviderThreadId.optional());
        bound.next()) {
      state.providerThread = bound.record<ProviderThread>(0);
    }
    T3_LET(runs, openRuns(id));
    for (Run& run : runs) {
      if (run.status == RunStatus::Queued) {
        state.queue.push_back(std::move(run));
      } else {
        state.activeRun = std::move(run);
      }
    }
    if (state.isActive() || !state.control.children.empty() || !state.control.pendingMessages.empty() ||
        state.thread.pendingRuntimeRequest) {
      T3_LET(items, openItems(id));
      for (TurnItem& item : items) {
        OpenItem& open = state.openItems.emplace_back(OpenItem{.item = std::move(item)});
        open.flushedBytes = open.item.text.size();
        loadOverflow(state.control, open);
      }
      T3_LET(requests, pendingRequests(id));
      state.pendingRequests = std::move(requests);
      loadAgent(db, id, stored);
    }
    return stored;
  });
}

Result<ThreadRecord> Reader::thread(const ThreadId& id) {
  T3_LET(record, first<ThreadRecord>(*this, "SELECT record, control FROM threads WHERE id = ? AND place != ?",
                                     id, inBin));
  return record ? Result<ThreadRecord>(std::move(*record)) : threadNotFound(id.value);
}

Result<ThreadId> Reader::resolveThread(const std::string& prefix) {
  // No UTF-8 text sorts after this byte.
  T3_LET(ids, all<ThreadId>(*this,
                            "SELECT id FROM threads WHERE id >= ?1 AND id < ?2 AND (+place != ?3 OR id = ?1) "
                            "ORDER BY id LIMIT 2",
                            prefix, prefix + "\xFF", inBin));
  if (prefix.empty() || ids.empty()) {
    return threadNotFound(prefix);
  }
  if (ids.front().value != prefix && ids.size() > 1) {
    return invalid("Several threads start with \"{}\". Give more of the id.", ellipsize(prefix, 80));
  }
  return ids.front();
}

Result<Sequence> Reader::threadSequence(const ThreadId& id, bool withText) {
  return guarded([&]() -> Result<Sequence> {
    return std::max(
        database_->number("SELECT sequence FROM threads WHERE id = ?", id),
        withText ? database_->number("SELECT max(sequence) FROM text_chunks WHERE thread_id = ?", id) : 0);
  });
}

Result<Run> Reader::run(const ThreadId& threadId, const RunId& id) {
  T3_LET(found, first<Run>(*this, "SELECT record FROM runs WHERE id = ? AND thread_id = ?", id, threadId));
  if (!found) {
    return fail(ErrorCode::RunNotFound, "The thread has no run \"{}\". t3_thread_read lists its runs.",
                ellipsize(id.value, 80));
  }
  return std::move(*found);
}

Result<std::vector<Run>> Reader::recentRuns(const ThreadId& threadId, std::int64_t limit) {
  return all<Run>(*this, "SELECT record FROM runs WHERE thread_id = ? ORDER BY ordinal DESC LIMIT ?",
                  threadId, limit);
}

Result<std::optional<Run>> Reader::runNumbered(const ThreadId& threadId, std::int64_t ordinal) {
  return first<Run>(*this, "SELECT record FROM runs WHERE thread_id = ? AND ordinal = ?", threadId, ordinal);
}

Result<std::vector<Run>> Reader::runsWithPrefix(const std::string& prefix) {
  return all<Run>(*this, "SELECT record FROM runs WHERE id >= ? AND id < ? LIMIT 2", prefix, prefix + "\xFF");
}

Result<std::optional<ThreadId>> Reader::threadOfConversation(const std::string& nativeId) {
  return first<ThreadId>(*this, "SELECT thread_id FROM provider_threads WHERE native_id = ?", nativeId);
}

Result<std::vector<ThreadRecord>> Reader::threadsNeeding(Attention leastPressing, Time now,
                                                         std::int64_t limit) {
  return guarded([&]() -> Result<std::vector<ThreadRecord>> {
    Rows rows = database_->query(
        "SELECT record, id, project_id, title, control FROM threads WHERE attention <= ? AND "
        "(snoozed_until <= ? OR attention = 0) ORDER BY attention, sequence DESC LIMIT ?",
        std::to_underlying(leastPressing), now, limit);
    std::vector<ThreadRecord> needing;
    while (rows.next()) {
      needing.push_back({readListedThread(rows), decodeText<Control>(rows.view(4)).value_or(Control{})});
    }
    return needing;
  });
}

Result<std::vector<Run>> Reader::openRuns(const ThreadId& threadId) {
  return all<Run>(*this,
                  "SELECT record FROM runs WHERE thread_id = ? AND open_position IS NOT NULL ORDER BY "
                  "open_position",
                  threadId);
}

Result<ItemPage> Reader::items(const ItemQuery& query) {
  return guarded([&]() -> Result<ItemPage> {
    Rows rows = database_->query(
        fmt::format("SELECT record, text FROM items WHERE thread_id = ? AND ordinal BETWEEN ? AND ? "
                    "AND is_message >= ? AND hidden_by IS NULL ORDER BY ordinal {}",
                    query.keepNewest ? "DESC" : "ASC"),
        query.threadId, query.first, query.last, query.messagesOnly);
    ItemPage page;
    std::size_t bytes = 0;
    while (!page.cut && rows.next()) {
      page.cut = std::ssize(page.items) >= query.limit || bytes > query.maxBytes;
      if (!page.cut) {
        bytes += rows.view(0).size() +
                 page.items.emplace_back(readItem(*database_, query.threadId, rows, query.withoutOutput))
                     .text.size();
      }
    }
    if (query.keepNewest) {
      std::ranges::reverse(page.items);
    }
    return page;
  });
}

Result<std::optional<TurnItem>> Reader::item(const ThreadId& threadId, std::int64_t ordinal) {
  return guarded([&]() -> Result<std::optional<TurnItem>> {
    Rows row = database_->query("SELECT record, text FROM items WHERE thread_id = ? AND ordinal = ?",
                                threadId, ordinal);
    return row.next() ? std::optional(readItem(*database_, threadId, row)) : std::nullopt;
  });
}

Result<std::vector<TurnItem>> Reader::openItems(const ThreadId& threadId) {
  return guarded([&]() -> Result<std::vector<TurnItem>> {
    Rows rows = database_->query("SELECT record, text FROM items INDEXED BY items_open WHERE thread_id = ? "
                                 "AND is_open ORDER BY ordinal",
                                 threadId);
    std::vector<TurnItem> open;
    while (rows.next()) {
      open.push_back(readItem(*database_, threadId, rows));
    }
    return open;
  });
}

Result<std::vector<Request>> Reader::requestsFrom(const ThreadId& threadId, std::int64_t firstItem) {
  return all<Request>(
      *this, "SELECT record FROM requests WHERE thread_id = ? AND item_ordinal >= ? ORDER BY item_ordinal",
      threadId, firstItem);
}

Result<std::vector<Credential>> Reader::credentials() {
  return all<Credential>(*this, "SELECT record FROM credentials");
}

Result<std::optional<Notification>> Reader::nextNotification(const std::string& target) {
  return first<Notification>(
      *this, "SELECT record FROM notifications WHERE target = ? ORDER BY due_at, rowid LIMIT 1", target);
}

Result<std::vector<Request>> Reader::pendingRequests(const ThreadId& threadId) {
  return all<Request>(*this,
                      "SELECT record FROM requests WHERE thread_id = ? AND is_pending ORDER BY item_ordinal",
                      threadId);
}

Result<std::vector<ProviderThread>> Reader::providerThreads(const ThreadId& threadId) {
  return all<ProviderThread>(*this, "SELECT record FROM provider_threads WHERE thread_id = ? ORDER BY rowid",
                             threadId);
}

} // namespace t3::store
