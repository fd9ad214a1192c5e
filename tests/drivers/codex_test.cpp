#include "replay.hpp"
#include "support/helpers.hpp"

#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

using namespace t3;
using namespace t3::core;

namespace {

const drivers::Driver& codex() {
  return *drivers::findDriver("codex");
}

constexpr std::string_view handshake = R"(
  ! open
  < {"id":"initialize#1","result":{}}
  < {"id":"account/read#2","error":{"message":"unknown method"}}
  < {"id":"config/read#3","result":{"config":{}}}
  < {"id":"thread/start#4","result":{"thread":{"id":"H"},"model":"m","reasoningEffort":"medium"}}
  < {"id":"thread/resume#4","result":{"thread":{"id":"H"},"model":"m"}}
  ! turn U Go
)";

/// What the steps give once a turn has been asked for.
std::string afterTurnStart(std::string_view steps) {
  const auto before = test::replay(codex(), {}, handshake);
  const auto after = test::replay(codex(), {}, fmt::format("{}{}", handshake, steps));
  std::string text;
  for (std::size_t at = before.events.size(); at < after.events.size(); ++at) {
    text += test::describe(after.events[at]) + "\n";
  }
  for (std::size_t at = before.lines.size(); at < after.lines.size(); ++at) {
    text += after.lines[at] + "\n";
  }
  return text;
}

/// The parameters of the thread and of the first turn.
std::pair<Json, Json> paramsOf(const drivers::LaunchRequest& request) {
  const auto lines = test::replay(codex(), request, handshake).lines;
  return {test::must(parseJson(lines.at(4)))["params"], test::must(parseJson(lines.at(5)))["params"]};
}

} // namespace

TEST_CASE("Codex's recorded conversations") {
  for (const std::string name : {"text", "approvals", "steer", "interrupt", "subagent", "failures",
                                 "signed_out", "broken_config", "async_questions", "stop_subagent"}) {
    test::checkRecording(codex(), {{.cwd = "/project"}}, "codex_" + name);
  }
  const AgentSetup editing{.runtimeMode = RuntimeMode::AutoAcceptEdits, .cwd = "/project"};
  test::checkRecording(codex(), {editing}, "codex_tools");
  test::checkRecording(codex(), {{.runtimeMode = RuntimeMode::FullAccess, .cwd = "/project"}},
                       "codex_stop_command");
  test::checkRecording(codex(), {{.runtimeMode = RuntimeMode::FullAccess, .cwd = "/project"}}, "codex_job");
  test::checkRecording(codex(), {editing, "u1"}, "codex_resume");
  test::checkRecording(codex(), {editing, "u1"}, "codex_held");
  test::checkRecording(codex(), {editing, "u1", true, "u2"}, "codex_fork");
  test::checkRecording(codex(), {editing, "u1", true, "u2"}, "codex_unknown_fork");
  test::checkRecording(codex(), {editing, "u1"}, "codex_unknown_resume");
  test::checkRecording(codex(), {{.interactionMode = InteractionMode::Plan, .cwd = "/project"}},
                       "codex_plan");
}

TEST_CASE("Codex is always told its rights, also on resume") {
  const auto [runtime, interaction, expected] = GENERATE(table<RuntimeMode, InteractionMode, std::string>({
      {RuntimeMode::ApprovalRequired, InteractionMode::Default, "untrusted workspace-write user default"},
      {RuntimeMode::AutoAcceptEdits, InteractionMode::Default, "on-request workspace-write user default"},
      {RuntimeMode::Auto, InteractionMode::Default, "on-request workspace-write auto_review default"},
      {RuntimeMode::FullAccess, InteractionMode::Default, "never danger-full-access user default"},
      {RuntimeMode::FullAccess, InteractionMode::Plan, "never read-only user plan"},
  }));
  const auto resumeId = GENERATE(std::optional<std::string>(), std::optional<std::string>("H"));
  const auto [thread, turn] = paramsOf({{.runtimeMode = runtime, .interactionMode = interaction}, resumeId});
  CHECK(fmt::format("{} {} {} {}", textAt(thread, "approvalPolicy"), textAt(thread, "sandbox"),
                    textAt(thread, "approvalsReviewer"),
                    textAt(turn["collaborationMode"], "mode")) == expected);
  CHECK(optionalTextAt(thread, "threadId") == resumeId);
}

TEST_CASE("Codex keeps its own model and effort unless others are chosen") {
  const auto [plainThread, plainTurn] = paramsOf({});
  CHECK_FALSE(plainThread.contains("model"));
  CHECK(textAt(plainTurn["collaborationMode"]["settings"], "reasoning_effort") == "medium");

  const auto [thread, turn] =
      paramsOf({{.modelSelection = {.model = "m",
                                    .options = {{"reasoningEffort", "high"}, {"serviceTier", "fast"}}}}});
  CHECK(textAt(thread, "model") == "m");
  CHECK(textAt(turn["collaborationMode"]["settings"], "reasoning_effort") == "high");
  CHECK(textAt(turn, "serviceTier") == "fast");
}

