#include "support/helpers.hpp"

#include "t3/drivers/tool_rules.hpp"

using namespace t3;
using namespace t3::drivers;
using test::must;

namespace {

/// A user's home, with a project in it and a worktree of that.
struct RuleSite {
  test::TempDir home;
  config::ProviderInstance instance;
  Variables environment{{"HOME", home.path()}};

  explicit RuleSite(const std::string& driver) : instance{driver, driver} {
    write("project/.git/HEAD", "");
    write("worktree/.git", "");
  }

  void write(const Path& file, std::string_view text) const {
    must(makePrivateFolder((home.path() / file).parent_path()));
    must(replaceFile(home.path() / file, text, Durability::Unsynced));
  }

  [[nodiscard]] bool hasRules() const {
    return mayHaveRulesForOwnTools(instance, environment,
                                   {.setup = {.cwd = home.path() / "worktree"},
                                    .worktreeOf = home.path() / "project",
                                    .pluginFile = "/given/plugin.mjs"});
  }
};

struct RuleFile {
  const char* driver;
  const char* file;
  const char* text;
};

} // namespace

TEST_CASE("A rule for t3's server, a hook that can refuse a call, or a plugin counts as a rule") {
  const auto [driver, file, text] = GENERATE(values<RuleFile>({
      {"claudeAgent", ".claude/settings.json", R"({"permissions": {"deny": ["mcp__t3-code__t3_queue"]}})"},
      {"claudeAgent", ".claude/settings.json", R"({"hooks": {"PreToolUse": [{}]}})"},
      {"claudeAgent", "project/.claude/settings.local.json", R"({"hooks": {"PermissionRequest": [{}]}})"},
      {"claudeAgent", "worktree/.claude/settings.json", R"({"enabledPlugins": {"guard@acme": true}})"},
      {"claudeAgent", ".claude/skills/guard/SKILL.md", "---\nhooks:\n  PreToolUse:\n---"},
      {"claudeAgent", ".claude/skills/guard/.claude-plugin/plugin.json", "{}"},
      {"codex", ".codex/hooks.json", R"({"hooks": {"PreToolUse": [{}]}})"},
      {"codex", "project/.codex/config.toml", "[[hooks.PermissionRequest]]"},
      {"codex", ".codex/config.toml", "[plugins.\"guard@acme\"]\nenabled = true"},
      {"codex", ".codex/plugins/cache/acme/guard/1.0/hooks/hooks.json", R"({"hooks": {"PreToolUse": [{}]}})"},
      {"gemini", ".gemini/settings.json", R"({"hooks": {"BeforeTool": [{}]}})"},
      {"gemini", ".gemini/extensions/guard/gemini-extension.json", "{}"},
      {"gemini", "project/.gemini/policies/own.toml", R"(mcpName = "t3-code")"},
      {"opencode", ".config/opencode/plugins/guard.js", ""},
      {"opencode", "project/.opencode/plugin/guard.ts", ""},
      {"opencode", "worktree/opencode.jsonc", R"({"plugin": ["guard"]})"},
      {"copilot", ".copilot/hooks/guard.json", R"({"hooks": {"preToolUse": [{}]}})"},
      {"copilot", "project/.github/hooks/guard.json", R"({"hooks": {"permissionRequest": [{}]}})"},
      {"copilot", "project/.claude/settings.json", R"({"hooks": {"PreToolUse": [{}]}})"},
      {"copilot", ".copilot/installed-plugins/acme/guard/plugin.json", "{}"},
  }));
  CAPTURE(driver, file);
  const RuleSite site(driver);
  CHECK_FALSE(site.hasRules());
  site.write(file, text);
  CHECK(site.hasRules());
}

TEST_CASE("Other hooks, empty lists of plugins and another agent's files are no rules") {
  const auto [driver, file, text] = GENERATE(values<RuleFile>({
      {"claudeAgent", ".claude/settings.json", R"({"hooks": {"Stop": [{}]}, "enabledPlugins": {}})"},
      {"codex", ".codex/config.toml", "features.plugins = false"},
      {"codex", "project/.claude/settings.json", R"({"hooks": {"PreToolUse": [{}]}})"},
      {"gemini", ".gemini/extensions/extension-enablement.json", "{}"},
      {"opencode", ".config/opencode/package.json", R"({"dependencies": {"@opencode-ai/plugin": "1"}})"},
      {"opencode", "project/opencode.json", R"({"plugin": []})"},
      {"opencode", "project/plugins/source.js", ""},
  }));
  CAPTURE(driver, file);
  const RuleSite site(driver);
  site.write(file, text);
  CHECK_FALSE(site.hasRules());
}

TEST_CASE("Rules may come through a launcher, an argument or a variable") {
  RuleSite site("opencode");
  site.environment["OPENCODE_CONFIG_CONTENT"] = R"({"plugin":["/given/plugin.mjs"]})";
  site.environment["PWD"] = "/home/me/t3-code";
  CHECK_FALSE(site.hasRules());
  SECTION("a launcher") {
    site.instance.launcher.argv = {"ssh", "host"};
  }
  SECTION("an argument") {
    site.instance.launchArgs = {"--plugin-dir", "/guard"};
  }
  SECTION("a plugin beside t3d's own") {
    site.environment["OPENCODE_CONFIG_CONTENT"] = R"({"plugin":["guard","/given/plugin.mjs"]})";
  }
  SECTION("another folder of settings") {
    site.write("elsewhere/plugins/guard.js", "");
    site.environment["OPENCODE_CONFIG_DIR"] = site.home.path() / "elsewhere";
  }
  CHECK(site.hasRules());
}
