#include "rig.hpp"

namespace t3::core {
namespace {

using namespace std::chrono_literals;

WorktreePlan worktreePlan() {
  return {.repository = "/project/.git", .path = "/tree", .branch = "work", .baseCommit = "abc"};
}

WorktreePopulated twoScripts() {
  return {{{.name = "one", .command = "first"}, {.name = "two", .command = "second"}}};
}

struct Checkpointing : Rig {
  Checkpointing() { skipsCheckpoints = false; }

  RunId beginFirst() {
    RunId run = send("one");
    takeCheckpoint();
    hear(SessionBound{"native"});
    hear(AgentReady{});
    return run;
  }
};

TEST_CASE_METHOD(Checkpointing,
                 "The agent starts beside the first checkpoint, and gets its prompt after it") {
  const RunId run = send("one");
  CHECK((effect<LaunchAgent>() && effect<TakeCheckpoint>()));
  hear(AgentReady{});
  wait(1h);
  CHECK(prompts.empty());
  takeCheckpoint();
  CHECK(status(run) == "running");
  CHECK(checkpoints.contains(0));
}

TEST_CASE_METHOD(Checkpointing, "A run waits for its checkpoint") {
  const RunId run = beginFirst();
  const RunId next = send("two");
  finishTurn();
  CHECK(status(run) == "waiting");
  CHECK(required<TakeCheckpoint>().parent->commit == "commit0");

  SECTION("also through a restart and the end of its agent") {
    exit();
    give(Recover{});
    CHECK(effect<TakeCheckpoint>());
    takeCheckpoint({{"a.txt", "added", 2, 0}});
    CHECK(items.at(2).text == "a.txt +2 -0");
    CHECK(status(next) == "starting");
  }
  SECTION("and does not fail with it") {
    give(CheckpointTaken{1, Checkpoint{.turn = 1, .error = "The disk is full."}});
    CHECK(items.at(2).text.contains("The disk is full."));
    CHECK(state.control.lastCheckpoint->turn == 0);
  }
  SECTION("but not past a stop, and the next turn waits instead") {
    CHECK(give(Interrupt{}).status == RunStatus::Completed);
    CHECK(status(next) == "starting");
    takeCheckpoint();
    CHECK(status(next) == "running");
  }
  CHECK(status(run) == "completed");
}

TEST_CASE_METHOD(Checkpointing, "A deleted thread's refs are dropped after its last checkpoint") {
  beginFirst();
  finishTurn();
  give(Organize{Arrangement::Delete});
  exit();
  CHECK_FALSE(effect<DropRefs>());
  takeCheckpoint();
  CHECK(required<DropRefs>().repositories == std::vector<std::string>{"/project/.git"});
  CHECK_FALSE(checkpoints.contains(1));
  give(RefsDropped{});
  CHECK_FALSE(state.isActive());
}

TEST_CASE_METHOD(Rig, "A deletion reaches the children, and owes the attachments until they are gone") {
  context.belongings = [] { return Belongings{{{"child"}}, {"stored"}}; };
  begin("one");
  const RunId queued = give(SendMessage{.message = {{"two"}, "two", {}, {{.id = "replaced"}}}}).runId.value();
  give(EditQueued{queued, "two", std::vector<Attachment>{{.id = "queued"}}});
  give(Organize{.action = Arrangement::Delete, .onlyIfUnused = true});
  CHECK((!state.thread.deletedAt && effects.empty()));

  give(Organize{Arrangement::Delete});
  CHECK(required<Tell>().threadId.value == "child");
  exit();
  CHECK_FALSE(state.thread.latestVisibleMessage);
  CHECK(state.isActive());
  give(Recover{});
  CHECK(required<ReleaseAttachments>().ids == std::vector<std::string>{"replaced", "stored", "queued"});
  give(AttachmentsReleased{});
  CHECK_FALSE(state.isActive());
}

TEST_CASE("A thread has its branch while its worktree is made, and a client cannot take it away") {
  Rig rig(worktreePlan());
  CHECK(rig.state.thread.branch.optional() == "work");
  const Nullable<std::string> none;
  UpdateMetadata reset;
  reset.branch.emplace("main");
  reset.worktreePath.emplace(none);
  CHECK(rig.refusalOf(reset) == ErrorCode::InvalidRequest);
  rig.give(WorktreeMade{});
  rig.give(WorktreePopulated{});
  reset.expectedWorktreePath.emplace(none);
  CHECK(rig.refusalOf(reset) == ErrorCode::InvalidRequest);
  reset.expectedWorktreePath.emplace("/tree");
  rig.give(reset);
  CHECK_FALSE(rig.state.thread.worktreePath);
}

TEST_CASE("A path moves once, and only with the folder that holds it") {
  const auto [before, after] = GENERATE(
      table<std::string, std::string>({{"/a", "/a/in"}, {"/a/b", "/a/in/b"}, {"/ab", "/ab"}, {"", ""}}));
  std::string path = before;
  for (int round = 0; round < 2; ++round) {
    movePath(path, {{"/a", "/a/in"}});
    CHECK(path == after);
  }
}

TEST_CASE("Setup scripts run in order before the first turn") {
  Rig rig(worktreePlan());
  const RunId run = rig.send("one");
  rig.give(WorktreeMade{});
  rig.give(twoScripts());
  CHECK(rig.required<LaunchJob>().job.cwd == "/tree");
  rig.give(JobEnded{.exitCode = 0});
  CHECK(rig.required<LaunchJob>().job.command == "second");
  rig.give(JobOutput{"no such package", 15});

  SECTION("and one whose keeper is lost runs again") {
    rig.give(JobEnded{.lost = true});
    CHECK(rig.required<LaunchJob>().job.outputOffset == 0);
    rig.give(JobEnded{.exitCode = 0});
    CHECK(rig.status(run) == "starting");
  }
  SECTION("and a failure fails the run with the output") {
    rig.give(JobEnded{"exited with code 3", 3});
    CHECK(rig.runs.at(run).failure->message.contains("no such package"));
    CHECK(rig.status(rig.send("two")) == "preparing");
  }
  SECTION("and one that never ends is stopped") {
    rig.wait(30min);
    CHECK(rig.effect<StopJob>());
    rig.give(JobEnded{"was killed"});
    CHECK(rig.runs.at(run).failure->message.contains("ran out of time"));
  }
  SECTION("and after a stop the next try waits for the script to be gone") {
    rig.give(Interrupt{});
    CHECK(rig.effect<StopJob>());
    rig.send("two");
    CHECK(rig.effects.empty());
    rig.give(JobEnded{"was killed"});
    CHECK(rig.effect<PrepareWorktree>());
  }
}

TEST_CASE("Scripts are left out for a caller that may not run them") {
  WorktreePlan limited = worktreePlan();
  limited.runsScripts = false;
  Rig rig(limited);
  const RunId run = rig.send("one");
  rig.give(WorktreeMade{});
  rig.give(twoScripts());
  CHECK_FALSE(rig.effect<LaunchJob>());
  CHECK(rig.status(run) == "starting");
}

TEST_CASE_METHOD(Rig, "A running thread moves to a worktree") {
  const RunId run = begin("one");
  send("two");
  give(MoveToWorktree{worktreePlan(), {.continuation = Message{{"go on"}, "go on"}, .graceMs = 5000}});
  CHECK(refusalOf(MoveToWorktree{worktreePlan()}) == ErrorCode::HandoffInProgress);

  SECTION("and goes on there in the same conversation") {
    give(WorktreeMade{});
    give(WorktreePopulated{});
    CHECK(queued() == "go on two");
    wait(5s);
    CHECK(effect<InterruptTurn>());
    exit();
    CHECK(required<LaunchAgent>().setup.cwd == "/tree");
    CHECK(required<LaunchAgent>().resumeId == "native");
  }
  SECTION("or stays as it was") {
    give(WorktreeFailed{"The disk is full."});
    CHECK(status(run) == "running");
    CHECK(queued() == "two");
    CHECK_FALSE(state.control.worktree);
  }
}

TEST_CASE_METHOD(Rig, "A revert starts a new conversation, and undoing it goes back to the old one") {
  begin("one");
  finishTurn();
  const RunId second = send("two");
  CHECK(refusalOf(Revert{}) == ErrorCode::InvalidRequest);
  finishTurn();
  give(Revert{.turn = 1,
              .laterRuns = {runs.at(second)},
              .firstHiddenItem = 2,
              .hiddenItems = 2,
              .lastMessage = items.at(1)});
  CHECK(status(second) == "rolled_back");
  exit();

  const bool undone = GENERATE(false, true);
  if (undone) {
    give(UndoRevert{{runs.at(second)}});
    CHECK(status(second) == "completed");
  }
  send("three");
  CHECK(required<LaunchAgent>().resumeId.has_value() == undone);
  hear(AgentReady{});
  CHECK(required<StartTurn>().handoffBefore.has_value() != undone);
}

} // namespace
} // namespace t3::core
