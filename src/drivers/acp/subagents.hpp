#pragma once

// The child sessions that `subagent_update` announces.

#include "state.hpp"

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

void updateSubagent(State& state, const Json& update, Output& out);

/// An update of a child's own session. Only what it says last is shown, as its result.
void takeChildUpdate(State& state, const std::string& sessionId, const Json& update, Output& out);

/// At the end of a turn: those that still work go on in the background.
void detachSubagents(State& state, Output& out);

} // namespace t3::drivers::acp
