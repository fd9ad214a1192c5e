#pragma once

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

/// Adds what the model read, from a `usage`.
void addInputTokens(core::Usage& total, const Json& usage);

/// Adds a result's tokens and cost.
void addUsage(core::Usage& total, const Json& result);

/// All that the model read for one message, from its `usage`.
std::int64_t promptTokensOf(const Json& usage);

/// Only a result tells the size of the model's window.
void reportFill(std::int64_t usedTokens, const std::string& model, const Json& result, Output& out);

/// From a `rate_limit_info`.
void reportWindows(const Json& info, Output& out);

} // namespace t3::drivers::claude
