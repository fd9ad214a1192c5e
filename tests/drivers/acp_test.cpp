#include "replay.hpp"
#include "support/helpers.hpp"

#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

namespace t3::test {
namespace {

using Catch::Contains;
using core::FailureCode;
using core::RuntimeMode;
using drivers::LaunchRequest;

const drivers::Driver& acp() {
  return *drivers::findDriver("acp");
}

LaunchRequest launch(RuntimeMode mode = RuntimeMode::ApprovalRequired) {
  return {.setup = {.runtimeMode = mode, .cwd = "/project"}};
}

LaunchRequest planning() {
  LaunchRequest request = launch(RuntimeMode::FullAccess);
  request.setup.interactionMode = core::InteractionMode::Plan;
  return request;
}

std::string result(int id, std::string_view value) {
  return fmt::format("< {{\"id\":{},\"result\":{}}}\n", id, value);
}

std::string error(int id, int code) {
  return fmt::format("< {{\"id\":{},\"error\":{{\"code\":{},\"message\":\"No\"}}}}\n", id, code);
}

std::string greeted(std::string_view capabilities = "{}") {
  return "! open\n" +
         result(1, fmt::format(R"({{"protocolVersion":1,"agentCapabilities":{}}})", capabilities));
}

std::string withModes(std::string_view current, std::string_view other) {
  return greeted() + result(2, fmt::format(R"({{"sessionId":"S","modes":{{"currentModeId":"{0}",)"
                                           R"("availableModes":[{{"id":"{0}"}},{{"id":"{1}"}}]}}}})",
                                           current, other));
}

/// The turn's request has the id 3.
std::string inTurn() {
  return greeted() + result(2, R"({"sessionId":"S"})") + "! turn P hello\n";
}

std::string inTurnWithMode(std::string_view mode) {
  return withModes("other", mode) + result(3, "{}") + "! turn P hello\n";
}

std::string permission(std::string_view kind, std::string_view path = "/project/a") {
  return fmt::format(
      R"(< {{"id":0,"method":"session/request_permission","params":{{"toolCall":)"
      R"({{"toolCallId":"T","kind":"{}","locations":[{{"path":"{}"}}]}},"options":[)"
      R"({{"optionId":"ever","kind":"allow_always"}},{{"optionId":"yes","kind":"allow_once"}},)"
      R"({{"optionId":"no","kind":"reject_once"}}]}}}})"
      "\n",
      kind, path);
}

/// `rest` starts with the update's type.
std::string update(std::string_view rest) {
  return fmt::format(
      R"(< {{"method":"session/update","params":{{"sessionId":"S","update":{{"sessionUpdate":{}}}}}}})"
      "\n",
      rest);
}

template <class Event>
Event lastEvent(const LaunchRequest& request, const std::string& transcript) {
  const auto events = replay(acp(), request, transcript).events;
  REQUIRE_FALSE(events.empty());
  INFO(describe(events.back()));
  REQUIRE(std::holds_alternative<Event>(events.back()));
  return std::get<Event>(events.back());
}

FailureCode failure(const LaunchRequest& request, const std::string& transcript) {
  return lastEvent<core::AgentFailed>(request, transcript).failure.code;
}

Json lastLine(const LaunchRequest& request, const std::string& transcript) {
  return must(parseJson(replay(acp(), request, transcript).lines.back()));
}

/// The option that the driver chose, or "asked".
std::string choice(const LaunchRequest& request, const std::string& transcript) {
  return optionalTextAt(lastLine(request, transcript)["result"]["outcome"], "optionId").value_or("asked");
}

} // namespace

TEST_CASE("ACP: programs") {
  const config::ProviderInstance instance{.id = "mine", .launchArgs = {"-v"}, .command = {"agent", "acp"}};
  CHECK(must(acp().program(instance, {}, {})).argv == std::vector<std::string>{"agent", "acp", "-v"});
  CHECK_THAT(errorOf(acp().program({.id = "mine"}, {}, {})).message, Contains("config.command"));
  const auto& scripted = *drivers::findDriver("scripted");
  CHECK(must(scripted.program({}, {"/bin/t3"}, {})).argv == std::vector<std::string>{"/bin/t3", "agent"});
  CHECK(scripted.traits().hasDefaultInstance);
  CHECK_FALSE(scripted.traits().pickedByDefault);
}

TEST_CASE("ACP: whole conversations") {
  LaunchRequest request = launch();
  checkRecording(acp(), request, "acp-requests");
  request.setup.modelSelection = {.model = "large",
                                  .options = {{"effort", std::string("high")}, {"fast", true}}};
  checkRecording(acp(), request, "acp-turn");
}

TEST_CASE("ACP: a handshake that fails has a typed cause") {
  CHECK(failure(launch(), "! open\n" + result(1, R"({"protocolVersion":2})")) == FailureCode::StartFailed);
  CHECK(failure(launch(), greeted() + result(2, "null")) == FailureCode::StartFailed);
  CHECK(failure(launch(), greeted() + error(2, -32000)) == FailureCode::NotSignedIn);
  CHECK(failure(planning(), withModes("build", "other")) == FailureCode::ModeRefused);
  CHECK(failure(planning(), withModes("build", "plan") + error(3, -32602)) == FailureCode::ModeRefused);

  LaunchRequest request = launch();
  request.setup.modelSelection.model = "huge";
  CHECK(failure(request, withModes("a", "b")) == FailureCode::ModelUnavailable);
  const std::string models =
      R"({"sessionId":"S","configOptions":[{"id":"model","options":[{"value":"tiny"}]}]})";
  CHECK_THAT(lastEvent<core::AgentFailed>(request, greeted() + result(2, models)).failure.message,
             Contains("Choose one of: tiny."));
}

TEST_CASE("ACP: resuming prefers resume, falls back to load, and records no replay") {
  LaunchRequest request = launch();
  request.resumeId = "S";
  const std::string both = greeted(R"({"loadSession":true,"sessionCapabilities":{"resume":{}}})");
  CHECK(lastLine(request, both)["method"] == "session/resume");
  CHECK(lastLine(request, both + error(2, -32002))["method"] == "session/load");
  CHECK(failure(request, both + error(2, -32002) + error(3, -32002)) == FailureCode::ResumeFailed);
  CHECK(failure(request, greeted()) == FailureCode::ResumeFailed);

  const std::string history = R"(< {"method":"session/update","params":{"sessionId":"S","update":)"
                              R"({"sessionUpdate":"agent_message_chunk","content":{"text":"old"}}}})"
                              "\n";
  const auto events =
      replay(acp(), request, greeted(R"({"loadSession":true})") + history + result(2, "null") + history)
          .events;
  REQUIRE(events.size() == 2);
  CHECK(describe(events[0]) == "SessionBound S");
  CHECK(describe(events[1]) == "AgentReady");
}

TEST_CASE("ACP: the mode is always set") {
  const auto modeSet = [](const std::string& transcript) {
    return lastLine(launch(), transcript)["params"]["modeId"];
  };
  CHECK(modeSet(withModes("approval-required", "plan")) == "approval-required");
  CHECK(modeSet(withModes("bypass", "default")) == "default");
  CHECK(modeSet(withModes("plan", "build")) == "build");
}

TEST_CASE("ACP: the driver applies a mode that the agent lacks") {
  CHECK(choice(launch(), inTurn() + permission("edit")) == "asked");
  for (const RuntimeMode mode : {RuntimeMode::AutoAcceptEdits, RuntimeMode::Auto}) {
    CHECK(choice(launch(mode), inTurn() + permission("edit")) == "yes");
    CHECK(choice(launch(mode), inTurn() + permission("execute")) == "asked");
    for (const char* path : {"/project/../a", "/project2/a", "/project/.git/config", ""}) {
      CHECK(choice(launch(mode), inTurn() + permission("edit", path)) == "asked");
    }
  }
  CHECK(choice(launch(RuntimeMode::FullAccess), inTurn() + permission("novel")) == "yes");
  CHECK(choice(launch(RuntimeMode::AutoAcceptEdits),
               inTurnWithMode("auto-accept-edits") + permission("edit")) == "asked");
}

TEST_CASE("ACP: plan mode is never widened") {
  const std::string turn = inTurnWithMode("plan");
  CHECK(choice(planning(), turn + permission("edit")) == "no");
  CHECK(choice(planning(), turn + permission("switch_mode")) == "no");
  CHECK(choice(planning(), turn + permission("execute")) == "asked");
  CHECK(failure(planning(), turn + R"(< {"method":"session/update","params":{"sessionId":"S","update":)"
                                   R"({"sessionUpdate":"current_mode_update","currentModeId":"other"}}})") ==
        FailureCode::ModeRefused);
}

TEST_CASE("ACP: how turns end") {
  const auto end = [](const std::string& steps) {
    return describe(lastEvent<core::TurnEnded>(launch(), inTurn() + steps));
  };
  CHECK(end(result(3, R"({"stopReason":"novel"})")) == "TurnEnded completed");
  CHECK(end(result(3, R"({"stopReason":"cancelled"})")) == "TurnEnded interrupted");
  CHECK(end("! interrupt\n" + result(3, R"({"stopReason":"end_turn"})")) == "TurnEnded interrupted");
  CHECK(end("! interrupt\n" + error(3, -32603)) == "TurnEnded interrupted");
  CHECK_THAT(end(result(3, R"({"stopReason":"max_tokens"})")),
             Contains("failed") && Contains("limit of tokens"));
  CHECK_THAT(end(error(3, -32603)), Contains("provider_error"));
  CHECK_THAT(end(R"(< {"id":3,"error":{"data":{"reason":"usage_limit","resetAt":"2030-01-01T00:00:00Z"}}})"),
             Contains("usage_limit") && Contains("2030-01-01T00:00:00.000Z"));
  CHECK(failure(launch(), inTurn() + error(3, -32000)) == FailureCode::NotSignedIn);
}

TEST_CASE("ACP: values of the wrong type do not stop a turn") {
  const std::string odd = GENERATE("null", "7", "\"x\"", "[]", "[7,null,{}]", "{}", R"({"text":7,"a":[]})");
  std::string steps = fmt::format("< {}\n< not json\n", odd);
  const std::string fields = fmt::format(
      R"("content":{0},"entries":{0},"rawInput":{0},"rawOutput":{0},"locations":{0},"options":{0},)"
      R"("configOptions":{0},"toolCall":{0},"status":{0},"requestedSchema":{{"properties":{0}}})",
      odd);
  for (const char* type : {"agent_message_chunk", "tool_call", "plan", "config_option_update", "plan_update",
                           "usage_update", "subagent_update", "novel"}) {
    steps += fmt::format(R"(< {{"method":"session/update","params":{{"sessionId":"S","update":)"
                         R"({{"sessionUpdate":"{}",{}}}}}}})"
                         "\n",
                         type, fields);
  }
  for (const char* method : {"session/update", "session/request_permission", "elicitation/create"}) {
    steps += fmt::format(
        "< {{\"method\":\"{0}\",\"params\":{1}}}\n< {{\"id\":1,\"method\":\"{0}\",\"params\":{{{2}}}}}\n",
        method, odd, fields);
  }
  CHECK(lastEvent<core::TurnEnded>(launch(), inTurn() + steps + result(3, odd)).outcome ==
        core::TurnOutcome::Completed);
}

TEST_CASE("ACP: an agent that may start by asking nothing is put in a mode that asks, or refused") {
  const LaunchRequest request = launch(RuntimeMode::Auto);
  CHECK(lastLine(request, withModes("auto", "careful"))["params"]["modeId"] == "careful");
  CHECK(failure(request, withModes("yolo", "plan")) == FailureCode::ModeRefused);
}

TEST_CASE("ACP: no model option sets rights") {
  const std::string session =
      greeted() + result(2, R"({"sessionId":"S","configOptions":[)"
                            R"({"id":"a","category":"mode"},{"id":"b","category":"mode"},)"
                            R"({"id":"c","category":"permissions"},{"id":"autoApprove"}]})");
  for (const char* id : {"a", "b", "c", "autoApprove", "mode"}) {
    CAPTURE(id);
    LaunchRequest request = launch();
    request.setup.modelSelection.options = {{id, true}};
    CHECK(failure(request, session) == FailureCode::ModeRefused);
  }
}

TEST_CASE("ACP: only a whole conversation is forked") {
  LaunchRequest request = launch();
  request.resumeId = "S";
  request.fork = true;
  const std::string forking = greeted(R"({"sessionCapabilities":{"fork":{}}})");
  CHECK(lastLine(request, forking)["method"] == "session/fork");
  CHECK(describe(replay(acp(), request, forking + result(2, R"({"sessionId":"F"})")).events.at(0)) ==
        "SessionBound F");
  CHECK(failure(request, greeted(R"({"loadSession":true})")) == FailureCode::ResumeFailed);
  request.forkAfter = "turn";
  CHECK(failure(request, forking) == FailureCode::ResumeFailed);
}

TEST_CASE("ACP: an image is sent where the agent takes it, and named elsewhere") {
  const auto blocks = [](std::string_view capabilities) {
    const auto conversation = acp().begin(launch());
    drivers::Output out;
    conversation->open(out);
    conversation->receive(greeted(capabilities).substr(std::strlen("! open\n< ")), out);
    conversation->receive(R"({"id":2,"result":{"sessionId":"S"}})", out);
    conversation->startTurn({"P", "Look", {{"image/png", "/a.png", "QQ=="}}}, out);
    return must(parseJson(out.lines.back()))["params"]["prompt"];
  };
  CHECK(blocks(R"({"promptCapabilities":{"image":true}})")[1]["data"] == "QQ==");
  CHECK(blocks("{}")[0]["text"] == "Look\n\nAttached image: /a.png");
}

TEST_CASE("ACP: allowing for the session works where only allow-once is offered") {
  const auto ask = [](std::string_view command) {
    return fmt::format(
        R"(< {{"id":0,"method":"session/request_permission","params":{{"toolCall":{{"kind":"execute",)"
        R"("rawInput":{{"command":"{}"}}}},"options":[{{"optionId":"yes","kind":"allow_once"}}]}}}})"
        "\n",
        command);
  };
  const auto answered = [&](std::string_view decision) {
    return inTurn() + ask("ls") + fmt::format("! respond request-1 {{\"decision\":\"{}\"}}\n", decision);
  };
  CHECK(replay(acp(), launch(), answered("acceptForSession") + ask("ls")).lines.size() == 5);
  CHECK(lastEvent<core::RequestOpened>(launch(), answered("acceptForSession") + ask("rm")).command == "rm");
  CHECK(lastEvent<core::RequestOpened>(launch(), answered("accept") + ask("ls")).command == "ls");
}

TEST_CASE("ACP: a command is shown whole or not at all") {
  const auto announced = [](const std::string& command) {
    return inTurn() +
           update(fmt::format(
               R"("tool_call","toolCallId":"T","rawInput":{{"command":"{}"}},"kind":"execute")", command)) +
           permission("execute");
  };
  const std::string command(100'000, 'x');
  CHECK(lastEvent<core::RequestOpened>(launch(), announced(command)).prompt == command);
  CHECK(choice(launch(), announced(std::string(300'000, 'x'))) == "no");
}

TEST_CASE("ACP: a turn costs what the session's total grew by") {
  const auto turn = [](int id, int total) {
    return "! turn P hello\n" +
           update(fmt::format(R"("usage_update","cost":{{"amount":{},"currency":"USD"}})", total)) +
           result(id, R"({"usage":{}})");
  };
  const std::string opened = greeted(R"({"loadSession":true})") + result(2, R"({"sessionId":"S"})");
  LaunchRequest request = launch();
  const auto cost = [&](const std::string& turns) {
    return lastEvent<core::TurnEnded>(request, opened + turns).usage.value().costUsd;
  };
  CHECK(cost(turn(3, 5)) == 5.0);
  request.resumeId = "S";
  CHECK_FALSE(cost(turn(3, 5)).has_value());
  CHECK(cost(turn(3, 5) + turn(4, 7)) == 2.0);
}

TEST_CASE("ACP: a background subagent's request outlasts the turn") {
  const std::string steps = inTurn() +
                            update(R"("subagent_update","sessionId":"C","state":{"state":"running"})") +
                            R"(< {"id":0,"method":"session/request_permission","params":{"sessionId":"C",)"
                            R"("options":[{"optionId":"yes","kind":"allow_once"}]}})"
                            "\n" +
                            result(3, "{}");
  CHECK(choice(launch(), steps + R"(! respond request-1 {"decision":"accept"})") == "yes");
}

TEST_CASE("ACP: a saved state of another version is refused") {
  CHECK_THAT(errorOf(acp().restore(R"({"version":99})")).message, Contains("another version"));
  CHECK_FALSE(acp().restore("nonsense").has_value());
}

TEST_CASE("ACP: tokens are counted once, whatever an agent includes in what") {
  const auto counted = [](std::string_view total) {
    const auto usage =
        lastEvent<core::TurnEnded>(
            launch(),
            inTurn() +
                result(
                    3,
                    fmt::format(
                        R"({{"usage":{{"inputTokens":100,"outputTokens":20,"cachedReadTokens":60,"thoughtTokens":5,"totalTokens":{}}}}})",
                        total)))
            .usage.value();
    return fmt::format("{} {} {}", usage.inputTokens, usage.cachedInputTokens, usage.outputTokens);
  };
  CHECK(counted("120") == "40 60 20");
  CHECK(counted("125") == "40 60 25");
  CHECK(counted("180") == "100 60 20");
  CHECK(counted("185") == "100 60 25");
}

TEST_CASE("ACP: Hermes counts tokens from the start of its process") {
  const std::string steps = inTurn() + result(3, R"({"usage":{"inputTokens":100}})") + "! turn Q more\n" +
                            result(4, R"({"usage":{"inputTokens":130}})");
  const auto second = [&](std::string_view driver) {
    return std::get<core::TurnEnded>(replay(*drivers::findDriver(driver), launch(), steps).events.back())
        .usage.value()
        .inputTokens;
  };
  CHECK(second("hermes") == 30);
  CHECK(second("acp") == 130);
}

TEST_CASE("ACP: what a tap reports is the turn's usage, however that ends") {
  const std::string request =
      R"(< {"method":"_t3/usage","params":{"input":7,"cached":2,"output":1,"cost":0.25}})"
      "\n";
  // A fork copies the requests of its source.
  const std::string steps =
      greeted() + request + result(2, R"({"sessionId":"S"})") + "! turn P hello\n" + request + request;
  CHECK(lastEvent<core::UsageSoFar>(launch(), steps).usage.inputTokens == 14);
  for (const std::string& end : {error(3, -32603), result(3, R"({"usage":{"inputTokens":7}})")}) {
    const auto usage = lastEvent<core::TurnEnded>(launch(), steps + end).usage.value();
    CHECK(usage.inputTokens == 14);
    CHECK(usage.costUsd == 0.5);
  }
}

TEST_CASE("ACP: a short wait for a retry is a notice, and a long one a usage limit") {
  const auto waiting = [](int milliseconds) {
    return inTurn() +
           fmt::format(
               R"(< {{"method":"_t3/retry","params":{{"message":"Slow down","waitMs":{},"next":1893455999500}}}})"
               "\n",
               milliseconds);
  };
  CHECK_THAT(lastEvent<core::Notice>(launch(), waiting(2000)).text, Contains("Slow down"));
  CHECK(lastLine(launch(), waiting(600'000))["method"] == "session/cancel");
  const auto limit =
      lastEvent<core::TurnEnded>(launch(), waiting(600'000) + result(3, R"({"stopReason":"end_turn"})"))
          .failure.value();
  CHECK(limit.code == FailureCode::UsageLimit);
  CHECK(formatTime(limit.resetAt.value()) == "2030-01-01T00:00:00.000Z");
  CHECK_THAT(limit.message, Contains("Slow down"));
}

TEST_CASE("ACP: a call that a cancel cut short is interrupted") {
  const auto status = [](std::string_view kind, std::string_view end) {
    return lastEvent<core::ItemUpdated>(
               launch(), inTurn() + update(fmt::format(R"("tool_call","toolCallId":"T","kind":"{}")", kind)) +
                             "! interrupt\n" +
                             update(fmt::format(R"("tool_call_update","toolCallId":"T",{})", end)))
        .status;
  };
  CHECK(status("execute", R"("status":"completed")") == core::ItemStatus::Interrupted);
  CHECK(status("execute", R"("status":"failed")") == core::ItemStatus::Interrupted);
  CHECK(status("execute", R"("status":"completed","rawOutput":{"exitCode":0})") ==
        core::ItemStatus::Completed);
  CHECK(status("edit", R"("status":"completed")") == core::ItemStatus::Completed);
}

TEST_CASE("ACP: notices, compaction and content that is not text are shown") {
  const Json offered = lastLine(launch(), "! open\n")["params"]["clientCapabilities"]["session"];
  CHECK(member(offered, "compaction").is_object());
  CHECK(member(member(offered, "configOptions"), "boolean").is_object());
  const std::string notice = update(R"("notice","title":"No server","description":"Going on.")");
  CHECK(lastEvent<core::Notice>(launch(), greeted() + notice).text == "No server: Going on.");
  CHECK(lastEvent<core::Notice>(launch(), inTurn() + notice).text == "No server: Going on.");

  const std::string begun =
      inTurn() + update(R"("compaction_update","compactionId":"C","status":"in_progress")") +
      update(R"("compaction_summary_chunk","compactionId":"C","content":{"type":"text","text":"Kept."})");
  CHECK(lastEvent<core::ItemUpdated>(launch(), begun).status == core::ItemStatus::Running);
  CHECK(lastEvent<core::ItemUpdated>(
            launch(), begun + update(R"("compaction_update","compactionId":"C","status":"completed")"))
            .text == "Kept.");
  CHECK(lastEvent<core::ItemUpdated>(
            launch(),
            begun + update(R"("compaction_update","compactionId":"C","status":"failed","error":"Full.")"))
            .text == "Full.");

  CHECK(
      lastEvent<core::TextDelta>(
          launch(),
          inTurn() +
              update(
                  R"("agent_message_chunk","content":{"type":"resource_link","name":"a","uri":"file:///a"})"))
          .text == "[a](file:///a)");
}

TEST_CASE("ACP: a mode may be named by a URI") {
  const std::string modes = withModes("https://a.test/modes#agent", "https://a.test/modes#plan");
  CHECK(lastLine(planning(), modes)["params"]["modeId"] == "https://a.test/modes#plan");
  CHECK(lastLine(launch(),
                 withModes("https://a.test/modes#plan", "https://a.test/modes#agent"))["params"]["modeId"] ==
        "https://a.test/modes#agent");
  const std::string planningTurn = modes + result(3, "{}") + "! turn P hello\n";
  lastEvent<core::AgentReady>(
      planning(),
      planningTurn + update(R"("current_mode_update","currentModeId":"https://a.test/modes#plan")"));
  CHECK(failure(planning(),
                planningTurn +
                    update(R"("current_mode_update","currentModeId":"https://a.test/modes#agent")")) ==
        FailureCode::ModeRefused);
}

TEST_CASE("ACP: Cursor's plans, questions and to-do lists") {
  const std::string plan = R"(< {"id":0,"method":"cursor/create_plan","params":{"plan":"Paint it."}})"
                           "\n";
  const auto planned = replay(acp(), planning(), inTurnWithMode("plan") + plan);
  CHECK(std::get<core::TextDelta>(planned.events.at(planned.events.size() - 2)).kind == core::TextKind::Plan);
  CHECK_THAT(planned.lines.back(),
             Contains(R"({"outcome":{"outcome":"rejected","reason":"The user has the plan)"));
  CHECK(lastLine(launch(), inTurn() + plan)["result"]["outcome"]["outcome"] == "accepted");

  const std::string asked = inTurn() +
                            R"(< {"id":0,"method":"cursor/ask_question","params":{"questions":[{"id":"q",)"
                            R"("prompt":"Colour?","options":[{"id":"r","label":"Red"}]}]}})"
                            "\n";
  CHECK(lastEvent<core::RequestOpened>(launch(), asked).questions.at(0).question == "Colour?");
  const auto answer = [&](std::string_view label) {
    return dumpJson(lastLine(
        launch(),
        asked + fmt::format(R"(! respond request-1 {{"decision":"accept","answers":{{"q":["{}"]}}}})",
                            label))["result"]);
  };
  CHECK(answer("Red") ==
        R"({"outcome":{"answers":[{"questionId":"q","selectedOptionIds":["r"]}],"outcome":"answered"}})");
  CHECK_THAT(answer("Teal"), Contains("skipped") && Contains("Teal"));

  const auto list = lastEvent<core::ItemUpdated>(
      launch(),
      inTurn() +
          R"(< {"id":0,"method":"cursor/update_todos","params":{"todos":[{"id":"1","content":"A"},{"id":"2","content":"B"}]}})"
          "\n"
          R"(< {"method":"cursor/update_todos","params":{"merge":true,"todos":[{"id":"2","status":"completed"}]}})");
  const auto steps = std::get<core::TodoList>(list.detail.value()).steps;
  REQUIRE(steps.size() == 2);
  CHECK(steps[1].text == "B");
  CHECK(steps[1].status == core::StepStatus::Completed);
}

} // namespace t3::test
