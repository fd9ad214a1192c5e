#pragma once

// What the drivers of known CLIs have in common when they start one.

#include "t3/drivers/driver.hpp"

namespace t3::drivers {

struct Cli {
  std::string_view binary;
  /// The variable that moves its configuration folder.
  std::string_view homeVariable;
  /// That folder, relative to the user's home.
  std::string_view defaultHome;

  /// Without the instance's `launchArgs`.
  [[nodiscard]] Program bareProgram(const config::ProviderInstance& instance,
                                    const std::vector<std::string>& arguments) const;
  /// The binary, `leading`, then the instance's `launchArgs`. Arguments added later win over those.
  [[nodiscard]] Program program(const config::ProviderInstance& instance,
                                const std::vector<std::string>& leading) const;
  [[nodiscard]] Program terminalProgram(const config::ProviderInstance& instance, const std::string& prompt,
                                        const std::optional<std::string>& model) const;
  [[nodiscard]] std::string fileInHome(const config::ProviderInstance& instance, std::string_view name) const;
  /// The configuration folder that the CLI would use.
  [[nodiscard]] Path home(const config::ProviderInstance& instance, const ProviderIo& io) const;
};

/// The value that the agent would get.
std::string variableOf(const config::ProviderInstance& instance, const Host& host, const std::string& name);

/// A JSON file that people edit. Null if it cannot be parsed, and empty if it is not there.
Json settingsIn(const Host& host, const Path& file);

/// That folder and those above it, up to the top of its checkout if it is in one. The nearest comes first.
std::vector<Path> foldersToTop(const Host& host, const Path& folder);

/// Whether the agent may run any command without asking.
bool asksNothing(const core::AgentSetup& setup);

/// The error lists what is valid.
Result<> checkOptions(const core::ModelSelection& selection, std::string_view provider,
                      const std::vector<OptionRule>& rules);

template <class Value>
std::optional<Value> optionOf(const core::ModelSelection& selection, std::string_view id) {
  for (const auto& option : selection.options) {
    if (const auto* value = std::get_if<Value>(&option.value); value != nullptr && option.id == id) {
      return *value;
    }
  }
  return std::nullopt;
}

} // namespace t3::drivers
