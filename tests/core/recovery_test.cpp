// Going on after a restart or a usage limit, and requests for secrets.

#include "rig.hpp"

namespace t3::core {
namespace {

using namespace std::chrono_literals;

struct Rebooting : Rig {
  Rebooting() { context.continuesAfterRestart = true; }

  void stopDaemon() {
    context.online = false;
    give(DaemonStopping{});
    wait(interruptGrace);
    exit();
  }

  void startDaemon() {
    context.online = true;
    give(Recover{});
  }
};

TEST_CASE_METHOD(Rebooting, "A run that is cut off goes on in the same conversation, ahead of the queue") {
  const RunId cut = begin("work");
  send("later");
  if (GENERATE(true, false)) {
    stopDaemon();
    CHECK(status(cut) == "interrupted: daemon_stopped");
    CHECK_FALSE(runs.contains(successorOf(cut)));
    startDaemon();
  } else {
    exit(FailureCode::AgentLost);
    CHECK(status(cut) == "interrupted: agent_lost");
  }
  CHECK(required<LaunchAgent>().resumeId == "native");
  hear(AgentReady{});
  CHECK(status(successorOf(cut)) == "running");
  CHECK(prompts.back().contains("Carry on"));
  CHECK(queued() == "later");
}

TEST_CASE_METHOD(Rebooting, "A turn is recovered three times, and then needs a message") {
  RunId run = begin("work");
  for (int round = 0; round < 3; ++round) {
    exit(FailureCode::AgentLost);
    hear(AgentReady{});
    run = successorOf(run);
    REQUIRE(status(run) == "running");
  }
  exit(FailureCode::AgentLost);
  CHECK(status(run) == "failed: agent_lost");
  CHECK(state.thread.lastError.value().contains("3 times"));
  CHECK_FALSE(state.isActive());
}

TEST_CASE_METHOD(Rebooting, "A thread that waits for a person, is snoozed or was stopped is left alone") {
  begin("work");
  const std::array<Input, 4> reasons{AgentSaid{RequestOpened{"key"}}, AskSecret{{"secret"}},
                                     Organize{Arrangement::Snooze, context.now + 1h}, Interrupt{}};
  give(reasons.at(GENERATE(0U, 1U, 2U, 3U)));
  if (GENERATE(true, false)) {
    stopDaemon();
    startDaemon();
  } else {
    exit(FailureCode::AgentLost);
  }
  CHECK(runs.size() == 1);
  CHECK_FALSE(state.isActive());
}

TEST_CASE_METHOD(Rebooting, "A stop while the daemon is down cancels the continuation") {
  begin("work");
  stopDaemon();
  give(Interrupt{.holdQueue = GENERATE(true, false)});
  startDaemon();
  CHECK(runs.size() == 1);
}

TEST_CASE_METHOD(Rebooting, "A prompt that no agent had yet only waits for the next daemon") {
  const RunId run = send("work");
  stopDaemon();
  CHECK(status(run) == "queued");
  startDaemon();
  hear(AgentReady{});
  CHECK(prompts == std::vector<std::string>{"work"});
}

TEST_CASE_METHOD(Rebooting, "A prompt that may not have arrived is neither sent again nor continued") {
  const RunId run = begin("work");
  give(AgentExited{{FailureCode::AgentLost, "Gone."}, true});
  CHECK(status(run) == "failed: delivery_uncertain");
  CHECK_FALSE(state.isActive());
}

TEST_CASE_METHOD(Rebooting, "An agent hears that its background work was lost") {
  begin("work");
  hear(BackgroundChanged{{{"job", "A monitor"}}});
  finishTurn();
  exit(FailureCode::AgentLost);
  hear(AgentReady{});
  CHECK(prompts.back().contains("were lost"));
}

struct Limited : Rig {
  Time resetAt = context.now + 2h;

  void hitLimit() {
    hear(TurnEnded{TurnOutcome::Failed, Failure{FailureCode::UsageLimit, "Limit.", resetAt}});
  }

