#include "t3/drivers/tool_rules.hpp"

#include "launch.hpp"
#include "translate.hpp"

#include "t3/base/text.hpp"

#include <fnmatch.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace t3::drivers {
namespace {

/// They are read on the loop. With more, one is taken to have a rule.
constexpr std::size_t maxRuleFiles = 500;

struct RulePlaces {
  /// Where it looks besides its own folders: absolute, or from each folder of the project.
  std::vector<Path> folders;
  /// Globs from any of these, for the files that may have rules or hooks.
  std::vector<Path> settings;
  /// The same for plugins. What one does cannot be told without running it, so any counts.
  std::vector<Path> plugins;
  /// More settings, given as the folders are.
  std::vector<Path> files;
};

RulePlaces rulePlacesOf(std::string_view driver, const Variables& environment) {
  const auto named = [&](const char* variable, const char* usual = "") {
    return folderOf(environment, variable, usual);
  };
  if (driver == "claudeAgent") {
    return {{"/etc/claude-code", ".claude"},
            {"*settings*.json", "managed-settings.d/*", "agents/*", "commands/*", "skills/*/SKILL.md"},
            {"skills/*/.claude-plugin"}};
  }
  if (driver == "codex") {
    return {{"/etc/codex", ".codex"}, {"*.toml", "hooks.json", "plugins/cache/*/*/*/hooks/*.json"}};
  }
  if (driver == "opencode") {
    return {{"/etc/opencode", ".opencode", named("", ".opencode"), named("OPENCODE_CONFIG_DIR", ".opencode")},
            {"opencode.json*", "agent*/*"},
            {"plugin*/*"},
            {"opencode.json", "opencode.jsonc"}};
  }
  if (driver == "gemini") {
    return {{"/etc/gemini-cli", ".gemini"},
            {"settings.json", "system-defaults.json", "policies/*"},
            {"extensions/*/*"},
            {named("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), named("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")}};
  }
  if (driver == "copilot") {
    return {{"/etc/github-copilot", ".github", ".github/copilot", ".claude"},
            {"*settings*.json", "hooks/*", "policy.d/*"},
            {"installed-plugins/*/*", "extensions/*/*"}};
  }
  return {};
}

std::set<Path> matching(const std::set<Path>& folders, const std::vector<Path>& globs) {
  std::set<Path> all;
  for (const Path& glob : globs) {
    std::set<Path> found = folders;
    for (const Path& part : glob) {
      for (const Path& folder : std::exchange(found, {})) {
        std::ranges::copy_if(part.native().contains('*') ? listFolder(folder) : std::vector{folder / part},
                             std::inserter(found, found.end()), [&](const Path& entry) {
                               return fnmatch(part.c_str(), entry.filename().c_str(), 0) == 0 &&
                                      pathExists(entry);
                             });
      }
    }
    all.merge(found);
  }
  return all;
}

/// Whether it names the server, a hook that can refuse a call, or a plugin or more settings to load.
bool mayHaveRules(std::string text) {
  for (const char* unused : {R"("enabledPlugins": {})", R"("plugin": [])"}) {
    text = replaced(text, unused, "");
  }
  return mentionsAny(text, {toolServerName, "pretooluse", "permissionrequest", "beforetool",
                            R"("enabledplugins")", R"("plugin")", R"("plugins")", "[plugins", "--plugin-",
                            "_plugin_dirs=", "--settings", "--policy", "--admin-policy", "policypaths"});
}

} // namespace

bool mayHaveRulesForOwnTools(const config::ProviderInstance& instance, const Variables& environment,
                             const LaunchRequest& request) {
  // The files on a launcher's far side cannot be read.
  if (!instance.launcher.argv.empty() || std::ranges::any_of(instance.launchArgs, mayHaveRules)) {
    return true;
  }
  const SandboxNeeds own = sandboxNeedsOf(instance.driver, environment);
  // OpenCode gets t3d's own plugin through a variable.
  const std::string ours =
      fmt::format(R"("plugin":[{}])", dumpJson(request.pluginFile.value_or("").string()));
  for (const auto& [name, value] : environment) {
    const bool isOwn =
        std::ranges::any_of(own.variables, [&](const auto& start) { return name.starts_with(start); });
    if ((isOwn || instance.environment.contains(name)) &&
        mayHaveRules(name + "=" + replaced(value, ours, ""))) {
      return true;
    }
  }
  const RulePlaces known = rulePlacesOf(instance.driver, environment);
  std::set<Path> folders(own.state.begin(), own.state.end());
  std::set<Path> files(own.settings.begin(), own.settings.end());
  folders.insert(own.settingsFolders.begin(), own.settingsFolders.end());
  for (const Path& start : {Path(request.setup.cwd), request.worktreeOf.value_or("")}) {
    for (const Path& top : foldersToTop({.exists = pathExists}, start)) {
      const auto inTop = [&](const Path& place) { return top / place; };
      std::ranges::transform(known.folders, std::inserter(folders, folders.end()), inTop);
      std::ranges::transform(known.files, std::inserter(files, files.end()), inTop);
    }
  }
  files.merge(matching(folders, known.settings));
  return !matching(folders, known.plugins).empty() || files.size() > maxRuleFiles ||
         std::ranges::any_of(files, [](const Path& file) {
           std::error_code ignored;
           return fs::is_regular_file(file, ignored) && mayHaveRules(readFile(file, 1U << 20U).value_or(""));
         });
}

} // namespace t3::drivers
