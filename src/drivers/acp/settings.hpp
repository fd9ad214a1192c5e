#pragma once

// Matches the wanted model and mode with what a session offers.

#include "state.hpp"

#include "t3/base/json.hpp"
#include "t3/drivers/provider_query.hpp"

namespace t3::drivers::acp {

/// The values among which a session lets its client choose.
struct Choice {
  /// Empty for the older `modes` and `models`.
  std::string configId;
  std::string current;
  /// Each value, and its name for people.
  std::vector<std::pair<std::string, std::string>> entries;

  [[nodiscard]] bool offers(std::string_view value) const;
  [[nodiscard]] std::vector<std::string> values() const;
};

Choice modeChoice(const Json& session);
Choice modelChoice(const Json& session);

/// Copilot's ids are URIs, with the name as their fragment.
std::string_view modeName(std::string_view id);
/// The id of the mode with that name.
std::optional<std::string> findMode(const Choice& modes, std::string_view name);

/// The config options other than the model and the mode.
std::vector<OptionInfo> optionsOf(const Json& session);

bool hasModeOfOurs(const Choice& modes, core::RuntimeMode mode);
bool takesImages(const Json& greeting);

/// Why an option cannot be set, if the agent's last answer shows that.
std::optional<core::Failure> checkOption(const Setting& setting, const Json& answer);

/// Fills in `settings` and `agentHasMode` from the answer that opened the session, or says what
/// cannot be honoured.
std::optional<core::Failure> chooseSettings(State& state, const Json& session);

/// The mode that a session update reports, or empty.
std::string reportedMode(const Json& update);

} // namespace t3::drivers::acp
