#pragma once

#include "state.hpp"

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

/// Applies a tool call, or an update of one, and reports its item. Returns all that is known of it.
Tool updateTool(State& state, const Json& call, Output& out);

bool changesFiles(const Tool& tool);

/// Without its key. Nothing if the whole command or change is not known, so that nobody can approve it.
std::optional<core::RequestOpened> approvalOf(const Tool& tool);

} // namespace t3::drivers::acp
