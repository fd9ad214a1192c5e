#include "rig.hpp"

namespace t3::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration gathered = 1s;

DelegatedTask taskNamed(const std::string& id, std::optional<RunStatus> status = {}) {
  return {.id = {id},
          .parentThreadId = {"parent"},
          .childThreadId = {"child of " + id},
          .status = status,
          .summary = "result of " + id};
}

template <class Kind>
const Kind* told(const Rig& rig) {
  for (const Effect& effect : rig.effects) {
    const auto* tell = effect.as<Tell>();
    if (const auto* found = tell != nullptr ? tell->input.as<Kind>() : nullptr) {
      return found;
    }
  }
  return nullptr;
}

struct Parent : Rig {
  Parent() {
    begin("delegate");
    give(TaskOpened{taskNamed("a")});
    give(TaskOpened{taskNamed("b")});
  }

  void end(const std::string& id) { give(TaskEnded{taskNamed(id, RunStatus::Completed)}); }
};

struct Worker : Rig {
  RunId start(DelegatedTask task = taskNamed("t")) {
    SendMessage brief = message("brief");
    brief.message.sender = task.parentThreadId;
    brief.task = std::move(task);
    RunId run = give(brief).runId.value();
    hear(AgentReady{});
    return run;
  }

  void withCheck(Check check) {
    give(CreateThread{.thread = state.thread, .reuse = true, .check = std::move(check)});
  }

  [[nodiscard]] const DelegatedTask& task() const { return tasks.at({"t"}); }
};

TEST_CASE_METHOD(Parent, "Results that arrive together make one wake") {
  const bool idle = GENERATE(false, true);
  if (idle) {
    finishTurn();
  }
  end("a");
  end("b");
  end("b");
  wait(gathered);
  wait(gathered);
  REQUIRE(prompts.size() == 2);
  CHECK((prompts[1].contains("result of a") && prompts[1].contains("result of b")));
  CHECK(runs.size() == (idle ? 2 : 1));
}

TEST_CASE_METHOD(Parent, "A result joins a wake that waits for a place") {
  finishTurn();
  context.placeFree = false;
  end("a");
  wait(gathered);
  end("b");
  context.placeFree = true;
  wait(gathered);
  REQUIRE(prompts.size() == 2);
  CHECK(prompts[1].contains("result of b"));
}

TEST_CASE_METHOD(Parent, "No wake tells what the parent has read, or has cancelled") {
  context.blockedOnWait = true;
  end("a");
  wait(gathered);
  give(Acknowledge{{"a"}, true});
  context.blockedOnWait = false;
  give(CancelChild{{"b"}});
  CHECK(told<StopTask>(*this));
  end("b");
  finishTurn();
  wait(gathered);
  CHECK(prompts.size() == 1);
  CHECK(state.thread.pendingTaskCount == 0);
}

TEST_CASE_METHOD(Parent, "Stopping a parent that waits cancels its tasks, and does not pass for done") {
  finishTurn();
  end("a");
  give(Interrupt{.holdQueue = true});
  CHECK(told<StopTask>(*this)->taskId.value == "b");
  exit();
  end("b");
  wait(gathered);
  CHECK(prompts.size() == 1);
  CHECK(state.thread.status == ThreadStatus::Interrupted);

  SendMessage fromAgent = message("go on");
  fromAgent.message.sender = ThreadId{"other"};
  CHECK(refusalOf(fromAgent) == ErrorCode::ThreadNotSendable);
  CHECK(status(send("go on")) == "starting");
}

TEST_CASE_METHOD(Rig, "Turns that only agents ask for end at the limit") {
  context.automaticTurns = 2;
  begin("one");
  finishTurn();
  SendMessage ping = message("ping");
  ping.message.sender = ThreadId{"other"};
  for (int turn = 0; turn < 2; ++turn) {
    give(ping);
    finishTurn();
  }
  CHECK(status(give(ping).runId.value()) == "failed: loop_detected");
  CHECK(refusalOf(ping) == ErrorCode::ThreadNotSendable);
  CHECK(status(send("from a person")) == "running");
}

TEST_CASE_METHOD(Worker, "A task ends only after its own tasks, with its last reply") {
  start();
  give(TaskOpened{taskNamed("below")});
  finishTurn("waiting");
  CHECK_FALSE(told<TaskEnded>(*this));
  give(TaskEnded{taskNamed("below", RunStatus::Failed)});
  wait(gathered);
  finishTurn("final");
  REQUIRE(told<TaskEnded>(*this));
  CHECK(task().summary == "final");
  CHECK(task().status == RunStatus::Completed);
}

