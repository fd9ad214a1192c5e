#pragma once

#include "state.hpp"

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

/// Applies a tool call, or an update of one, and reports its item. Returns all that is known of it.
Tool updateTool(State& state, const Json& call, Output& out);

bool changesFiles(const Tool& tool);

/// The whole command or change, for a person to approve.
std::string approvalText(const Tool& tool);

} // namespace t3::drivers::acp
