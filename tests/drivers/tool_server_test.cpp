#include "replay.hpp"
#include "support/helpers.hpp"

#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::test {
namespace {

using Catch::Contains;
using drivers::LaunchRequest;
using drivers::Output;

LaunchRequest withTools() {
  return {.setup = {.cwd = "/project"},
          .tools = drivers::ToolServer{"http://127.0.0.1:1/mcp", "PLACEHOLDER", "Be good.", "/t3", "/home",
                                       "/token"}};
}

Output playTo(std::string_view driver, const std::string& steps, const LaunchRequest& request = withTools()) {
  return replay(*drivers::findDriver(driver), request, "! open\n" + steps);
}

Json lastSent(const Output& out) {
  return must(parseJson(out.lines.back()));
}

template <class Event>
bool has(const Output& out) {
  return std::ranges::any_of(out.events,
                             [](const auto& event) { return std::holds_alternative<Event>(event); });
}

std::string acpGreeting(bool http) {
  return fmt::format(R"(< {{"id":1,"result":{{"protocolVersion":1,"agentCapabilities":{{"mcpCapabilities":)"
                     R"({{"http":{}}},"sessionCapabilities":{{"resume":{{}},"fork":{{}}}}}}}}}})"
                     "\n",
                     http);
}

std::string acpSession() {
  return acpGreeting(true) + R"(< {"id":2,"result":{"sessionId":"S"}})" + "\n";
}

std::string claudeAnswer(std::string_view id, std::string_view subtype) {
  return fmt::format(R"(< {{"type":"control_response","response":{{"request_id":"{}","subtype":"{}"}}}})"
                     "\n",
                     id, subtype);
}

constexpr std::string_view codexGreeting = R"(
  < {"id":"initialize#1","result":{}}
  < {"id":"account/read#2","result":{}}
  < {"id":"config/read#3","result":{"config":{"developer_instructions":"Mine."}}}
)";

} // namespace

TEST_CASE("No driver puts the token in a program's arguments or environment") {
  for (const drivers::Driver* driver : drivers::allDrivers()) {
    config::ProviderInstance instance;
    instance.command = {"agent"};
    const auto program = must(driver->program(instance, {.ownProgram = "/t3", .secret = "s"}, withTools()));
    CHECK_THAT(dumpJson(program.argv) + dumpJson(program.environment), !Contains("PLACEHOLDER"));
  }
}

