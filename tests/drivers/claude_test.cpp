#include "replay.hpp"
#include "support/helpers.hpp"

using namespace t3;
using namespace t3::core;

namespace {

const drivers::Driver& claude() {
  return *drivers::findDriver("claudeAgent");
}

void checkTurn(const std::string& steps) {
  test::checkTranscript(claude(), {}, R"(
    < {"type":"control_response","response":{"subtype":"success","request_id":"initialize-1"}}
    = AgentReady
    ! turn U Go
    > {"message":{"content":"Go","role":"user"},"parent_tool_use_id":null,"type":"user","uuid":"U"}
  )" + steps);
}

} // namespace

TEST_CASE("Claude Code's recorded conversations") {
  for (const std::string name : {"text", "approvals", "steer", "interrupt", "subagent", "failures", "bad_key",
                                 "signed_out", "unknown_resume", "jobs", "subagent_job", "stop_own_turn",
                                 "crossing", "stop_subagent", "unknown_fork"}) {
    test::checkRecording(claude(), {}, "claude_" + name);
  }
  test::checkRecording(claude(), {{.runtimeMode = RuntimeMode::AutoAcceptEdits}}, "claude_tools");
  test::checkRecording(claude(), {{.interactionMode = InteractionMode::Plan}}, "claude_plan");
}

TEST_CASE("Claude Code must start in the mode that was asked for") {
  test::checkTranscript(claude(), {{.runtimeMode = RuntimeMode::Auto}}, R"(
    < {"type":"control_response","response":{"request_id":"initialize-1","response":{"current_permission_mode":"default"}}}
    = AgentFailed {"code":"mode_refused","message":"Claude Code started in its mode \"default\" instead of \"auto\". Choose another mode or model, or check its settings and launchArgs."}
  )");
}

TEST_CASE("Claude Code on a cloud provider has no account, and is given its fast mode") {
  test::checkTranscript(claude(), {{.modelSelection = {.options = {{"fastMode", true}}}}}, R"(
    ! open
    > {"request":{"askWhenAutoModeCannotCheck":true,"subtype":"initialize"},"request_id":"initialize-1","type":"control_request"}
    < {"type":"control_response","response":{"request_id":"initialize-1","response":{"account":{"apiProvider":"bedrock"}}}}
    = AgentReady
    > {"request":{"settings":{"fastMode":true},"subtype":"apply_flag_settings"},"request_id":"apply_flag_settings-2","type":"control_request"}
  )");
}

TEST_CASE("A hook's session id is not Claude Code's") {
  checkTurn(R"(
    < {"type":"system","subtype":"hook_started","session_id":"other"}
    < {"type":"system","subtype":"init","session_id":"S"}
    = SessionBound S
    < {"type":"system","subtype":"hook_response","session_id":"other"}
    < {"type":"system","subtype":"init","session_id":"S"}
  )");
}

TEST_CASE("Claude Code's own turn does not end the core's") {
  checkTurn(R"(
    < {"type":"result","origin":{"kind":"task-notification"},"usage":{"output_tokens":9}}
    < {"type":"result","user_message_uuids":["U"],"usage":{"input_tokens":1,"cache_creation_input_tokens":2,"cache_read_input_tokens":4}}
    = TurnEnded completed usage={"cachedInputTokens":4,"inputTokens":3,"outputTokens":9}
  )");
}

TEST_CASE("A message that crosses with Claude Code's announced turn shares its end") {
  test::checkTranscript(claude(), {}, R"(
    < {"type":"control_response","response":{"subtype":"success","request_id":"initialize-1"}}
    = AgentReady
    < {"type":"system","subtype":"init"}
    = TurnBegan
    ! turn U Go
    > {"message":{"content":"Go","role":"user"},"parent_tool_use_id":null,"type":"user","uuid":"U"}
    < {"type":"result"}
    < {"type":"system","subtype":"init"}
    < {"type":"result","user_message_uuids":["U"]}
    = TurnEnded completed usage={"cachedInputTokens":0,"inputTokens":0,"outputTokens":0}
  )");
}

TEST_CASE("Claude Code's task that causes no turn does not stay listed") {
  test::checkTranscript(claude(), {}, R"(
    < {"type":"system","subtype":"background_tasks_changed","tasks":[{"task_id":"A","description":"Nap"},{"task_id":"B","ambient":true}]}
    = BackgroundChanged [{"description":"Nap","isSubagent":false,"taskId":"A"}]
    < {"type":"system","subtype":"background_tasks_changed","tasks":[]}
    > {"request":{"subtype":"get_session_cost"},"request_id":"get_session_cost-1","type":"control_request"}
    < {"type":"control_response","response":{"subtype":"error","request_id":"get_session_cost-1"}}
    = BackgroundChanged []
  )");
}

TEST_CASE("Claude Code is given images, and told where to fork") {
  drivers::Output out;
  claude().begin({})->steer({"U", "", {{"image/png", "/a.png", "AAAA"}}}, out);
  CHECK_THAT(
      out.lines.at(0),
      Catch::Contains(
          R"("content":[{"source":{"data":"AAAA","media_type":"image/png","type":"base64"},"type":"image"}])"));
  const auto program =
      test::must(claude().program({}, {}, {.resumeId = "S", .fork = true, .forkAfter = "M"}));
  CHECK_THAT(program.argv, Catch::Contains(std::vector<std::string>{"--resume=S", "--fork-session",
                                                                    "--resume-session-at=M"}));
}

