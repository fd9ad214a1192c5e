#pragma once

#include "state.hpp"

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

/// The `update` of a session/update notification. Its text is moved out.
void takeUpdate(State& state, Json& update, Output& out);

/// Notes the session's cost so far, if the update is about usage.
void noteCost(State& state, const Json& update);

/// Closes the open text, if there is one. The protocol marks no end, so anything else ends it.
void endText(State& state, Output& out);

} // namespace t3::drivers::acp
