#include "sql.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/random.hpp"
#include "t3/store/lock.hpp"
#include "t3/store/reader.hpp"
#include "t3/store/search.hpp"
#include "t3/store/writer.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <mutex>

namespace t3::store {
namespace {

using namespace core;
using namespace std::chrono_literals;
using test::errorOf;
using test::must;
using test::sql;
namespace fs = std::filesystem;

/// A database with one thread, whose decisions are written as the engine would.
class Store {
public:
  Store() {
    open();
    give(CreateThread{{.id = id, .projectId = {"project"}, .title = "École", .modelSelection = {"codex"}}});
  }

  void open() {
    writer = must(Writer::open(file, [this](Result<std::size_t> report) {
      const std::lock_guard lock(mutex_);
      failed_ = !report;
      unreported_ -= report.value_or(unreported_);
      reported_.notify_one();
    }));
  }

  void submit(Transaction transaction) {
    transaction.time = context.now;
    const std::lock_guard lock(mutex_);
    ++unreported_;
    writer->submit(std::make_shared<const Transaction>(std::move(transaction)));
  }

  /// Waits for what was submitted. False if a commit failed.
  bool committed() {
    std::unique_lock lock(mutex_);
    reported_.wait(lock, [this] { return unreported_ == 0; });
    return !failed_;
  }

  void give(Input input, ThreadWrite write = {}) {
    Transaction transaction;
    for (Change& change : must(decide(state, std::move(input), context)).changes) {
      transaction.events.push_back({sequence += sequenceStride, context.now, id, std::move(change)});
    }
    write.id = id;
    write.internals = ThreadInternals{state.control, state.activeRun, state.isActive()};
    transaction.threads.push_back(std::move(write));
    submit(std::move(transaction));
  }

  void hear(AgentEvent event) { give(AgentSaid{std::move(event)}); }

  void beginTurn() {
    give(SendMessage{{{"m1"}, "hello"}});
    give(CheckpointTaken{0});
    hear(SessionBound{"native"});
    hear(AgentReady{});
  }

  Reader reader() {
    REQUIRE(committed());
    return must(Reader::open(file));
  }