  void reachReset() {
    context.now = resetAt;
    resetAt += 2h;
    give(ResumeAfterLimit{});
  }
};

TEST_CASE_METHOD(Limited, "A limited thread resumes once, at the reset and after any snooze") {
  context.resumesAfterLimit = context.snoozesAtLimit = true;
  const RunId run = begin("work");
  hitLimit();
  CHECK(status(run) == "failed: usage_limit");
  CHECK(state.thread.snoozedUntil == resetAt);
  give(Organize{Arrangement::Snooze, resetAt + 2h});
  reachReset();
  CHECK(runs.size() == 1);
  reachReset();
  finishTurn();
  give(ResumeAfterLimit{});
  CHECK(runs.size() == 2);
  CHECK(status(successorOf(run)) == "completed");
}

TEST_CASE_METHOD(Limited, "A resume is cancelled by a choice, a stop, an archive, settling or a message") {
  context.resumesAfterLimit = true;
  const RunId run = begin("work");
  hitLimit();
  const std::array<Input, 5> ways{ChooseLimitRecovery{false}, Interrupt{.holdQueue = true},
                                  Organize{Arrangement::Archive}, Organize{Arrangement::Settle},
                                  message("other")};
  give(ways.at(GENERATE(0U, 1U, 2U, 3U, 4U)));
  give(ChooseLimitRecovery{});
  reachReset();
  CHECK_FALSE(runs.contains(successorOf(run)));
}

TEST_CASE_METHOD(Limited, "Nothing is armed for a reset that has passed, or that is a day old") {
  begin("work");
  const bool passed = GENERATE(true, false);
  resetAt = passed ? context.now : resetAt;
  hitLimit();
  context.now = resetAt + (passed ? 0h : 25h);
  CHECK(refusalOf(ChooseLimitRecovery{true}) == ErrorCode::InvalidRequest);
}

TEST_CASE_METHOD(Limited, "Resumes that only meet the limit again come to an end") {
  context.resumesAfterLimit = true;
  begin("work");
  for (int round = 0; round < 10; ++round) {
    hitLimit();
    reachReset();
  }
  CHECK(runs.size() == 6);
  CHECK(items.rbegin()->second.text.contains("does not resume by itself"));
}

TEST_CASE_METHOD(Limited, "A task stays open for a resume, and fails when that is cancelled") {
  context.resumesAfterLimit = true;
  SendMessage brief = message("brief");
  brief.task = {.id = {"task"}, .parentThreadId = {"parent"}};
  give(brief);
  hear(AgentReady{});
  hitLimit();
  CHECK_FALSE(tasks.at({"task"}).completedAt);
  give(ChooseLimitRecovery{false});
  CHECK(tasks.at({"task"}).status == RunStatus::Failed);
}

TEST_CASE_METHOD(Limited, "A limited run moves to each fallback once, with the history") {
  context.fallback = [](const std::vector<std::string>& exhausted) {
    return exhausted.back() == "spare" ? std::nullopt : std::optional(ModelSelection{"spare"});
  };
  const RunId run = begin("work");
  hitLimit();
  exit();
  CHECK(required<LaunchAgent>().setup.modelSelection.instanceId == "spare");
  hear(AgentReady{});
  CHECK(required<StartTurn>().handoffBefore);
  CHECK(status(run) == "running");
  hitLimit();
  CHECK(status(run) == "failed: usage_limit");
}

TEST_CASE_METHOD(Rig, "A secret cannot be answered in the conversation, and its request ends with the turn") {
  begin("work");
  give(AskSecret{{"secret"}, {.label = "Key", .fields = {"secret"}}});
  CHECK(refusalOf(Respond{{"secret"}, {Decision::Accept, "", {{"secret", {"hunter2"}}}}}) ==
        ErrorCode::InvalidRequest);
  finishTurn();
  CHECK(requests.at({"secret"}).status == RequestStatus::Cancelled);
}

TEST_CASE_METHOD(Rig, "A paused thread holds a schedule's message, and refuses news") {
  give(Interrupt{.holdQueue = true});
  SendMessage send = message("alert");
  send.cause = SendCause::News;
  CHECK(refusalOf(send) == ErrorCode::ThreadNotSendable);
  send.cause = SendCause::Schedule;
  CHECK(runs.at(give(send).runId.value()).queueHeld);
  give(ResumeQueue{});
  CHECK(effect<LaunchAgent>());
}

} // namespace
} // namespace t3::core