TEST_CASE("A stream of Claude Code's that is retried without streaming is replaced") {
  checkTurn(R"(
    < {"type":"stream_event","event":{"type":"message_start","message":{"id":"A"}}}
    < {"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"text":"Ha"}}}
    = TextDelta A:0 message "Ha"
    < {"type":"stream_event","parent_tool_use_id":"T","event":{"type":"content_block_delta","index":0,"delta":{"text":"Inner"}}}
    < {"type":"assistant","message":{"id":"B","content":[{"type":"text","text":"Hallo"}]}}
    = TextEnded A:0 cancelled
    = TextDelta B message "Hallo"
    = TextEnded B completed
  )");
}

TEST_CASE("Claude Code's unknown requests are refused, and unknown tools asked about") {
  checkTurn(R"(
    < Warning: not JSON
    < {"type":"novelty"}
    < {"type":"control_request","request_id":"Q","request":{"subtype":"novelty"}}
    > {"response":{"error":"This host does not support that request.","request_id":"Q","subtype":"error"},"type":"control_response"}
    < {"type":"control_request","request_id":"R","request":{"subtype":"can_use_tool","tool_name":"Teleport","input":{"to":"x"}}}
    = RequestOpened R permission "Teleport {\"to\":\"x\"}" tool=Teleport
    ! respond R {"decision":"acceptAlways"}
    > {"response":{"request_id":"R","response":{"behavior":"allow"},"subtype":"success"},"type":"control_response"}
    ! respond R {"decision":"accept"}
  )");
}

TEST_CASE("Claude Code's whole to-do list replaces the one before") {
  checkTurn(R"(
    < {"type":"assistant","message":{"content":[{"type":"tool_use","id":"T","name":"TodoWrite"}]}}
    < {"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"T"}]},"tool_use_result":{"newTodos":[{"content":"Test","status":"in_progress"}]}}
    = ItemUpdated todos running detail={"steps":[{"id":"1","status":"running","text":"Test"}],"type":"todo_list"}
  )");
}

TEST_CASE("Claude Code's last words explain its exit") {
  const auto conversation = claude().begin({});
  const auto codeOf = [&](std::string_view tail) { return conversation->explainExit(tail).value().code; };
  CHECK(codeOf("No conversation found with session ID: S\n") == FailureCode::ResumeFailed);
  CHECK(codeOf("cannot be used with root/sudo privileges") == FailureCode::ModeRefused);
  CHECK(codeOf("error: unknown option '--x'") == FailureCode::StartFailed);
  CHECK_FALSE(conversation->explainExit("Killed"));
}

TEST_CASE("Claude Code's limits are told apart, and keep its words") {
  const auto [status, words, code] = GENERATE(table<int, std::string, std::string>({
      {429, "This request would exceed your rate limit of 30,000 input tokens per minute.", "rate_limited"},
      {429, "Server is temporarily limiting requests (not your usage limit).", "rate_limited"},
      {429, "You have hit your weekly limit.", "usage_limit"},
      {429, "Your credit balance is too low.", "no_credit"},
      {402, "Pay up.", "no_credit"},
  }));
  const auto out = test::replay(claude(), {},
                                fmt::format(R"(
    < {{"type":"control_response","response":{{"subtype":"success","request_id":"initialize-1"}}}}
    ! turn U Go
    < {{"type":"result","is_error":true,"api_error_status":{},"result":"{}"}})",
                                            status, words));
  const Failure failure = std::get<TurnEnded>(out.events.back()).failure.value();
  CHECK(nameOf(failure.code) == code);
  CHECK(failure.message.contains(words));
}

TEST_CASE("Claude Code's failed MCP servers and its change of model after a refusal are shown") {
  checkTurn(R"(
    < {"type":"system","subtype":"init","session_id":"S","mcp_servers":[{"name":"app","status":"failed"},{"name":"fine","status":"connected"}]}
    = Notice "Claude Code goes on without the MCP server app. `claude mcp list` checks it."
    = SessionBound S
    < {"type":"system","subtype":"model_refusal_fallback","content":"Switched","fallback_model":"other"}
    = Notice "Switched."
    = ModelReported other
  )");
}

TEST_CASE("Of two steers that join Claude Code's turn together, a hook may block one") {
  checkTurn(R"(
    ! steer A One
    > {"message":{"content":"One","role":"user"},"parent_tool_use_id":null,"type":"user","uuid":"A"}
    ! steer B Two
    > {"message":{"content":"Two","role":"user"},"parent_tool_use_id":null,"type":"user","uuid":"B"}
    < {"type":"command_lifecycle","command_uuid":"A","state":"started"}
    < {"type":"command_lifecycle","command_uuid":"B","state":"started"}
    < {"type":"command_lifecycle","command_uuid":"B","state":"completed"}
    < {"type":"system","subtype":"informational","prevent_continuation":true,"prompt_submit_outcome":{"reason":"No"}}
    = PromptSettled B blocked
    = Notice "A hook of Claude Code's blocked the message: No. Reword it, or change the hook."
    < {"type":"stream_event","event":{"type":"message_start"}}
    = PromptSettled A taken
  )");
}
