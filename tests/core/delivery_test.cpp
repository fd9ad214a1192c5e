// Messages that an agent has not taken, modes of queued messages, and what cut turns have used.

#include "rig.hpp"

namespace t3::core {
namespace {

using namespace std::chrono_literals;

struct Delivering : Rig {
  Delivering() {
    context.provider = [](const std::string& id) {
      return ProviderTraits{.driver = id, .canSteer = true, .confirmsPrompts = true};
    };
  }

  RunId beginTaken(const std::string& text) {
    RunId run = begin(text);
    hear(PromptSettled{required<StartTurn>().prompt.id});
    return run;
  }

  /// The statuses of the items that show a message with these words.
  [[nodiscard]] std::string shown(std::string_view words) const {
    std::string statuses;
    for (const auto& [ordinal, item] : items) {
      if (item.is<UserMessage>() && item.text.contains(words)) {
        statuses += fmt::format("{}{}", statuses.empty() ? "" : " ", nameOf(item.status));
      }
    }
    return statuses;
  }
};

TEST_CASE_METHOD(Delivering, "A steer is delivered once the agent shows it") {
  beginTaken("work");
  send("careful", SendMode::Steer);
  const std::string id = required<SteerTurn>().prompt.id;
  hear(TextDelta{.key = "a", .text = "Still at the first."});
  CHECK(shown("careful") == "pending");
  hear(PromptSettled{id});
  CHECK(shown("careful") == "completed");
  exit();
  CHECK(queued().empty());
  CHECK_FALSE(state.activeRun);
}

TEST_CASE_METHOD(Delivering, "Steers that were not taken go to the head of the queue, in order") {
  beginTaken("work");
  send("later");
  send("one", SendMode::Steer);
  send("two", SendMode::Steer);
  context.placeFree = false;
  bool held = false;
  SECTION("after a stop, which holds them") {
    held = true;
    give(Interrupt{.holdQueue = true});
    exit();
  }
  SECTION("after an interrupt") {
    give(Interrupt{});
    exit();
  }
  SECTION("after a failure") {
    hear(TurnEnded{TurnOutcome::Failed});
  }
  SECTION("after the agent's exit") {
    exit();
  }
  CHECK(queued() == "one two later");
  CHECK(state.queue.front().queueHeld == held);
  CHECK(shown("one") == "cancelled");
}

TEST_CASE_METHOD(Delivering, "A steer that the agent refuses follows the turn that completes") {
  beginTaken("work");
  send("careful", SendMode::Steer);
  hear(PromptSettled{required<SteerTurn>().prompt.id, PromptFate::Returned});
  finishTurn();
  CHECK(required<StartTurn>().prompt.text == "careful");
  finishTurn();
  CHECK(shown("careful") == "cancelled completed");
}

TEST_CASE_METHOD(Delivering,
                 "A task's result that was not taken goes with the prompt that continues the turn") {
  context.continuesAfterRestart = true;
  beginTaken("work");
  give(TaskOpened{{.id = {"task"}}});
  give(TaskEnded{{.id = {"task"}, .status = RunStatus::Completed, .summary = "forty-two"}});
  wait(1s);
  REQUIRE(effect<SteerTurn>());
  exit(FailureCode::AgentLost);
  hear(AgentReady{});
  CHECK_THAT(prompts.back(), Catch::Contains("forty-two") && Catch::Contains("Carry on"));
  CHECK(shown("forty-two") == "pending");
  finishTurn();
  CHECK(shown("forty-two") == "completed");
  CHECK(queued().empty());
}

TEST_CASE_METHOD(Delivering, "A first message that no agent took is quoted in the next prompt") {
  send("build it");
  give(Interrupt{.holdQueue = true});
  exit();
  CHECK(shown("build it") == "pending");
  SECTION("and in no later one") {
    beginTaken("go on");
    finishTurn();
    send("more");
    CHECK_THAT(prompts.at(0), Catch::Contains("build it") && Catch::EndsWith("go on"));
    CHECK(prompts.at(1) == "more");
    CHECK(shown("build it") == "completed");
  }
  SECTION("unless that is the same message") {
    SendMessage again = message("build it");
    again.message.id = {"again"};
    give(again);
    hear(AgentReady{});
    CHECK(prompts.back() == "build it");
    CHECK(shown("build it") == "failed pending");
  }
  SECTION("unless that is a command of the CLI's") {
    beginTaken("/compact now");
    hear(TurnEnded{.wasCommand = true});
    CHECK(prompts.back() == "/compact now");
    CHECK(shown("build it") == "pending");
  }
  SECTION("but not for ever") {
    for (const std::string text : {"a", "b", "c", "d"}) {
      begin(text);
      exit();
    }
    CHECK(shown("build it") == "failed");
    CHECK_FALSE(prompts.back().contains("build it"));
  }
}

TEST_CASE_METHOD(Delivering, "A history that is handed over goes with each prompt until one is taken") {
  beginTaken("work");
  finishTurn();
  give(Configure{.modelSelection = ModelSelection{"other"}});
  send("one");
  exit();
  hear(SessionBound{"new"});
  hear(AgentReady{});
  CHECK(required<StartTurn>().handoffBefore);
  hear(TurnEnded{TurnOutcome::Failed});
  send("two");
  CHECK(required<StartTurn>().handoffBefore);
  finishTurn();
  send("three");
  CHECK_FALSE(required<StartTurn>().handoffBefore);
}

TEST_CASE_METHOD(Rig, "An agent that confirms nothing has taken the prompt that it works on") {
  begin("work");
  hear(Notice{"Retrying."});
  CHECK(items.at(0).status == ItemStatus::Pending);
  hear(TextDelta{.key = "a", .text = "On it."});
  CHECK(items.at(0).status == ItemStatus::Completed);
}

TEST_CASE_METHOD(Delivering, "A queued message runs in the mode in which it was sent") {
  beginTaken("work");
  give(Configure{.interactionMode = InteractionMode::Plan});
  CHECK(give(message("plan it", SendMode::Auto)).delivery == Delivery::Queued);
  give(Configure{.interactionMode = InteractionMode::Default});
  finishTurn();
  exit();
  CHECK(required<LaunchAgent>().setup.interactionMode == InteractionMode::Plan);
}

TEST_CASE_METHOD(Delivering, "A message that queues behind held ones is held too") {
  beginTaken("work");
  send("held");
  give(Interrupt{.holdQueue = true});
  exit();
  beginTaken("at once");
  send("later");
  finishTurn();
  CHECK(queued() == "held later");
  give(ResumeQueue{});
  CHECK(prompts.back() == "held");
}

TEST_CASE_METHOD(Delivering, "An idle agent is replaced when its conversation has gone on elsewhere") {
  beginTaken("work");
  finishTurn();
  context.wasAnsweredAfter = [](Time) { return true; };
  send("more");
  CHECK(effect<StopAgent>());
  exit();
  CHECK(required<LaunchAgent>().resumeId == "native");
  hear(AgentReady{});
  CHECK(prompts.back() == "more");
}

TEST_CASE_METHOD(Delivering, "A run keeps what it has used, however it ends") {
  const RunId run = beginTaken("work");
  hear(UsageSoFar{{100, 0, 10}});
  hear(UsageSoFar{{200, 0, 20}});
  SECTION("with its agent's exit") {
    hear(UsageAdded{{100, 0, 10}});
    exit();
  }
  SECTION("before its subagent") {
    hear(BackgroundChanged{{{"child", "Look", true}}});
    hear(TextDelta{.key = "a", .text = "Started."});
    hear(TurnEnded{.usage = Usage{200, 0, 20}});
    hear(UsageAdded{{100, 0, 10}});
    CHECK(required<RecordUsage>().usage.inputTokens == 100);
  }
  CHECK(runs.at(run).usage.value().inputTokens == 300);
  CHECK(runs.at(run).usage.value().outputTokens == 30);
}

} // namespace
} // namespace t3::core
