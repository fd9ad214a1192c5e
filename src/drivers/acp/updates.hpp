#pragma once

#include "state.hpp"

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

/// The `update` of a session/update notification. Its text is moved out.
void takeUpdate(State& state, Json& update, Output& out);

/// An update of the type `notice`, which may come at any time.
void takeNotice(const Json& update, Output& out);

/// The tap's `_t3/retry`: the agent waits before it repeats a model request.
void takeRetry(State& state, const Json& retry, Output& out);

/// Tells what the running turn has used so far.
void reportUsage(const State& state, Output& out);

/// Closes the open text, if there is one. The protocol marks no end, so anything else ends it.
void endText(State& state, Output& out, core::ItemStatus status = core::ItemStatus::Completed);

} // namespace t3::drivers::acp
