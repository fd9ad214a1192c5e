#include "t3/drivers/tool_rules.hpp"

#include "launch.hpp"

#include <algorithm>

namespace t3::drivers {
namespace {

/// Where an agent finds rules besides the user's settings file. A folder stands for the files in it.
struct RulePlaces {
  /// Absolute, or from the agent's own folders.
  std::vector<Path> ofUser;
  std::vector<Path> ofProject;
};

RulePlaces rulePlacesOf(std::string_view driver) {
  if (driver == "claudeAgent") {
    return {{"/etc/claude-code/managed-settings.json", "/etc/claude-code/managed-settings.d"},
            {".claude/settings.json", ".claude/settings.local.json"}};
  }
  if (driver == "opencode") {
    return {{"/etc/opencode", "agent", "agents"},
            {"opencode.json", "opencode.jsonc", ".opencode", ".opencode/agent", ".opencode/agents"}};
  }
  if (driver == "gemini") {
    return {{"/etc/gemini-cli/settings.json", "/etc/gemini-cli/policies", "policies"},
            {".gemini/settings.json", ".gemini/policies"}};
  }
  return driver == "codex" ? RulePlaces{{"/etc/codex"}, {".codex/config.toml"}} : RulePlaces{};
}

bool namesServer(std::string_view text) {
  return text.contains(toolServerName);
}

bool fileNamesServer(const Path& file) {
  std::error_code ignored;
  return is_regular_file(file, ignored) && namesServer(readFile(file, 1U << 20U).value_or(""));
}

bool placeNamesServer(const Path& place) {
  std::error_code ignored;
  return fileNamesServer(place) ||
         std::ranges::any_of(std::filesystem::directory_iterator(place, ignored), fileNamesServer);
}

} // namespace

bool hasRulesForOwnTools(const config::ProviderInstance& instance, const Variables& environment,
                         const LaunchRequest& request) {
  const SandboxNeeds own = sandboxNeedsOf(instance.driver, environment);
  const RulePlaces known = rulePlacesOf(instance.driver);
  std::vector<Path> places = own.settings;
  const auto add = [&](const std::vector<Path>& folders, const std::vector<Path>& names) {
    for (const Path& folder : folders) {
      std::ranges::transform(names, std::back_inserter(places),
                             [&](const Path& name) { return folder / name; });
    }
  };
  add(own.settingsFolders.empty() ? own.state : own.settingsFolders, known.ofUser);
  const Host host{.exists = pathExists};
  add(foldersToTop(host, request.setup.cwd), known.ofProject);
  add(foldersToTop(host, request.worktreeOf.value_or("")), known.ofProject);
  return std::ranges::any_of(instance.launchArgs, namesServer) ||
         std::ranges::any_of(instance.environment,
                             [](const auto& entry) { return namesServer(entry.second); }) ||
         std::ranges::any_of(places, placeNamesServer);
}

} // namespace t3::drivers
