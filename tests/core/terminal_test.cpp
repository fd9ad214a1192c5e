// Slash commands, and a conversation that a person has in the provider's own terminal interface.

#include "rig.hpp"

namespace t3::core {
namespace {

TEST_CASE_METHOD(Rig, "A command has a turn of its own, and a path or an agent's message is text") {
  begin("first");
  CHECK(give(message("/greet Ada", SendMode::Steer)).delivery == Delivery::Queued);
  CHECK(refusalOf(PromoteQueued{state.queue.front().id}) == ErrorCode::ThreadNotSendable);
  for (const std::string path : {"/tmp is full", "/greet/a.c"}) {
    send(path, SendMode::Steer);
    CHECK(prompts.back() == path);
  }
  SendMessage fromAgent = message("/greet Bea", SendMode::Steer);
  fromAgent.message.sender = ThreadId{"other"};
  give(fromAgent);
  CHECK(prompts.back() == "\u2060 /greet Bea");

  give(ReceiveTransfer{{"merge", {"fork"}, "merged"}});
  finishTurn();
  CHECK(prompts.back() == "/greet Ada");
  finishTurn();
  send("next");
  CHECK(prompts.back() == "next\n\nmerged");
}

TEST_CASE_METHOD(Rig, "An attached thread starts nothing, and its time in the terminal is a turn") {
  const TakeOver takeOver{{"terminal", "steerable", "native"}};
  const HandBack handBack{"terminal", {{Role::User, "typed"}, {Role::Assistant, "said"}}};
  CHECK(refusalOf(takeOver) == ErrorCode::InvalidRequest);
  begin("first");
  CHECK(refusalOf(takeOver) == ErrorCode::InvalidRequest);
  finishTurn();
  const RunId run = give(takeOver).runId.value();
  CHECK(effect<StopAgent>() != nullptr);
  exit();
  const RunId later = send("later", SendMode::Auto);
  CHECK(explain(state.thread) == "attached in a terminal");
  CHECK_FALSE(idleSince(state.thread));
  for (const Input& input :
       std::vector<Input>{takeOver, Revert{}, StopIdleAgent{}, Organize{Arrangement::Settle},
                          MoveToWorktree{}, HandBack{"another"}}) {
    CHECK(refusalOf(input) == ErrorCode::InvalidRequest);
  }
  give(DaemonStopping{});
  give(Recover{});
  CHECK(status(later) == "queued");

  SECTION("which ends when it is handed back") {
    give(handBack);
    CHECK(status(run) == "completed");
    CHECK(status(later) == "starting");
  }
  SECTION("which a stop ends only once its messages are in") {
    give(Interrupt{.holdQueue = true});
    CHECK(status(run) == "waiting");
    give(handBack);
    CHECK(status(run) == "interrupted: stopped");
    CHECK(status(later) == "queued");
  }
  CHECK(items.at(runs.at(run).replyItem.value()).text == "said");
}

} // namespace
} // namespace t3::core
