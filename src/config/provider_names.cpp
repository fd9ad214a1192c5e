#include "t3/config/provider_names.hpp"

#include "t3/base/names.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <algorithm>
#include <array>

namespace t3::config {
namespace {

/// Each driver, and its other names in their loose form.
constexpr auto plainNames = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"claudeAgent", "claude claudecode"},
     {"codex", "codexcli"},
     {"opencode", ""},
     {"gemini", "geminicli"},
     {"cursor", "cursoragent cursorcli"},
     {"grok", "grokcli"},
     {"hermes", "hermesagent"},
     {"goose", ""},
     {"copilot", "copilotcli githubcopilot githubcopilotcli"},
     {"scripted", "scriptedagent"}});

} // namespace

std::string driverNamed(std::string_view name) {
  const std::string loose = looseName(name);
  for (const auto& [driver, others] : plainNames) {
    if (loose == looseName(driver) || (!loose.empty() && std::ranges::count(split(others, ' '), loose) > 0)) {
      return std::string(driver);
    }
  }
  return std::string(name);
}

std::vector<std::string> namedDrivers() {
  return mapped(plainNames, [](const auto& entry) { return std::string(entry.first); });
}

} // namespace t3::config