TEST_CASE("An ACP agent gets the tools with every session, by a transport that it has") {
  LaunchRequest request = withTools();
  for (const std::string method : {"session/new", "session/resume", "session/fork"}) {
    request.fork = method == "session/fork";
    const Json line = lastSent(playTo("acp", acpGreeting(true), request));
    CHECK(line["method"] == method);
    CHECK(line["params"]["mcpServers"][0]["headers"][0]["value"] == "Bearer PLACEHOLDER");
    request.resumeId = "S";
  }
  CHECK_THAT(dumpJson(lastSent(playTo("acp", acpGreeting(false)))["params"]["mcpServers"]),
             Contains(R"("/t3","/home","/token","http://127.0.0.1:1/mcp"],"command":"/bin/sh")") &&
                 !Contains("PLACEHOLDER"));
}

TEST_CASE("An ACP agent gets the instructions once, and never ahead of a slash command") {
  const auto promptOf = [](const Output& out) { return dumpJson(lastSent(out)["params"]["prompt"]); };
  std::string steps = acpSession() + "! turn A /review src/a\n";
  CHECK_THAT(promptOf(playTo("acp", steps)), !Contains("Be good."));
  steps += "< {\"id\":3,\"result\":{}}\n! turn B /src/a is broken\n";
  CHECK_THAT(promptOf(playTo("acp", steps)), Contains("Be good.") && Contains("acp-mcp-call"));
  CHECK(promptOf(playTo("scripted", steps)) == R"([{"text":"/src/a is broken","type":"text"}])");
  LaunchRequest resumed = withTools();
  resumed.resumeId = "S";
  CHECK_THAT(promptOf(playTo("acp", steps, resumed)), !Contains("Be good."));
  steps += "< {\"id\":4,\"result\":{}}\n! turn C more\n";
  CHECK_THAT(promptOf(playTo("acp", steps)), !Contains("Be good."));
}

TEST_CASE("An ACP agent's request is allowed only if it is surely for one of the tools") {
  const auto asks = [](std::string_view call, const LaunchRequest& request = withTools()) {
    const std::string permission =
        fmt::format(R"(< {{"id":0,"method":"session/request_permission","params":{{"toolCall":{},)"
                    R"("options":[{{"optionId":"yes","kind":"allow_once"}}]}}}})",
                    call);
    return has<core::RequestOpened>(playTo("acp", acpSession() + "! turn A go\n" + permission, request));
  };
  CHECK_FALSE(asks(R"({"name":"mcp__t3-code__task_status"})"));
  CHECK(asks(R"({"name":"mcp__t3-code__task_status"})", {}));
  CHECK(asks(R"({"name":"mcp__t3-code__task_status","kind":"execute"})"));
  CHECK(asks(R"({"title":"mcp__t3-code__task_status"})"));
  CHECK(asks(R"({"name":"mcp__t3-code__other__task_status"})"));
  CHECK(asks(R"({"name":"mcp__other__task_status"})"));
}

TEST_CASE("Claude Code's request is allowed only if it is for one of the tools") {
  const auto asks = [](std::string_view tool, const LaunchRequest& request = withTools()) {
    const std::string permission = fmt::format(
        R"(< {{"type":"control_request","request_id":"Q","request":{{"subtype":"can_use_tool","tool_name":"{}"}}}})",
        tool);
    return has<core::RequestOpened>(playTo("claudeAgent", permission, request));
  };
  CHECK_FALSE(asks("mcp__t3-code__task_status"));
  CHECK(asks("mcp__t3-code__task_status", {}));
  CHECK(asks("mcp__t3-code__other__task_status"));
  CHECK(asks("mcp__t3-code___task_status"));
}

TEST_CASE("Claude Code goes on without the tools after three failed connections") {
  std::string steps = claudeAnswer("initialize-1", "success") + claudeAnswer("mcp_reconnect-2", "error");
  CHECK_FALSE(has<core::AgentReady>(playTo("claudeAgent", steps)));
  const Output connected = playTo("claudeAgent", steps + claudeAnswer("mcp_reconnect-3", "success"));
  CHECK((has<core::AgentReady>(connected) && !has<core::Notice>(connected)));
  steps += claudeAnswer("mcp_reconnect-3", "error") + claudeAnswer("mcp_reconnect-4", "error");
  const Output without = playTo("claudeAgent", steps);
  CHECK((has<core::AgentReady>(without) && has<core::Notice>(without)));
}

TEST_CASE("Codex keeps the user's instructions, and stops requiring a server that it cannot reach") {
  std::string steps(codexGreeting);
  CHECK(lastSent(playTo("codex", steps))["params"]["developerInstructions"] == "Mine.\n\nBe good.");
  const auto isRequired = [&] {
    return lastSent(playTo("codex", steps))["params"]["config"]["mcp_servers.t3-code"]["required"] == true;
  };
  const auto refuse = [&](int id) {
    steps += fmt::format(
        R"(< {{"id":"thread/start#{}","error":{{"message":"required MCP servers failed to initialize: t3-code"}}}})"
        "\n",
        id);
  };
  for (const int id : {4, 5, 6}) {
    CHECK(isRequired());
    refuse(id);
  }
  CHECK_FALSE(isRequired());
  CHECK_FALSE(has<core::AgentFailed>(playTo("codex", steps)));
  refuse(7);
  CHECK(has<core::AgentFailed>(playTo("codex", steps)));
}

} // namespace t3::test
