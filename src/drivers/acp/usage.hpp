#pragma once

// A turn's tokens and cost.

#include "preset.hpp"

#include "t3/base/json.hpp"

namespace t3::drivers::acp {

/// Notes the session's cost so far, if the update is about usage.
void noteCost(State& state, const Json& update);

/// Adds the tokens in the answer to a prompt to its turn.
void countAnswer(State& state, const Preset& preset, const Json& answer);

/// Adds the one model request that `_t3/usage` tells of.
void countRequest(State& state, const Json& request);

/// What the turn has used so far, if anything is known.
std::optional<core::Usage> usageOfTurn(const State& state);

/// The same, after which the count starts anew.
std::optional<core::Usage> takeUsageOfTurn(State& state);

} // namespace t3::drivers::acp
