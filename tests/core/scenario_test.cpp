#include "rig.hpp"

namespace t3::core {
namespace {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

const Interrupt stop{.holdQueue = true};

WorktreePlan plan() {
  return {.repository = "/project/.git", .path = "/tree", .branch = "t3/work"};
}

TEST_CASE_METHOD(Rig, "A turn streams its reply, and the next one has the same agent") {
  const RunId run = send("hello");
  CHECK(status(run) == "starting");
  CHECK(required<LaunchAgent>().setup.cwd == "/project");
  hear(SessionBound{"native"});
  hear(AgentReady{});
  hear(TextDelta{.key = "a", .text = "Hel"});
  give(FlushText{});
  CHECK(items.at(1).text == "Hel");
  hear(TextDelta{.key = "a", .text = "lo"});
  hear(TurnEnded{});
  CHECK(status(run) == "completed");
  CHECK(items.at(runs.at(run).replyItem.value()).text == "Hello");

  CHECK(status(send("more")) == "running");
  CHECK(prompts == Texts{"hello", "more"});
}

TEST_CASE_METHOD(Rig, "An idle agent is stopped, and resumed by the next message") {
  begin("one");
  wait(1h);
  CHECK(effects.empty());
  finishTurn();
  wait(10min);
  CHECK(effect<StopAgent>());
  send("two");
  exit();
  CHECK(required<LaunchAgent>().resumeId == "native");
}

TEST_CASE_METHOD(Rig, "Blank and over-long messages are refused") {
  CHECK(refusalOf(message(" \n")) == ErrorCode::InvalidRequest);
  CHECK(refusalOf(message(std::string(maxPromptCharacters + 1, 'x'))) == ErrorCode::TooLarge);
}

TEST_CASE_METHOD(Rig, "Queued messages can be edited, moved and cancelled, and run in order") {
  begin("first");
  const RunId a = send("a");
  const RunId b = send("b");
  const RunId c = send("c");
  const RunId d = send("d");
  give(EditQueued{b, "B"});
  give(ReorderQueued{c, a});
  CHECK(queued() == "c a B d");
  give(ReorderQueued{c});
  give(StartQueued{d});
  give(CancelQueued{a});
  CHECK(queued() == "d B c");
  CHECK(status(a) == "cancelled: stopped");
  CHECK(refusalOf(EditQueued{a, "late"}) == ErrorCode::RunNotFound);
  while (state.activeRun) {
    finishTurn();
  }
  CHECK(prompts == Texts{"first", "d", "B", "c"});
}

TEST_CASE_METHOD(Rig, "A run waits for a free place") {
  context.placeFree = false;
  const RunId run = send("hello");
  CHECK(state.thread.status == ThreadStatus::Queued);
  context.placeFree = true;
  give(Tick{});
  CHECK(status(run) == "starting");
}

TEST_CASE_METHOD(Rig, "A steer joins the running turn, or becomes the next") {
  CHECK(refusalOf(message("early", SendMode::Steer)) == ErrorCode::ThreadNotSendable);
  const RunId run = begin("one");
  CHECK(send("steered", SendMode::Steer) == run);
  give(PromoteQueued{send("promoted")});
  finishTurn();
  SendMessage late = message("late", SendMode::Steer);
  late.targetRunId = run;
  CHECK(give(late).delivery == Delivery::Started);
  CHECK(prompts == Texts{"one", "steered", "promoted", "late"});
}

TEST_CASE_METHOD(Rig, "A provider that cannot steer has the message queued") {
  give(Configure{.modelSelection = ModelSelection{"plain"}});
  begin("one");
  const RunId next = send("two", SendMode::Auto);
  CHECK(status(next) == "queued");
  CHECK(refusalOf(PromoteQueued{next}) == ErrorCode::ThreadNotSendable);
}

TEST_CASE_METHOD(Rig, "A restart goes on as the same run with a new agent") {
  const RunId run = begin("one");
  hear(TextDelta{.key = "a", .text = "half an answer"});
  CHECK(send("two", SendMode::Restart) == run);
  CHECK(effect<InterruptTurn>());
  hear(TurnEnded{TurnOutcome::Interrupted});
  exit();
  CHECK(required<LaunchAgent>().resumeId == "native");

  SECTION("which is given the new message") {
    hear(AgentReady{});
    finishTurn();
    CHECK(status(run) == "completed");
    CHECK(prompts == Texts{"one", "two"});
  }
  SECTION("whose silence is not covered by the first attempt's words") {
    hear(AgentReady{});
    hear(TurnEnded{});
    CHECK(status(run) == "failed: empty_result");
  }
  SECTION("whose handed-over history ends before the new message") {
    exit(FailureCode::ResumeFailed);
    hear(Notice{"Starting up."});
    hear(AgentReady{});
    CHECK(items.at(required<StartTurn>().handoffBefore.value()).text == "two");
  }
}

TEST_CASE_METHOD(Rig, "Stop ends a run in every phase") {
  SECTION("queued") {
    context.placeFree = false;
    const RunId run = send("one");
    give(stop);
    CHECK(status(run) == "cancelled: stopped");
  }
  SECTION("preparing") {
    Rig rig(plan());
    const RunId run = rig.send("one");
    rig.give(stop);
    CHECK(rig.status(run) == "interrupted: stopped");
    rig.give(WorktreeMade{});
    rig.give(WorktreePopulated{});
    CHECK(rig.effects.empty());
  }
  SECTION("starting") {
    const RunId run = send("one");
    give(stop);
    CHECK(effect<StopAgent>());
    hear(AgentReady{});
    exit();
    CHECK(status(run) == "interrupted: stopped");
    CHECK(prompts.empty());
  }
  SECTION("running, once the whole tree is gone") {
    const RunId run = begin("one");
    give(Interrupt{.runId = RunId{"stale"}, .holdQueue = true});
    CHECK(effect<InterruptTurn>());
    hear(TurnEnded{TurnOutcome::Interrupted});
    CHECK(effect<StopAgent>());
    CHECK(status(run) == "running");
    exit();
    CHECK(status(run) == "interrupted: stopped");
  }
  SECTION("running, with an agent that takes no notice") {
    const RunId run = begin("one");
    give(stop);
    wait(interruptGrace);
    CHECK(effect<StopAgent>());
    give(Recover{});
    CHECK(effect<StopAgent>());
    exit();
    CHECK(status(run) == "interrupted: stopped");
  }
  SECTION("restarting") {
    const RunId run = begin("one");
    send("two", SendMode::Restart);
    give(stop);
    exit();
    CHECK(status(run) == "interrupted: stopped");
    CHECK(items.at(1).text == "two");
  }
}

TEST_CASE_METHOD(Rig, "Stop holds the queue until a person resumes it") {
  begin("one");
  const RunId next = send("two");
  give(stop);
  exit();
  CHECK_FALSE(state.isActive());
  give(ResumeQueue{});
  CHECK(status(next) == "starting");
}

TEST_CASE_METHOD(Rig, "A stopping daemon is the cause of a run's end, unless a person was first") {
  const RunId run = begin("one");
  const bool personFirst = GENERATE(false, true);
  if (personFirst) {
    give(stop);
  }
  context.online = false;
  give(DaemonStopping{});
  exit();
  CHECK(status(run) == (personFirst ? "interrupted: stopped" : "interrupted: daemon_stopped"));
}

TEST_CASE("A run waits for its worktree") {
  Rig rig(plan());
  const RunId run = rig.send("one");
  CHECK(rig.status(run) == "preparing");

  SECTION("and starts in it, also after a restart") {
    rig.give(BaseResolved{"main", "abc"});
    rig.give(Recover{});
    CHECK(rig.required<PrepareWorktree>().plan.baseCommit == "abc");
    rig.give(WorktreeMade{});
    rig.give(WorktreePopulated{});
    CHECK(rig.required<LaunchAgent>().setup.cwd == "/tree");
    CHECK(rig.items.size() == 1);
  }
  SECTION("and fails with it; the next tries again and never uses the main checkout") {
    rig.give(WorktreeFailed{"No such ref."});
    CHECK(rig.status(run) == "failed: workspace_preparation_failed");
    CHECK(rig.status(rig.send("two")) == "preparing");
    CHECK(rig.effect<PrepareWorktree>());
  }
  SECTION("which is not made for a thread that was deleted meanwhile") {
    rig.give(Organize{Arrangement::Delete});
    rig.give(BaseResolved{"main", "abc"});
    CHECK(rig.effects.empty());
  }
}

TEST_CASE_METHOD(Rig, "A start that takes too long fails, naming the phase") {
  const RunId run = send("one");
  const AgentId first = required<LaunchAgent>().id;
  // Time without a daemon does not count.
  context.now += 1h;
  give(Recover{});
  wait(59s);
  CHECK(status(run) == "starting");
  wait(1s);
  CHECK(status(run) == "failed: start_timeout");
  CHECK(runs.at(run).failure->message.contains("session/new"));
  send("two");
  exit();
  CHECK(required<LaunchAgent>().id != first);
}

TEST_CASE_METHOD(Rig, "An agent that dies fails its run, and its words are kept") {
  const RunId run = begin("one");
  const RunId next = send("two");
  hear(TextDelta{.key = "a", .text = "so far"});
  exit(FailureCode::AgentLost);
  CHECK(status(run) == "failed: agent_lost");
  CHECK(items.at(1).text == "so far");
  CHECK(status(next) == "starting");
}

TEST_CASE_METHOD(Rig, "An agent that is lost before it has the prompt is replaced, but not for ever") {
  const RunId run = send("one");
  exit(FailureCode::AgentLost);
  exit(FailureCode::AgentLost);
  CHECK(status(run) == "starting");
  exit(FailureCode::AgentLost);
  CHECK(status(run) == "failed: agent_lost");
}

TEST_CASE_METHOD(Rig, "An agent that cannot have the conversation is handed the history, visibly") {
  send("one");
  hear(AgentReady{});
  CHECK_FALSE(required<StartTurn>().handoffBefore);

  SECTION("the resume fails") {
    hear(SessionBound{"native"});
    exit();
    send("two");
    hear(AgentFailed{{FailureCode::ResumeFailed, "No such session."}});
    exit();
  }
  SECTION("the provider is another") {
    hear(SessionBound{"native"});
    finishTurn();
    give(Configure{.modelSelection = ModelSelection{"plain"}});
    send("two");
    exit();
  }
  SECTION("the last agent died with nothing to resume") {
    exit();
    send("two");
  }
  SECTION("the last agent, with nothing to resume, is still on its way out") {
    hear(AgentFailed{{FailureCode::ProviderError, "Broken."}});
    send("two");
    exit();
  }
  CHECK_FALSE(required<LaunchAgent>().resumeId);
  hear(AgentReady{});
  CHECK(required<StartTurn>().handoffBefore == state.activeRun->firstItem);
  CHECK(items.rbegin()->second.is<SystemNotice>());
}

TEST_CASE_METHOD(Rig, "A fresh context has neither resume nor history") {
  begin("one");
  finishTurn();
  SendMessage fresh = message("two");
  fresh.freshContext = true;
  give(fresh);
  exit();
  CHECK_FALSE(required<LaunchAgent>().resumeId);
  hear(AgentReady{});
  CHECK_FALSE(required<StartTurn>().handoffBefore);
}

TEST_CASE_METHOD(Rig, "A request is answered once, or ends with its agent") {
  begin("one");
  hear(RequestOpened{"key", RequestKind::UserInput, "", {{.id = "q", .question = "Which?"}}});
  const RequestId id = state.thread.pendingRuntimeRequest.value().id;
  const Respond answer{id, {.decision = Decision::Accept, .answers = {{"q", {"this"}}}}};
  CHECK(refusalOf(Respond{id, {Decision::Accept}}) == ErrorCode::InvalidRequest);

  SECTION("answered") {
    give(answer);
    CHECK(required<AnswerAgent>().key == "key");
    CHECK(requests.at(id).status == RequestStatus::Resolved);
  }
  SECTION("withdrawn") {
    hear(RequestWithdrawn{"key"});
    CHECK(requests.at(id).status == RequestStatus::Cancelled);
  }
  SECTION("the agent dies") {
    exit();
    CHECK(requests.at(id).status == RequestStatus::Expired);
  }
  CHECK(refusalOf(answer) == ErrorCode::RequestNotFound);
}

TEST_CASE_METHOD(Rig, "A turn with no words and no tool is no result") {
  const RunId run = begin("one");
  hear(TextDelta{"a", TextKind::Reasoning, "hmm"});
  hear(TextDelta{.key = "b", .text = "thrown away"});
  hear(TextEnded{"b", ItemStatus::Cancelled});
  finishTurn(" \n");
  CHECK(status(run) == "failed: empty_result");

  const RunId next = send("two");
  hear(ItemUpdated{"c", ItemStatus::Completed, CommandExecution{"true"}});
  hear(TurnEnded{});
  CHECK(status(next) == "completed");
}

TEST_CASE_METHOD(Rig, "The last words of an earlier agent do not answer the next run") {
  begin("one");
  hear(AgentFailed{{FailureCode::ProviderError, "Broken."}});
  const RunId next = send("two");
  hear(TextDelta{.key = "a", .text = "late"});
  exit();
  hear(AgentReady{});
  hear(TurnEnded{});
  CHECK(status(next) == "failed: empty_result");
}

TEST_CASE_METHOD(Rig, "Messages and tool output past their limits keep the head and the tail") {
  begin("one");
  hear(TextDelta{.key = "a", .text = "head"});
  for (int count = 0; count < 9; ++count) {
    hear(TextDelta{.key = "a", .text = std::string(1U << 20U, 'x')});
  }
  hear(TextDelta{.key = "a", .text = "tail"});
  hear(TextEnded{"a"});
  hear(ItemUpdated{
      "b", ItemStatus::Completed, CommandExecution{}, {}, "head" + std::string(5000, 'x') + "tail"});
  for (const auto& [ordinal, limit] :
       {std::pair{1, maxMessageBytes}, std::pair{2, context.toolOutputBytes}}) {
    const std::string& text = items.at(ordinal).text;
    CHECK(text.size() <= limit);
    CHECK((text.starts_with("head") && text.contains("bytes cut") && text.ends_with("tail")));
  }
}

TEST_CASE_METHOD(Rig, "Archiving and deleting stop the work") {
  const RunId run = begin("one");
  const RunId next = send("two");

  SECTION("an archive keeps the queue") {
    give(Organize{Arrangement::Archive});
    CHECK(refusalOf(message("three")) == ErrorCode::ThreadNotSendable);
    CHECK(refusalOf(ResumeQueue{}) == ErrorCode::ThreadNotSendable);
    give(Organize{Arrangement::Unarchive});
    CHECK(queued() == "two");
  }
  SECTION("a deletion cancels it") {
    give(Organize{Arrangement::Delete});
    CHECK(status(next) == "cancelled: stopped");
  }
  exit();
  CHECK(status(run) == "interrupted: stopped");
  CHECK_FALSE(state.isActive());
}

TEST_CASE_METHOD(Rig, "A message or a failure wakes a settled or snoozed thread") {
  CHECK(refusalOf(Organize{Arrangement::Snooze, context.now}) == ErrorCode::InvalidRequest);
  give(Organize{Arrangement::Settle});
  CHECK(state.thread.settledAt);
  begin("one");
  CHECK_FALSE(state.thread.settledAt);
  CHECK(refusalOf(Organize{Arrangement::Settle}) == ErrorCode::InvalidRequest);
  give(Organize{Arrangement::Snooze, context.now + 1h});
  CHECK(state.thread.snoozedUntil);
  exit();
  CHECK_FALSE(state.thread.snoozedUntil);
}

} // namespace
} // namespace t3::core