TEST_CASE_METHOD(Worker, "A check decides whether a run has completed") {
  withCheck({.command = "make test", .retries = 1, .approved = true});
  const RunId run = start();
  finishTurn("All tests pass.");
  CHECK(status(run) == "waiting");
  give(JobOutput{"1 failed"});
  give(JobEnded{"exited with code 1", 1});
  CHECK(prompts.back().contains("1 failed"));
  finishTurn("Now they pass.");

  SECTION("when it passes") {
    give(JobEnded{.exitCode = 0});
    CHECK(task().status == RunStatus::Completed);
    CHECK(task().verification->attempts == 2);
  }
  SECTION("when it fails for the last time") {
    give(JobEnded{"exited with code 1", 1});
    CHECK(status(run) == "failed: verification_failed");
    CHECK(task().status == RunStatus::Failed);
  }
  SECTION("and one that is stopped proves nothing") {
    give(Interrupt{});
    give(JobEnded{.exitCode = 0});
    exit();
    CHECK(task().status == RunStatus::Interrupted);
  }
}

TEST_CASE_METHOD(Worker, "A check that needs approval waits for it, whatever becomes of the agent") {
  withCheck({.command = "make test"});
  const RunId run = start();
  finishTurn();
  exit();
  CHECK_FALSE(state.control.job);
  const bool allowed = GENERATE(false, true);
  give(Respond{state.thread.pendingRuntimeRequest.value().id,
               {allowed ? Decision::Accept : Decision::Decline}});
  CHECK(state.control.job.has_value() == allowed);
  CHECK(status(run) == (allowed ? "waiting" : "failed: verification_failed"));
}

TEST_CASE_METHOD(Worker, "A check that was put off for background work runs when that ends") {
  withCheck({.command = "make test", .approved = true});
  start();
  hear(BackgroundChanged{{{"job", "build"}}});
  give(AwaitJobs{{"job"}});
  finishTurn();
  CHECK_FALSE(state.control.job);
  hear(BackgroundChanged{});
  CHECK_FALSE(told<TaskEnded>(*this));
  give(JobEnded{.exitCode = 0});
  CHECK(task().verification->status == Verdict::Passed);
}

TEST_CASE_METHOD(Worker, "A run that put off its check does not pass for checked when its task is stopped") {
  withCheck({.command = "make test", .approved = true});
  const RunId run = start();
  give(TaskOpened{taskNamed("below")});
  skipsCheckpoints = false;
  finishTurn();
  give(StopTask{{"t"}, {FailureCode::Stopped, "Stopped."}});
  CHECK(runs.at(run).awaitsTasks);
}

TEST_CASE_METHOD(Worker, "A task past its deadline or budget fails, and takes those below it") {
  DelegatedTask limited = taskNamed("t");
  limited.deadline = context.now + 1min;
  limited.maxTokens = 100;
  start(limited);
  give(TaskOpened{taskNamed("below")});
  hear(UsageSoFar{{.outputTokens = 40}});
  hear(UsageSoFar{{.outputTokens = 60}});
  CHECK(told<UsageBelow>(*this)->usage.outputTokens == 20);

  const bool late = GENERATE(false, true);
  if (late) {
    wait(1min);
  } else {
    give(UsageBelow{{.inputTokens = 41}});
  }
  CHECK(told<StopTask>(*this));
  exit();
  CHECK(task().status == RunStatus::Failed);
  CHECK(task().failure->code == (late ? FailureCode::DeadlineExceeded : FailureCode::BudgetExceeded));
}

TEST_CASE_METHOD(Worker, "A stop ends a task whose run waits behind another") {
  begin("from a person");
  const RunId run = start();
  give(Interrupt{.holdQueue = true});
  exit();
  CHECK(task().status == RunStatus::Cancelled);
  CHECK(status(run) == "cancelled: stopped");
}

TEST_CASE_METHOD(Worker, "A task that follows another waits for it") {
  DelegatedTask follower = taskNamed("t");
  follower.after = {{"first"}};
  const RunId run = start(follower);
  CHECK(status(run) == "queued");
  const bool completed = GENERATE(false, true);
  give(DependencyEnded{taskNamed("first", completed ? RunStatus::Completed : RunStatus::Failed)});
  hear(AgentReady{});
  if (completed) {
    CHECK(prompts.at(0).contains("result of first"));
  } else {
    CHECK(task().status == RunStatus::Cancelled);
    CHECK(task().failure->code == FailureCode::DependencyFailed);
  }
}

} // namespace
} // namespace t3::core