  /// With the write-ahead log folded in.
  std::uintmax_t fileSize() {
    REQUIRE(committed());
    writer.reset();
    const std::uintmax_t size = fs::file_size(file);
    open();
    return size;
  }

private:
  std::mutex mutex_;
  std::condition_variable reported_;
  std::size_t unreported_ = 0;
  bool failed_ = false;

public:
  test::TempDir folder;
  Path file = folder.path() / "state.sqlite";
  ThreadId id{"thread"};
  ThreadState state;
  Context context{.now = Time(1000h),
                  .newId = randomUuid,
                  .provider = [](const std::string& instance) { return ProviderTraits{instance}; },
                  .toolOutputBytes = 1000};
  Sequence sequence = 0;
  std::unique_ptr<Writer> writer;
};

std::string describe(const ThreadState& state) {
  Json all = Json::array({encode(state.thread), encode(state.control), encode(state.providerThread),
                          encode(state.activeRun), encode(state.pendingRequests),
                          encode(std::vector(state.queue.begin(), state.queue.end()))});
  for (const OpenItem& open : state.openItems) {
    all.push_back(Json::array({encode(open.item), open.item.text}));
  }
  return dumpJson(all);
}

Transaction withReceipt(const std::string& key) {
  return {.receipt = std::pair(key, Receipt{.subjectId = "subject"})};
}

TEST_CASE_METHOD(Store, "A thread in the middle of a turn is loaded as it was") {
  beginTurn();
  give(SendMessage{{{"m2"}, "second"}});
  give(SendMessage{{{"m3"}, "third"}});
  give(StartQueued{state.queue.back().id});
  hear(ItemUpdated{"tool", ItemStatus::Running, CommandExecution{"ls"}, "List", "output"});
  hear(RequestOpened{"ask", RequestKind::Command, "rm x"});
  hear(TextDelta{.key = "a", .text = std::string("a\0b", 3)});
  give(FlushText{}, {.cursor = AgentCursor{.id = {"agent"}}, .inputs = {{1, "taken"}, {2, "owed"}}});
  hear(TextDelta{.key = "a", .text = " 😀"});
  give(FlushText{}, {.cursor = AgentCursor{{"agent"}, "codex", 77, true, 2, 1, "saved"}});

  const StoredThread loaded = must(reader().loadThread(id)).value();
  CHECK(describe(loaded.state) == describe(state));
  CHECK(loaded.state.openItems.back().flushedBytes == 8);
  const AgentCursor cursor = loaded.cursor.value();
  CHECK((cursor.outputOffset == 77 && cursor.skippingLine && cursor.lastInput == 2));
  CHECK(cursor.conversation == "saved");
  REQUIRE(loaded.inputs.size() == 1);
  CHECK(loaded.inputs[0].line == "owed");
  CHECK(must(reader().lastSequence()) == sequence);
  CHECK(must(reader().activeThreads()).size() == 1);

  give(Interrupt{.holdQueue = true});
  give(AgentExited{}, {.agentEnded = true});
  CHECK(describe(must(reader().loadThread(id)).value().state) == describe(state));
  give(CheckpointTaken{1});
  CHECK(must(reader().activeThreads()).empty());
  CHECK(sql(file, "SELECT count(*) FROM agent_inputs") == "0");
}

TEST_CASE_METHOD(Store, "A time far in the future does not spoil its thread") {
  give(Organize{Arrangement::Snooze, must(parseTime("9999-12-31T23:59-12:00"))});
  CHECK(must(reader().thread(id)).thread.snoozedUntil > context.now);
}

TEST_CASE_METHOD(Store, "A megabyte in many pieces is stored once, and deleting the thread gives it back") {
  const std::uintmax_t empty = fileSize();
  beginTurn();
  std::string whole;
  for (int piece = 0; piece < 100'000; ++piece) {
    TextDelta delta{.key = "a", .text = fmt::format("word {:04} ", piece % 5000)};
    whole += delta.text;
    if (appendText(state, delta) == nullptr) {
      hear(std::move(delta));
    }
    if (piece % 50 == 49) {
      give(FlushText{});
    }
  }
  CHECK((must(reader().item(id, 1)).value().text == whole));
  hear(TurnEnded{});
  CHECK((must(reader().item(id, 1)).value().text == whole));
  CHECK(fileSize() < 2'000'000);

  give(Organize{Arrangement::Delete});
  give(AgentExited{}, {.agentEnded = true});
  CHECK(fileSize() < empty + 50'000);
  CHECK(errorOf(reader().thread(id)).code == ErrorCode::ThreadNotFound);
  CHECK(sql(file, "SELECT count(*) FROM message_search('word')") == "0");
  sql(file, "INSERT INTO message_search (message_search) VALUES ('integrity-check')");
}

TEST_CASE_METHOD(Store, "Search finds words in every script, also in what the first format stored") {
  beginTurn();
  hear(TextDelta{.key = "a",
                 .text = std::string(500, '-') +
                         " 修复了登录页面的错误 ログインのバグを直したAPI設計 แก้ไขข้อผิดพลาด 소셜로그인을 "
                         "Łódź Straße İstanbul Ærø Ελλάδα Vie\u0323\u0302t ＦＵＬＬ किताब مَكْتَب"});
  hear(TurnEnded{});
  if (GENERATE(false, true)) {
    REQUIRE(committed());
    writer.reset();
    for (const std::string index : {"on_branch", "launched", "landing", "in_queue"}) {
      sql(file, "DROP INDEX threads_" + index);
    }
    for (const std::string column :
         {"worktree_branch", "launched_by", "landing", "landing_queue", "landing_ticket"}) {
      sql(file, "ALTER TABLE threads DROP " + column);
    }
    sql(file, "DROP TABLE batches; DROP TABLE batch_items; DROP TABLE batch_dependencies");
    sql(file, "DROP TABLE message_search; DROP INDEX firings_of_delivery; DELETE FROM title_search;"
              "CREATE VIRTUAL TABLE message_search USING fts5(text, content = items, content_rowid = number);"
              "PRAGMA user_version = 1");
    open();
  }
  Reader opened = reader();
  const auto find = [&](std::string_view query) {
    return must(search(opened, query, std::nullopt, 1)).matches;
  };
  for (const char* query :
       {"登录", "误",      "错误　修复", "バグ", "ﾊﾞｸﾞ",   "api",  "たapi設", "ผิดพลาด", "로그인", "lodz",
        "ŁÓD",  "strasse", "istanbul",   "aero", "ελλαδα", "việt", "full",    "किता",   "مكتب",   "ecole"}) {
    CAPTURE(query);
    CHECK(find(query).size() == 1);
  }
  for (const char* query : {"录登", "登页", "バク", "로그이", "odz", "कताब", "。"}) {
    CAPTURE(query);
    CHECK(find(query).empty());
  }
  CHECK_THAT(find("页面").at(0).snippet.value(), Catch::StartsWith("…修复了登录页面的错误"));
  CHECK_THAT(find("aero").at(0).snippet.value(), Catch::Contains("İstanbul Ærø") && !Catch::Contains("登录"));
}

TEST_CASE_METHOD(Store, "The end of a message past the limit outlasts a crash") {
  beginTurn();
  hear(TextDelta{.key = "a", .text = std::string(maxMessageBytes, ' ') + " before"});
  give(FlushText{});
  state = must(reader().loadThread(id)).value().state;
  hear(TextDelta{.key = "a", .text = " after"});
  hear(TurnEnded{});
  CHECK(must(reader().item(id, 1)).value().text.ends_with(" before after"));
  CHECK(state.control.agent->overflows.empty());
}

TEST_CASE_METHOD(Store, "Lists are filtered, and a damaged thread is still in them") {
  CHECK(must(reader().threads({.titleContains = "éCO"})).total == 1);
  CHECK(must(reader().threads({.statuses = {ThreadStatus::Running}})).total == 0);
  CHECK(must(reader().threads({.archived = true})).total == 0);
  CHECK(must(reader().resolveThread("thr")).value == "thread");

  sql(file, "UPDATE threads SET record = 'garbage'");
  CHECK(must(reader().threads({})).threads.at(0).status == ThreadStatus::Failed);
  CHECK(errorOf(reader().loadThread(id)).message.contains("damaged"));
}

TEST_CASE_METHOD(Store, "Other programs find a thread's conversation in the provider-threads view") {
  beginTurn();
  REQUIRE(committed());
  CHECK(sql(file, "SELECT provider || ' ' || json_extract(payload_json, '$.nativeThreadRef.nativeId') "
                  "FROM orchestration_v2_projection_provider_threads WHERE thread_id = 'thread'") ==
        "codex native");
}

TEST_CASE_METHOD(Store, "The log and the receipts are bounded") {
  submit(withReceipt("old"));
  context.now += 6 * 24h;
  submit(withReceipt("recent"));
  CHECK(must(reader().receipt("old")).value().subjectId == "subject");

  context.now += 2 * 24h;
  Transaction many;
  for (int count = 0; count < 12'000; ++count) {
    many.events.push_back({++sequence, context.now, id, ItemEvent{{.detail = SystemNotice{}}}});
  }
  submit(std::move(many));
  CHECK_FALSE(must(reader().receipt("old")));
  CHECK(must(reader().receipt("recent")));
  CHECK(sql(file, "SELECT count(*) FROM events") == "10000");
  CHECK(sql(file, "SELECT log_floor FROM counters") == std::to_string(sequence - 10'000));
}

TEST_CASE_METHOD(Store, "A failed commit stores nothing, and stops later transactions until resume") {
  submit(withReceipt("key"));
  REQUIRE(committed());
  Transaction doomed = withReceipt("key");
  doomed.events.push_back({.change = ProjectEvent{}});
  submit(std::move(doomed));
  REQUIRE_FALSE(committed());

  writer->submit(std::make_shared<const Transaction>(withReceipt("after the failure")));
  writer->resume();
  submit(withReceipt("after resume"));
  CHECK(must(reader().projects()).empty());
  CHECK_FALSE(must(reader().receipt("after the failure")));
  CHECK(must(reader().receipt("after resume")));
}

TEST_CASE_METHOD(Store, "A database that is not ours to write is refused untouched") {
  writer.reset();
  std::string cause = "not made by t3d";
  SECTION("another program's") {
    fs::remove(file);
    sql(file, "PRAGMA journal_mode = WAL; CREATE TABLE theirs (x)");
  }
  SECTION("no database at all") {
    must(replaceFile(file, "notes"));
  }
  SECTION("a newer t3d's") {
    sql(file, "PRAGMA user_version = 999");
    cause = "newer t3d";
  }
  const std::string before = must(readFile(file, 1U << 20U));
  CHECK(errorOf(Writer::open(file, {})).message.contains(cause));
  CHECK((must(readFile(file, 1U << 20U)) == before));
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE_METHOD(Store, "The log of a database that was removed is not played into the new one") {
  REQUIRE(committed());
  const Path other = folder.path() / "other.sqlite";
  fs::copy_file(file.string() + "-wal", other.string() + "-wal");
  const auto second = must(Writer::open(other, {}));
  CHECK(must(must(Reader::open(other)).threads({})).total == 0);
}

/// Another process, which holds the lock until it is killed.
class Holder {
public:
  template <class Take>
  explicit Holder(Take take) : pid(fork()) {
    if (pid == 0) {
      const auto lock = take();
      raise(SIGSTOP);
      _exit(0);
    }
    REQUIRE(pid > 0);
    waitpid(pid, nullptr, WUNTRACED);
  }
  Holder(const Holder&) = delete;
  ~Holder() {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }

  pid_t pid;
};

TEST_CASE("One process at a time holds the data directory, and a killed one lets go") {
  const test::TempDir folder;
  const Path file = folder.path() / "server.lock";
  SECTION("a daemon") {
    const Holder daemon([&] { return DataLock::forDaemon(file); });
    CHECK(DataLock::daemonPid(file) == daemon.pid);
    CHECK_FALSE(must(DataLock::tryForCommand(file)));
    const Error second = errorOf(DataLock::forDaemon(file));
    CHECK(second.code == ErrorCode::AlreadyRunning);
    CHECK(second.message.contains(fmt::format("pid {}", daemon.pid)));
  }
  SECTION("a command") {
    const Holder command([&] { return DataLock::tryForCommand(file); });
    CHECK_FALSE(DataLock::daemonPid(file));
    CHECK_FALSE(must(DataLock::tryForCommand(file)));
  }
  CHECK_FALSE(DataLock::daemonPid(file));
  CHECK(DataLock::forDaemon(file));
}

} // namespace
} // namespace t3::store
