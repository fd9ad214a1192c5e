#include "support/helpers.hpp"

#include "t3/drivers/driver.hpp"

using namespace t3;
using namespace t3::core;
using namespace t3::drivers;
using Catch::Contains;
using test::errorOf;
using test::must;
using Words = std::vector<std::string>;

namespace {

Result<Program> programOf(std::string_view driver, AgentSetup setup, const Host& host = {}) {
  return findDriver(driver)->program({}, host, {std::move(setup)});
}

std::string refusalOf(std::string_view driver, ModelOption option) {
  return errorOf(programOf(driver, {.modelSelection = {.options = {std::move(option)}}})).message;
}

} // namespace

TEST_CASE("The registry lists the drivers in the order in which they are picked") {
  Words names;
  for (const Driver* driver : allDrivers()) {
    names.emplace_back(driver->traits().name);
    CHECK(findDriver(names.back()) == driver);
  }
  CHECK(names == Words{"claudeAgent", "codex", "opencode", "gemini", "cursor", "grok", "hermes", "goose",
                       "copilot", "acp", "scripted"});
  CHECK(findDriver("claude") == nullptr);
}

TEST_CASE("An instance chooses the binary, its home and more arguments") {
  const config::ProviderInstance instance{
      .binaryPath = "/opt/agent", .homePath = "/second", .launchArgs = {"-c", "a=1"}};

  const Program codex = must(findDriver("codex")->program(instance, {}, {}));
  CHECK(codex.argv == Words{"/opt/agent", "app-server", "-c", "a=1"});
  CHECK(codex.environment.at("CODEX_HOME") == "/second");
  CHECK(findDriver("codex")->signInHints(instance).files.front() == "/second/auth.json");
  CHECK(findDriver("codex")->signInHints({}).files.front() == ".codex/auth.json");

  const Program claude = must(findDriver("claudeAgent")->program(instance, {}, {}));
  CHECK(claude.argv.front() == "/opt/agent");
  CHECK(Words(claude.argv.end() - 3, claude.argv.end()) == Words{"-c", "a=1", "--permission-mode=default"});
  CHECK(claude.environment.at("CLAUDE_CONFIG_DIR") == "/second");
}

TEST_CASE("Claude Code is always told its mode, also on resume") {
  const auto [runtime, interaction, name] = GENERATE(table<RuntimeMode, InteractionMode, std::string>({
      {RuntimeMode::ApprovalRequired, InteractionMode::Default, "default"},
      {RuntimeMode::AutoAcceptEdits, InteractionMode::Default, "acceptEdits"},
      {RuntimeMode::Auto, InteractionMode::Default, "auto"},
      {RuntimeMode::FullAccess, InteractionMode::Default, "bypassPermissions"},
      {RuntimeMode::FullAccess, InteractionMode::Plan, "plan"},
  }));
  const LaunchRequest request{{.runtimeMode = runtime, .interactionMode = interaction}, "S"};
  const Words argv = must(findDriver("claudeAgent")->program({}, {}, request)).argv;
  CHECK(Words(argv.end() - 2, argv.end()) == Words{"--permission-mode=" + name, "--resume=S"});
}

TEST_CASE("Only Claude Code's full access is refused to root") {
  const Host root{.isRoot = true};
  CHECK_THAT(errorOf(programOf("claudeAgent", {.runtimeMode = RuntimeMode::FullAccess}, root)).message,
             Contains("root"));
  CHECK(programOf("claudeAgent", {.runtimeMode = RuntimeMode::Auto}, root));
  CHECK(programOf("codex", {.runtimeMode = RuntimeMode::FullAccess}, root));
}

TEST_CASE("A model and its options are passed on, or refused with the valid ones") {
  const Words argv =
      must(programOf("claudeAgent", {.modelSelection = {.model = "opus", .options = {{"effort", "max"}}}}))
          .argv;
  CHECK(Words(argv.end() - 2, argv.end()) == Words{"--model=opus", "--effort=max"});

  CHECK_THAT(refusalOf("claudeAgent", {"speed", true}), Contains("speed") && Contains("effort, fastMode"));
  CHECK_THAT(refusalOf("claudeAgent", {"effort", "huge"}), Contains("low, medium, high, xhigh, max"));
  CHECK_THAT(refusalOf("claudeAgent", {"fastMode", "yes"}), Contains("true or false"));
  CHECK_THAT(refusalOf("codex", {"effort", "low"}), Contains("reasoningEffort, serviceTier"));
  CHECK_THAT(refusalOf("codex", {"serviceTier", true}), Contains("serviceTier"));
}

TEST_CASE("A one-shot program can change no file and keeps no conversation") {
  CHECK_THAT(findDriver("claudeAgent")->oneShot({}, {})->argv,
             Contains(Words{"--tools=", "--strict-mcp-config", "--no-session-persistence"}));
  CHECK_THAT(findDriver("codex")->oneShot({}, {.model = "small"})->argv,
             Contains(Words{"--sandbox=read-only", "--ephemeral", "--model=small"}));
}

TEST_CASE("A saved state that is broken or of another version is refused") {
  const Driver& driver = *findDriver(GENERATE("claudeAgent", "codex"));
  CHECK(driver.restore(driver.begin({})->save()));
  CHECK_THAT(errorOf(driver.restore(R"({"version":99})")).message, Contains("another version"));
  CHECK_FALSE(driver.restore("{}"));
  CHECK_FALSE(driver.restore(R"({"version":1,"turn":3})"));
  CHECK_FALSE(driver.restore("{"));
}
