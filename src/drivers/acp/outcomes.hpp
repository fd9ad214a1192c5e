#pragma once

#include "t3/base/json.hpp"
#include "t3/core/agent_events.hpp"

namespace t3::drivers::acp {

/// From the answer to session/prompt.
core::TurnEnded turnEndOf(const Json& result);

/// For agents that pass on a provider's words without its status.
bool soundsLikeUsageLimit(std::string_view text);

/// From the error that answered `method`. Its code is `fallback`, unless the error says better.
core::Failure failureOf(const Json& error, std::string_view method, core::FailureCode fallback);

} // namespace t3::drivers::acp
