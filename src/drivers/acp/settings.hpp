#pragma once

// Matches the wanted model and mode with what a session offers.

#include "state.hpp"

#include "t3/base/json.hpp"

namespace t3::drivers::acp {

/// Fills in `settings` and `agentHasMode` from the answer that opened the session, or says what
/// cannot be honoured.
std::optional<core::Failure> chooseSettings(State& state, const Json& session);

/// Empty if the answer names none.
std::string currentModel(const Json& answer);

/// The mode that a session update reports, or empty.
std::string reportedMode(const Json& update);

} // namespace t3::drivers::acp
