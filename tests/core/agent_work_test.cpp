// Background work, approval rules, plans and imports.

#include "rig.hpp"

namespace t3::core {
namespace {

using namespace std::chrono_literals;

RequestOpened command(const std::string& text) {
  return {.key = "k", .kind = RequestKind::Command, .prompt = text, .tool = "Bash", .command = text};
}

RequestOpened edit(std::vector<std::string> paths) {
  return {.key = "k", .kind = RequestKind::FileChange, .tool = "Edit", .paths = std::move(paths)};
}

Ruling rulingOn(const std::vector<ApprovalRule>& rules, const RequestOpened& request) {
  const auto found = findRule(rules, request, "/project");
  return found ? rules[*found].decision : Ruling::Ask;
}

void leaveBackgroundWork(Rig& rig) {
  rig.begin("first");
  rig.hear(ItemUpdated{.key = "sub", .detail = Subagent{"Look around."}, .background = true});
  rig.hear(BackgroundChanged{{{"job", "Looking"}}});
  rig.finishTurn();
}

RunId latestRun(const Rig& rig) {
  return rig.state.thread.latestRunId.value();
}

TEST_CASE("An agent with background work is working, and is not reaped") {
  Rig rig;
  leaveBackgroundWork(rig);
  CHECK(rig.status(latestRun(rig)) == "completed");
  CHECK(rig.state.thread.status == ThreadStatus::Running);
  CHECK_FALSE(attentionOf(rig.state.thread));
  rig.wait(5h);
  CHECK_FALSE(rig.effect<StopAgent>());

  rig.hear(ItemUpdated{.key = "sub", .status = ItemStatus::Completed, .text = "Found it."});
  CHECK(rig.items.at(1).text == "Found it.");
  rig.hear(TurnBegan{});
  rig.hear(BackgroundChanged{});
  const RunId own = latestRun(rig);
  CHECK(rig.runs.at(own).selfStarted);
  rig.send("second");
  CHECK(rig.queued() == "second");
  rig.finishTurn("Late news.");
  CHECK(rig.items.at(rig.runs.at(own).replyItem.value()).text == "Late news.");
  rig.finishTurn();
  CHECK(attentionOf(rig.state.thread) == Attention::Review);
  rig.wait(10min);
  CHECK(rig.effect<StopAgent>());
}

TEST_CASE("A job that goes on is taken for a server, but a subagent is waited for") {
  Rig rig;
  const bool isSubagent = GENERATE(false, true);
  rig.begin("first");
  rig.hear(BackgroundChanged{{{"job", "Serving", isSubagent}}});
  rig.finishTurn();
  CHECK(rig.state.thread.state == WorkState::Working);
  rig.wait(11s);
  CHECK((rig.state.thread.state == WorkState::Working) == isSubagent);
  CHECK(attentionOf(rig.state.thread).has_value() != isSubagent);
  rig.give(Interrupt{.holdQueue = true});
  rig.exit();
  CHECK(rig.status(latestRun(rig)) == (isSubagent ? "interrupted: stopped" : "completed"));
}

TEST_CASE("Background work that is cut off does not pass for done") {
  Rig rig;
  leaveBackgroundWork(rig);
  const auto [input, ending] = GENERATE(table<std::optional<Input>, std::string>({
      {std::nullopt, "failed: agent_exited"},
      {Interrupt{.holdQueue = true}, "interrupted: stopped"},
      {DaemonStopping{}, "interrupted: daemon_stopped"},
  }));
  if (input) {
    rig.give(*input);
    CHECK(rig.effect<StopAgent>());
  }
  rig.exit();
  CHECK(rig.status(latestRun(rig)) == ending);
  CHECK(rig.items.at(1).status != ItemStatus::Completed);
}

TEST_CASE("A failed turn takes its own requests along, and leaves a subagent's") {
  Rig rig;
  rig.begin("first");
  rig.hear(RequestOpened{.key = "own"});
  rig.hear(RequestOpened{.key = "subagent's", .background = true});
  rig.hear(TurnEnded{TurnOutcome::Failed});
  REQUIRE(rig.state.pendingRequests.size() == 1);
  CHECK(rig.state.pendingRequests.front().key == "subagent's");
  rig.exit();
  CHECK(rig.state.pendingRequests.empty());
}

TEST_CASE("The first approval rule that matches wins") {
  const std::vector<ApprovalRule> rules{{.command = "rm *", .decision = Ruling::Deny},
                                        {.command = "git push*", .decision = Ruling::Ask},
                                        {.command = "git *", .decision = Ruling::Allow},
                                        {.path = "*.env", .decision = Ruling::Deny},
                                        {.tool = "file-change", .path = "src/*", .decision = Ruling::Allow}};
  CHECK(rulingOn(rules, command("git status")) == Ruling::Allow);
  CHECK(rulingOn(rules, command("git push origin")) == Ruling::Ask);
  CHECK(rulingOn(rules, command("ls")) == Ruling::Ask);
  CHECK(rulingOn(rules, command("git status &&  rm  -rf x")) == Ruling::Deny);
  CHECK(rulingOn(rules, edit({"/project/src/a/b.c", "src/c.c"})) == Ruling::Allow);
  CHECK(rulingOn(rules, edit({"src/a.c", "README.md"})) == Ruling::Ask);
  CHECK(rulingOn(rules, edit({"src/../../etc/passwd"})) == Ruling::Ask);
  CHECK(rulingOn(rules, edit({"src/a.c", "/elsewhere/.env"})) == Ruling::Deny);
  CHECK(rulingOn(rules, edit({})) == Ruling::Ask);
}

TEST_CASE("No rule allows a compound command, an unknown one or a question") {
  const std::vector<ApprovalRule> everything{{.decision = Ruling::Allow}};
  CHECK(rulingOn(everything, command("git log --oneline")) == Ruling::Allow);
  for (const char* text : {"git log; id", "git log && id", "git log | sh", "git log & id", "git log $(id)",
                           "git log `id`", "git log\nid", "git log > file", "git log <(id)"}) {
    CAPTURE(text);
    CHECK(rulingOn(everything, command(text)) == Ruling::Ask);
  }
  CHECK(rulingOn(everything, {.kind = RequestKind::Command, .prompt = "ls"}) == Ruling::Ask);
  CHECK(rulingOn(everything, {.kind = RequestKind::UserInput}) == Ruling::Ask);
}

TEST_CASE("A rule answers at once and is recorded, but allows nothing in plan mode") {
  Rig rig;
  rig.context.approvalRules = {{.command = "make", .decision = Ruling::Allow}};
  const bool plans = GENERATE(false, true);
  rig.give(Configure{.interactionMode = plans ? InteractionMode::Plan : InteractionMode::Default});
  rig.begin("first");
  rig.hear(command("make"));
  CHECK(rig.state.pendingRequests.size() == (plans ? 1 : 0));
  if (!plans) {
    CHECK(rig.required<AnswerAgent>().response.decision == Decision::Accept);
    CHECK(rig.items.at(1).title == "Allowed by approval rule 1");
  }
}

TEST_CASE(
    "What a provider leaves to a person can be denied by a rule but not allowed, and shows its reason") {
  RequestOpened marked = command("make");
  marked.reason = "It needs\nthe network.";
  marked.needsPerson = true;
  CHECK(rulingOn({{.decision = Ruling::Allow}, {.command = "make", .decision = Ruling::Deny}}, marked) ==
        Ruling::Deny);
  Rig rig;
  rig.context.approvalRules = {{.command = "make", .decision = Ruling::Allow}};
  rig.begin("first");
  rig.hear(marked);
  CHECK(rig.state.pendingRequests.size() == 1);
  CHECK(rig.items.at(1).text == "make\n\nReason: It needs the network.");
}

TEST_CASE("An approved plan is carried out once, outside plan mode") {
  Rig rig;
  rig.give(Configure{.interactionMode = InteractionMode::Plan});
  const RunId planned = rig.begin("plan it");
  rig.hear(TextDelta{.key = "plan", .kind = TextKind::Plan, .text = "1. Do it"});
  rig.finishTurn("That is my plan.");
  CHECK(attentionOf(rig.state.thread) == Attention::Plan);
  CHECK(rig.items.at(rig.state.control.planItem.value()).text == "1. Do it");

  const AnswerPlan approval{planned, true, Message{{"go"}, "Go."}};
  rig.give(approval);
  CHECK(rig.refusalOf(approval) == ErrorCode::RequestNotFound);
  rig.exit();
  CHECK(rig.required<LaunchAgent>().setup.interactionMode == InteractionMode::Default);
  CHECK(rig.required<LaunchAgent>().resumeId == "native");
}

TEST_CASE("A limit is in the inbox with its reset time until it is seen") {
  Rig rig;
  rig.begin("first");
  const Time reset = rig.context.now + 1h;
  rig.hear(TurnEnded{TurnOutcome::Failed, Failure{FailureCode::UsageLimit, "Spent.", reset}});
  CHECK(attentionOf(rig.state.thread) == Attention::Limited);
  CHECK(rig.state.thread.usageLimitResetAt == reset);
  rig.give(Organize{Arrangement::Visit});
  CHECK_FALSE(attentionOf(rig.state.thread));
}

TEST_CASE("An imported conversation is resumed, not handed over") {
  Rig rig;
  rig.give(AdoptConversation{"outside", {{Role::User, "Hello"}, {Role::Assistant, "Hi"}}});
  rig.send("more");
  CHECK(rig.required<LaunchAgent>().resumeId == "outside");
  rig.hear(AgentReady{});
  CHECK_FALSE(rig.required<StartTurn>().handoffBefore);
}

} // namespace
} // namespace t3::core
