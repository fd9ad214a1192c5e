#include "replay.hpp"
#include "support/helpers.hpp"

#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

namespace t3::test {
namespace {

using Catch::Contains;
using core::RuntimeMode;
using drivers::findDriver;
using Words = std::vector<std::string>;

drivers::LaunchRequest launchPreset(RuntimeMode mode = RuntimeMode::ApprovalRequired) {
  return {.setup = {.runtimeMode = mode, .cwd = "/project"}};
}

Json openCodeConfig(const drivers::LaunchRequest& request, const config::ProviderInstance& instance = {}) {
  auto program = must(findDriver("opencode")->program(instance, {.secret = "s"}, request));
  CHECK(program.environment["OPENCODE_SERVER_PASSWORD"] == "s");
  return must(parseJson(program.environment["OPENCODE_CONFIG_CONTENT"]));
}

} // namespace

TEST_CASE("ACP presets: programs") {
  const config::ProviderInstance instance{.binaryPath = "/bin/g", .launchArgs = {"-d"}};
  CHECK(must(findDriver("gemini")->program(instance, {}, {})).argv == Words{"/bin/g", "--acp", "-d"});
  CHECK(findDriver("gemini")->resumeCommand(instance, "S").argv == Words{"/bin/g", "--resume", "S"});
  CHECK(must(findDriver("grok")->program({}, {}, {})).argv == Words{"grok", "agent", "stdio"});
  CHECK(findDriver("grok")->resumeCommand({}, "S").argv.empty());
  CHECK_FALSE(findDriver("grok")->traits().hasDefaultInstance);
  for (const char* name : {"opencode", "gemini"}) {
    CHECK_THAT(
        errorOf(findDriver(name)->program({}, {.secret = "s"}, launchPreset(RuntimeMode::Auto))).message,
        Contains("Choose one of: approval-required, auto-accept-edits, full-access."));
  }
}

TEST_CASE("OpenCode: the mode's rules are given to the plugin") {
  const auto agentsOf = [](const drivers::LaunchRequest& request) {
    auto program = must(findDriver("opencode")->program({}, {.secret = "s"}, request));
    return must(parseJson(program.environment["T3CODE_OPENCODE_RULES"]))["agents"];
  };
  Json agents = agentsOf(launchPreset(RuntimeMode::AutoAcceptEdits));
  CHECK(agents["build"]["bash"] == "ask");
  CHECK(agents["build"]["edit"]["*"] == "allow");
  CHECK(agents["build"]["task"]["general"] == "deny");
  CHECK_THAT(dumpJson(agents["explore"]), !Contains("\"ask\""));

  auto request = launchPreset(RuntimeMode::FullAccess);
  CHECK_THAT(dumpJson(agentsOf(request)), !Contains("\"ask\""));
  request.setup.interactionMode = core::InteractionMode::Plan;
  agents = agentsOf(request);
  CHECK(agents["plan"]["edit"] == "deny");
  CHECK(agents["plan"]["bash"] == "ask");
}

TEST_CASE("OpenCode: without the plugin, a user's rules keep their order and nothing is allowed") {
  config::ProviderInstance instance{
      .environment = {{"OPENCODE_CONFIG_CONTENT",
                       R"({"model":"a/b","agent":{"build":{"permission":{"z*":"allow","b*":"deny"}}}})"}}};
  CHECK(openCodeConfig(launchPreset(), instance)["model"] == "a/b");
  auto program = must(findDriver("opencode")->program(instance, {.secret = "s"}, launchPreset()));
  CHECK_THAT(program.environment["OPENCODE_CONFIG_CONTENT"],
             Contains(R"({"z*":"allow","b*":"deny","**":"ask",)"));
  CHECK_THAT(dumpJson(openCodeConfig(launchPreset(RuntimeMode::FullAccess))),
             !Contains("\"allow\"") && !Contains("\"ask\""));

  CHECK_FALSE(findDriver("opencode")->program({}, {}, {}).has_value());
  instance.environment["OPENCODE_CONFIG_CONTENT"] = "[";
  CHECK_THAT(errorOf(findDriver("opencode")->program(instance, {.secret = "s"}, {})).message,
             Contains("not a JSON object"));
}

TEST_CASE("Gemini CLI: a worktree is trusted as its project is") {
  const auto trusts = [](const std::string& rules, const config::ProviderInstance& instance = {}) {
    const drivers::Host host{
        .variable = [](const std::string& name) { return name == "HOME" ? "/home" : ""; },
        .readFile =
            [&](const Path& file) { return file == "/home/.gemini/trustedFolders.json" ? rules : ""; }};
    const drivers::LaunchRequest request{.setup = {.cwd = "/home/trees/a"},
                                         .worktreeOf = "/home/code/project"};
    return must(findDriver("gemini")->program(instance, host, request))
        .environment.contains("GEMINI_CLI_TRUST_WORKSPACE");
  };
  const std::string trusted = R"({"/home/code/project":"TRUST_FOLDER"})";
  CHECK(trusts(trusted));
  CHECK(trusts(R"({"/home/code/other":"TRUST_PARENT"} // A comment)"));
  CHECK(trusts(R"({"/home":"DO_NOT_TRUST","/home/code":"TRUST_FOLDER"})"));
  CHECK_FALSE(trusts(""));
  CHECK_FALSE(trusts(R"({"/home/code/pro":"TRUST_FOLDER","":"TRUST_FOLDER"})"));
  CHECK_FALSE(trusts(R"({"/home/code":"TRUST_FOLDER","/home/code/project":"DO_NOT_TRUST"})"));
  CHECK_FALSE(trusts(R"({"/home/code":"TRUST_FOLDER","/home/trees":"DO_NOT_TRUST"})"));
  CHECK_FALSE(trusts(trusted, {.homePath = "/other"}));
  CHECK_FALSE(trusts(trusted, {.environment = {{"GEMINI_CLI_TRUST_WORKSPACE", "false"}}}));
}

TEST_CASE("A release that is older than the least is named in the handshake") {
  const auto named = [](const char* driver, const std::string& answer) {
    const auto events = replay(*findDriver(driver), launchPreset(), "! open\n< " + answer).events;
    return !events.empty() && describe(events.front()).contains("is too old");
  };
  const auto gemini = [&](std::string_view version) {
    return named("gemini",
                 fmt::format(R"({{"id":1,"result":{{"protocolVersion":1,"agentInfo":{{"version":"{}"}}}}}})",
                             version));
  };
  CHECK(gemini("0.9.0"));
  CHECK(gemini("v0.71.9-nightly.99"));
  for (const char* version : {"0.72.0", "0.100.0", "1.0", "0.0.0-dev", "local", ""}) {
    CHECK_FALSE(gemini(version));
  }
  CHECK(named("codex", R"({"id":"initialize#1","result":{"userAgent":"t3d/0.100.0 Debian 12.0.0"}})"));
  CHECK(named("claudeAgent", R"({"type":"control_response","response":{"request_id":"initialize-1",)"
                             R"("subtype":"success","response":{"claude_code_version":"2.1.312"}}})"));
}

TEST_CASE("ACP presets: recorded conversations") {
  auto request = launchPreset();
  checkRecording(*findDriver("scripted"), request, "acp-scripted");
  request.setup.modelSelection = {.model = "mock/mock-1", .options = {{"effort", std::string("high")}}};
  checkRecording(*findDriver("opencode"), request, "acp-opencode");
  request.setup.modelSelection = {.model = "gemini-3.8-flash"};
  checkRecording(*findDriver("gemini"), request, "acp-gemini");
}

} // namespace t3::test
