#pragma once

#include "t3/base/files.hpp"
#include "t3/store/transaction.hpp"

#include <limits>
#include <memory>

namespace t3::store {

class Database;

struct StoredThread {
  core::ThreadState state;
  std::optional<AgentCursor> cursor;
  /// Those that the keeper may not have.
  std::vector<AgentInput> inputs;
};

struct ThreadRecord {
  core::Thread thread;
  core::Control control;
};

struct ThreadFilter {
  std::optional<core::ProjectId> projectId;
  std::vector<core::ThreadStatus> statuses;
  std::optional<std::string> titleContains;
  std::optional<bool> settled;
  std::optional<bool> snoozed;
  bool withDelegated = true;
  /// Empty for both kinds.
  std::optional<bool> archived = false;
  Time now;
  std::int64_t offset = 0;
  std::int64_t limit = 10;
  /// Of other projects' threads, only those that this one has made itself.
  std::optional<core::Reach> reach;
  std::vector<core::WorkState> states;
  /// Changed since then.
  std::optional<Time> since;
  std::optional<core::BatchId> batchId;
  /// An empty value matches any.
  std::map<std::string, std::string> labels;
};

struct ThreadPage {
  std::vector<core::Thread> threads;
  std::int64_t total = 0;
};

struct ItemQuery {
  core::ThreadId threadId;
  /// Ordinals, both included.
  std::int64_t first = 0;
  std::int64_t last = std::numeric_limits<std::int64_t>::max();
  /// Which end of the range a cut page keeps.
  bool keepNewest = false;
  bool messagesOnly = false;
  /// Of a tool's output, keep only enough to tell that there is some.
  bool withoutOutput = false;
  std::int64_t limit = 100;
  /// The page ends with the item that passes this.
  std::size_t maxBytes = 4U << 20U;
};

struct ItemPage {
  /// Oldest first. A streaming item has the text that is committed.
  std::vector<core::TurnItem> items;
  /// The range has more, at the end that was not kept.
  bool cut = false;
};

/// A connection that reads committed state, for one thread at a time. It never waits for the writer.
class Reader {
public:
  static Result<Reader> open(const Path& file);
  Reader(Reader&&) noexcept;
  ~Reader();

  /// While one lives, all reads see the same commit.
  class View {
  public:
    explicit View(Reader& reader);
    View(const View&) = delete;
    ~View();

  private:
    Database& database_;
  };

  Result<core::Sequence> lastSequence();
  Result<std::optional<Receipt>> receipt(const std::string& key);

  /// Deleted ones too, oldest first.
  Result<std::vector<core::Project>> projects();

  Result<std::vector<core::ThreadId>> activeThreads();
  /// Deleted ones too.
  Result<std::optional<StoredThread>> loadThread(const core::ThreadId& id);
  /// A deleted one is ThreadNotFound.
  Result<ThreadRecord> thread(const core::ThreadId& id);
  /// The thread with this id, or the only one whose id starts so.
  Result<core::ThreadId> resolveThread(const std::string& prefix);
  /// The sequence of the thread's last change, with or without the growth of streaming text.
  Result<core::Sequence> threadSequence(const core::ThreadId& id, bool withText);
  /// Newest first.
  Result<ThreadPage> threads(const ThreadFilter& filter);

  Result<core::Run> run(const core::ThreadId& threadId, const core::RunId& id);
  /// Newest first.
  Result<std::vector<core::Run>> recentRuns(const core::ThreadId& threadId, std::int64_t limit);
  Result<std::optional<core::Run>> runNumbered(const core::ThreadId& threadId, std::int64_t ordinal);
  /// Up to two whose ids start so.
  Result<std::vector<core::Run>> runsWithPrefix(const std::string& prefix);
  /// The active run and the queue, in the order in which they run.
  Result<std::vector<core::Run>> openRuns(const core::ThreadId& threadId);
  Result<ItemPage> items(const ItemQuery& query);
  Result<std::optional<core::TurnItem>> item(const core::ThreadId& threadId, std::int64_t ordinal);
  Result<std::vector<core::TurnItem>> openItems(const core::ThreadId& threadId);
  Result<std::vector<core::Request>> pendingRequests(const core::ThreadId& threadId);
  /// Those shown by this item or a later one.
  Result<std::vector<core::Request>> requestsFrom(const core::ThreadId& threadId, std::int64_t firstItem);
  /// Oldest first.
  Result<std::vector<core::ProviderThread>> providerThreads(const core::ThreadId& threadId);

  /// The thread that has the provider's conversation of this id.
  Result<std::optional<core::ThreadId>> threadOfConversation(const std::string& nativeId);
  /// The most pressing first, then the newest; without those that are snoozed.
  Result<std::vector<ThreadRecord>> threadsNeeding(core::Attention leastPressing, Time now,
                                                   std::int64_t limit);

  Result<std::vector<Credential>> credentials();
  /// The one that is due first.
  Result<std::optional<Notification>> nextNotification(const std::string& target);

  /// For this module's other queries.
  Database& database() { return *database_; }

private:
  explicit Reader(std::unique_ptr<Database> database);

  std::unique_ptr<Database> database_;
};

std::unexpected<Error> threadNotFound(std::string_view id);

} // namespace t3::store
