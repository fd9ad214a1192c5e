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

TEST_CASE("OpenCode: the mode is in its configuration") {
  Json agents = openCodeConfig(launchPreset(RuntimeMode::AutoAcceptEdits))["agent"];
  CHECK(agents["build"]["permission"]["bash"] == "ask");
  CHECK(agents["build"]["permission"]["edit"]["*"] == "allow");
  CHECK(agents["build"]["permission"]["task"]["general"] == "deny");
  CHECK_THAT(dumpJson(agents["explore"]), !Contains("\"ask\""));

  auto request = launchPreset(RuntimeMode::FullAccess);
  CHECK_THAT(dumpJson(openCodeConfig(request)), !Contains("\"ask\""));
  request.setup.interactionMode = core::InteractionMode::Plan;
  agents = openCodeConfig(request)["agent"];
  CHECK(agents["plan"]["permission"]["edit"] == "deny");
  CHECK(agents["plan"]["permission"]["bash"] == "ask");
}

TEST_CASE("OpenCode: a user's configuration is kept, but cannot widen the mode") {
  config::ProviderInstance instance{
      .environment = {{"OPENCODE_CONFIG_CONTENT",
                       R"({"model":"a/b","agent":{"build":{"steps":3,"permission":{"b*":"allow"}}}})"}}};
  Json config = openCodeConfig(launchPreset(), instance);
  CHECK(config["model"] == "a/b");
  CHECK(config["agent"]["build"]["steps"] == 3);
  CHECK_FALSE(config["agent"]["build"]["permission"].contains("b*"));

  CHECK_FALSE(findDriver("opencode")->program({}, {}, {}).has_value());
  instance.environment["OPENCODE_CONFIG_CONTENT"] = "[";
  CHECK_THAT(errorOf(findDriver("opencode")->program(instance, {.secret = "s"}, {})).message,
             Contains("not a JSON object"));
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
