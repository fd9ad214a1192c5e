#include "store/sql.hpp"

#include "t3/engine/records.hpp"

namespace t3::engine {
namespace {

using namespace core;
using namespace std::chrono_literals;
using test::errorOf;
using test::must;
using test::sql;

const ThreadId threadId{"thread"};

/// An engine whose only provider is not installed, so that a run fails as soon as it begins.
class Daemon {
public:
  Daemon() {
    must(layout.create());
    must(replaceFile(layout.settings(), R"({"providerInstances": {"codex":
      {"driver": "codex", "config": {"binaryPath": "/nonexistent/codex"}}}})"));
    restart();
    must(await(changeProject(*engine, AddProject{{"project"}, {.workspaceRoot = folder.path().string()}})));
  }

  void reopen() {
    engine.reset();
    loop = std::make_unique<Loop>();
    engine = must(Engine::open(*loop, layout));
  }

  void restart() {
    reopen();
    must(engine->start());
  }

  /// Starts them all before the loop runs.
  std::vector<Result<Accepted>> together(std::vector<Command> commands) {
    std::vector<Result<Accepted>> answers;
    for (Command& command : commands) {
      spawn(engine->dispatch(std::move(command)), [&](Result<Accepted> answer) {
        answers.push_back(std::move(answer));
        loop->stop();
      });
    }
    while (answers.size() < commands.size()) {
      loop->run();
    }
    return answers;
  }

  template <class T>
  T await(Async<T> task) {
    std::optional<T> value;
    spawn(std::move(task), [&](T result) {
      value.emplace(std::move(result));
      loop->stop();
    });
    while (!value) {
      loop->run();
    }
    return std::move(*value);
  }

  Result<Accepted> dispatch(Command command) { return await(engine->dispatch(std::move(command))); }
  Thread stored() { return must(engine->lookup().thread(threadId)).thread; }

  /// The cause of the latest run's failure, once it has one.
  FailureCode awaitFailure() {
    CommitWaiter waiter(engine->feed(), *loop, threadId, CommitWaiter::Text::Ignored, 60s);
    while (stored().status != ThreadStatus::Failed) {
      REQUIRE(await(waiter.next()));
    }
    return must(engine->lookup().recentRuns(threadId, 1)).at(0).failure.value().code;
  }

  test::TempDir folder;
  config::Layout layout{folder.path()};
  std::unique_ptr<Loop> loop;
  std::unique_ptr<Engine> engine;
};

Command create(std::optional<WorktreePlan> worktree = std::nullopt) {
  Thread thread{.id = threadId, .projectId = {"project"}, .title = "Title", .modelSelection = {"codex"}};
  return {threadId, {CreateThread{std::move(thread), std::move(worktree)}}};
}

Command send(const std::string& key) {
  return {threadId, {SendMessage{{{key}, "hello"}}}, IdempotencyKey{key, true}};
}

TEST_CASE_METHOD(Daemon, "Repeats of a command do nothing twice, at once or after a restart") {
  must(dispatch(create()));
  auto answers = together({send("key"), send("key"), send("key")});
  restart();
  answers.push_back(dispatch(send("key")));

  const Accepted first = must(answers.front());
  CHECK_FALSE(first.repeated);
  for (const auto& answer : std::span(answers).subspan(1)) {
    const Accepted repeat = must(answer);
    CHECK(repeat.repeated);
    CHECK(repeat.receipt.sequence == first.receipt.sequence);
    CHECK(repeat.receipt.outcome.runId == first.receipt.outcome.runId);
  }
  CHECK(stored().runCount == 1);
  CHECK(awaitFailure() == FailureCode::NotInstalled);
  REQUIRE(await(engine->settle()));
  CHECK(engine->liveThread(threadId) == nullptr);

  Command elsewhere = send("key");
  elsewhere.threadId = {"other"};
  CHECK(errorOf(dispatch(elsewhere)).message.contains("already used"));
}

TEST_CASE_METHOD(Daemon, "A refusal is remembered under its key") {
  CHECK(errorOf(dispatch(send("key"))).code == ErrorCode::ThreadNotFound);
  must(dispatch(create()));
  CHECK(errorOf(dispatch(send("key"))).code == ErrorCode::ThreadNotFound);
  CHECK(dispatch(send("another key")));
}

TEST_CASE_METHOD(Daemon, "A command whose last input is refused leaves nothing behind") {
  Command command = create();
  command.inputs.emplace_back(SendMessage{{{"blank"}, " "}});
  command.project = Project{.id = {"new"}};
  CHECK(errorOf(dispatch(command)).code == ErrorCode::InvalidRequest);
  CHECK(engine->findProject({"new"}) == nullptr);
  CHECK(engine->liveThread(threadId) == nullptr);
  CHECK_FALSE(engine->lookup().thread(threadId));
}

TEST_CASE_METHOD(Daemon, "A command cannot register a folder that has become a project meanwhile") {
  Command command = create();
  command.project = Project{.id = {"new"}, .workspaceRoot = folder.path().string()};
  CHECK(errorOf(dispatch(command)).message.contains("is already project"));
}

TEST_CASE_METHOD(Daemon, "A failed commit fails all that was decided after it, and a retry works") {
  must(dispatch(create()));
  sql(layout.database(), "CREATE TRIGGER broken BEFORE INSERT ON runs BEGIN SELECT raise(FAIL, 'full'); END");
  const Command rename{threadId, {UpdateMetadata{.title = "Lost"}}, {}, false, Project{.id = {"new"}}};
  for (const auto& answer : together({send("key"), rename})) {
    CHECK(errorOf(answer).message.starts_with("Nothing was stored."));
  }
  CHECK(engine->findProject({"new"}) == nullptr);

  sql(layout.database(), "DROP TRIGGER broken");
  CHECK_FALSE(must(dispatch(send("key"))).repeated);
  CHECK(stored().title == "Title");
  CHECK(stored().runCount == 1);
}

TEST_CASE_METHOD(Daemon, "Work that was stored with no daemon is taken up by the next") {
  reopen();
  must(dispatch(create()));
  CHECK(must(dispatch(send("key"))).receipt.outcome.status == RunStatus::Queued);

  SECTION("at its start") {
    restart();
  }
  SECTION("by itself, if its first commit fails") {
    sql(layout.database(),
        "CREATE TRIGGER broken BEFORE INSERT ON items BEGIN SELECT raise(FAIL, 'full'); END");
    restart();
    REQUIRE(await(engine->settle()));
    CHECK(stored().status == ThreadStatus::Queued);
    sql(layout.database(), "DROP TRIGGER broken");
  }
  CHECK(awaitFailure() == FailureCode::NotInstalled);
}

TEST_CASE_METHOD(Daemon, "A run does not wait for a worktree in a project that is gone") {
  reopen();
  must(dispatch(create(WorktreePlan{})));
  must(dispatch(send("key")));
  must(await(changeProject(*engine, RemoveProject{{"project"}})));
  restart();
  CHECK(awaitFailure() == FailureCode::WorkspacePreparationFailed);
}

} // namespace
} // namespace t3::engine