TEST_CASE("Codex's text that comes only whole is kept, and its own turn does not end the core's") {
  CHECK(afterTurnStart(R"(
    < {"method":"item/completed","params":{"threadId":"H","item":{"type":"reasoning","id":"R","summary":["a","b"]}}}
    < {"method":"item/completed","params":{"threadId":"H","item":{"type":"agentMessage","id":"M","text":"Hi"}}}
    < {"method":"turn/completed","params":{"threadId":"H","turn":{"id":"own","status":"completed"}}}
    < {"id":"turn/start#5","result":{"turn":{"id":"N"}}}
  )") == R"(TextDelta R reasoning "a\n\nb"
TextEnded R completed
TextDelta M message "Hi"
TextEnded M completed
)");
}

TEST_CASE("A Codex turn ends also if its end overtakes its start, or its start is refused") {
  CHECK_THAT(afterTurnStart(R"(
    < {"method":"turn/completed","params":{"threadId":"H","turn":{"id":"N","status":"completed"}}}
    < {"id":"turn/start#5","result":{"turn":{"id":"N"}}}
  )"),
             Catch::StartsWith("TurnEnded completed"));
  CHECK_THAT(afterTurnStart(R"(< {"id":"turn/start#5","error":{"message":"Too long"}})"),
             Catch::StartsWith("PromptSettled U returned\nTurnEnded failed") && Catch::Contains("Too long."));
}

TEST_CASE("Codex's errors are told apart") {
  const auto [error, code] = GENERATE(table<std::string, std::string>({
      {R"({"codexErrorInfo":"modelNotFound"})", "model_unavailable"},
      {R"({"message":"The model `x` does not exist, url: http://h/?key=secret"})", "model_unavailable"},
      {R"({"codexErrorInfo":"unauthorized"})", "not_signed_in"},
      {R"({"message":"Missing environment variable: `KEY`."})", "not_signed_in"},
      {R"({"codexErrorInfo":{"responseTooManyFailedAttempts":{"httpStatusCode":429}}})", "rate_limited"},
      {R"({"codexErrorInfo":"usageLimitExceeded","message":"You hit your usage limit. Purchase more credits."})",
       "usage_limit"},
      {R"({"codexErrorInfo":"usageLimitExceeded","message":"Quota exceeded. Check your plan and billing details."})",
       "no_credit"},
      {R"({"codexErrorInfo":"novelty"})", "provider_error"},
  }));
  CHECK_THAT(afterTurnStart(R"(
    < {"id":"turn/start#5","result":{"turn":{"id":"N"}}}
    < {"method":"turn/completed","params":{"threadId":"H","turn":{"id":"N","status":"failed","error":)" +
                            error + "}}}"),
             Catch::Contains(code) && !Catch::Contains("secret"));
}

TEST_CASE("Each of Codex's requests is answered in its own form") {
  CHECK(
      afterTurnStart(R"(
    < not JSON
    < {"method":"novelty"}
    < {"id":"x","method":"novelty"}
    < {"id":4,"method":"item/permissions/requestApproval","params":{"threadId":"child","permissions":{"network":{"enabled":true}},"reason":"Fetch"}}
    ! respond 4 {"decision":"acceptAlways"}
    < {"id":5,"method":"mcpServer/elicitation/request","params":{"serverName":"app","message":"Ping?","requestedSchema":{}}}
    ! respond 5 {"decision":"accept"}
    ! respond 5 {"decision":"accept"}
  )") ==
      R"(RequestOpened 4 permission background "{\"network\":{\"enabled\":true}}" tool=request_permissions reason="Fetch" needsPerson
RequestOpened 5 mcp-elicitation "app: Ping?"
{"error":{"code":-32601,"message":"This client cannot answer that."},"id":"x"}
{"id":4,"result":{"permissions":{"network":{"enabled":true}},"scope":"session"}}
{"id":5,"result":{"action":"accept","content":{}}}
)");
}

TEST_CASE("Codex's command is unwrapped only if it is exactly a system shell's script") {
  const auto [params, script] = GENERATE(table<std::string, std::string>({
      {R"({"command":"/bin/bash -lc 'ls -l'"})", "ls -l"},
      {R"({"command":"/bin/zsh -c ls"})", "ls"},
      {R"({"command":"/bin/bash -c \"echo \\\"it's \"'$HOME\" > a'"})", R"(echo "it's $HOME" > a)"},
      {R"({"command":"/project/bash -c ls"})", "none"},
      {R"({"command":"/bin/bash -c ls more"})", "none"},
      {R"({"command":"/bin/bash -c 'ls"})", "none"},
      {R"({"command":"/bin/bash -c ls","networkApprovalContext":{}})", "none"},
  }));
  const auto out = test::replay(
      codex(), {}, R"(< {"id":0,"method":"item/commandExecution/requestApproval","params":)" + params + "}");
  CHECK(std::get<RequestOpened>(out.events.at(0)).command.value_or("none") == script);
}

TEST_CASE("Codex's own turn is announced, and a message that crosses with it shares its end") {
  CHECK_THAT(afterTurnStart(R"(
    < {"id":"turn/start#5","error":{}}
    < {"method":"turn/started","params":{"threadId":"H","turn":{"id":"own"}}}
    ! turn V More
    < {"method":"turn/completed","params":{"threadId":"H","turn":{"id":"own","status":"completed"}}}
    < {"id":"turn/start#6","result":{"turn":{"id":"N"}}}
    < {"method":"turn/started","params":{"threadId":"H","turn":{"id":"N"}}}
    < {"method":"turn/completed","params":{"threadId":"H","turn":{"id":"N","status":"completed"}}}
  )"),
             Catch::Contains(R"(
TurnBegan
TurnEnded completed usage={"cachedInputTokens":0,"inputTokens":0,"outputTokens":0} nativeTurn="N"
{)"));
}

TEST_CASE("Codex's partial updates keep the reset time of a spent window") {
  CHECK_THAT(afterTurnStart(R"(
    < {"method":"account/rateLimits/updated","params":{"rateLimits":{"secondary":{"usedPercent":99,"resetsAt":86400}}}}
    < {"method":"account/rateLimits/updated","params":{"rateLimits":{"secondary":{"usedPercent":100}}}}
    < {"method":"account/rateLimits/updated","params":{"rateLimits":{"primary":{"usedPercent":5,"resetsAt":60}}}}
    < {"id":"turn/start#5","error":{"codexErrorInfo":"usageLimitExceeded"}}
  )"),
             Catch::Contains("until 1970-01-02T00:00:00.000Z"));
}

TEST_CASE("Codex's last words explain a failed start") {
  const auto conversation = codex().begin({});
  drivers::Output out;
  conversation->open(out);
  CHECK(conversation->phase() == "initialize");
  CHECK_THAT(conversation->explainExit("error: unexpected argument '--x' found\n").value().message,
             Catch::Contains("'--x'"));
  CHECK_FALSE(conversation->explainExit("Killed"));
}

TEST_CASE("Codex has taken a message when its item begins, and not when it has replied") {
  CHECK(afterTurnStart(R"(< {"id":"turn/start#5","result":{"turn":{"id":"N"}}})").empty());
  CHECK(afterTurnStart(R"(
    < {"method":"item/started","params":{"threadId":"H","item":{"type":"userMessage","clientId":"U"}}}
  )") == "PromptSettled U taken\n");
}

TEST_CASE("A failed MCP server of Codex's is shown once, without its URL") {
  const std::string failed = R"(
    < {"method":"mcpServer/startupStatus/updated","params":{"name":"app","status":"failed","error":"No answer from https://h/?key=secret"}})";
  CHECK(afterTurnStart(failed + failed) == "Notice \"Codex goes on without the MCP server app: No answer "
                                           "from. Check its entry in config.toml.\"\n");
}

TEST_CASE("A form of one of Codex's MCP servers is asked as questions") {
  CHECK_THAT(afterTurnStart(R"(
    < {"id":5,"method":"mcpServer/elicitation/request","params":{"serverName":"app","message":"Age?","requestedSchema":{"properties":{"age":{"type":"integer"}},"required":["age"]}}}
    ! respond 5 {"decision":"accept","answers":{"age":["7"]}}
  )"),
             Catch::StartsWith("RequestOpened 5 user_input") &&
                 Catch::Contains(R"({"id":5,"result":{"action":"accept","content":{"age":7}}})"));
}

TEST_CASE("A message that a hook of Codex's blocks fails the turn with the reason") {
  CHECK_THAT(afterTurnStart(R"(
    < {"id":"turn/start#5","result":{"turn":{"id":"N"}}}
    < {"method":"hook/completed","params":{"threadId":"H","run":{"eventName":"userPromptSubmit","status":"blocked","entries":[{"kind":"feedback","text":"No fruit"}]}}}
    < {"method":"turn/completed","params":{"threadId":"H","turn":{"id":"N","status":"completed"}}}
  )"),
             Catch::StartsWith("PromptSettled U blocked") && Catch::Contains("prompt_blocked") &&
                 Catch::Contains("No fruit."));
}
