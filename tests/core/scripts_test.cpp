#include "rig.hpp"

namespace t3::core {
namespace {

using namespace std::chrono_literals;

/// A worktree whose setup has left a service, and which owes two teardown scripts.
struct Served : Rig {
  Served()
      : Rig(WorktreePlan{
            .repository = "/project/.git", .path = "/tree", .branch = "work", .baseCommit = "abc"}) {
    give(WorktreeMade{});
    setUp();
  }

  void setUp() {
    give(WorktreePopulated{.setupScripts = {{.name = "db"}}, .teardown = {{.name = "one"}, {.name = "two"}}});
    give(JobEnded{.exitCode = 0, .lingersFrom = 7});
    service = required<AdoptScript>().run.id;
  }

  /// Ends the script that has just been launched, which must have this name.
  void finish(const std::string& name, JobEnded ended = {.exitCode = 0}) {
    const ScriptRun run = required<LaunchScript>().run;
    REQUIRE(run.script.name == name);
    give(ScriptEnded{run.id, std::move(ended)});
  }

  void endService() {
    REQUIRE(required<StopScript>().id == service);
    give(ScriptEnded{service, {.how = "was killed"}});
  }

  AgentId service;
};

TEST_CASE_METHOD(Served, "A teardown runs once, and then ends the services") {
  const Arrangement action = GENERATE(Arrangement::Settle, Arrangement::Archive, Arrangement::Delete);
  CHECK(state.isActive());
  give(Organize{action});
  CHECK_FALSE(effect<StopScript>());
  finish("one", {.how = "exited with code 1", .exitCode = 1});
  finish("two");
  endService();
  CHECK_FALSE(state.control.needsTeardown());
  give(TearDown{});
  CHECK_FALSE(effect<LaunchScript>());
}

TEST_CASE_METHOD(Served, "A teardown script that hangs is ended, also through a restart") {
  give(TearDown{});
  const AgentId id = required<LaunchScript>().run.id;
  REQUIRE(state.deadline() == context.now + teardownTimeout);
  wait(teardownTimeout);
  CHECK(required<StopScript>().id == id);
  give(Recover{});
  CHECK(required<StopScript>().id == id);
  give(ScriptEnded{id, {.how = "was killed", .endedAt = context.now}});
  CHECK(items.rbegin()->second.text.contains("\"one\" did not end within 60 s"));
  finish("two");
}

TEST_CASE_METHOD(Served, "A teardown script that is cut off runs again, but not for ever") {
  give(TearDown{});
  const AgentId id = required<LaunchScript>().run.id;
  context.online = false;
  give(DaemonStopping{});
  give(ScriptEnded{service, {.how = "was killed"}});
  give(ScriptEnded{id, {.how = "was killed"}});
  CHECK((state.isActive() && effects.empty()));
  context.online = true;
  give(Recover{});
  finish("one", {.lost = true});
  finish("one", {.lost = true});
  finish("two");
  CHECK_FALSE(state.isActive());
}

TEST_CASE_METHOD(Served, "A message waits for a teardown, and then for a new setup") {
  give(Organize{Arrangement::Settle});
  const AgentId id = required<LaunchScript>().run.id;
  const RunId run = send("more");
  CHECK_FALSE(effect<PrepareWorktree>());
  give(ScriptEnded{id, {.exitCode = 0}});
  finish("two");
  endService();
  CHECK((effect<PrepareWorktree>() && status(run) == "preparing"));
  setUp();
  CHECK(status(run) == "starting");
  CHECK(state.control.worktree->teardown.size() == 2);
}

TEST_CASE_METHOD(Served, "A service that vanishes is set up again, and one that ends is not") {
  const bool isLost = GENERATE(true, false);
  give(ScriptEnded{service, {.how = "ended", .lost = isLost}});
  CHECK(status(send("more")) == (isLost ? "preparing" : "starting"));
}

TEST_CASE("A setup that fails ends its async scripts") {
  Rig rig(
      WorktreePlan{.repository = "/project/.git", .path = "/tree", .branch = "work", .baseCommit = "abc"});
  rig.give(WorktreeMade{});
  rig.give(WorktreePopulated{{{.name = "watch", .async = true}, {.name = "install"}}});
  const AgentId id = rig.required<LaunchScript>().run.id;
  rig.give(JobEnded{.how = "exited with code 1", .exitCode = 1});
  CHECK(rig.required<StopScript>().id == id);
  rig.send("again");
  CHECK_FALSE(rig.effect<PrepareWorktree>());
  rig.give(ScriptEnded{id, {.how = "was killed"}});
  CHECK(rig.effect<PrepareWorktree>());
}

} // namespace
} // namespace t3::core
