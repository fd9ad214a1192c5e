#pragma once

#include "../table.hpp"

namespace t3::ops {

/// Saves a person's answer to a request for a secret, and gives the input that tells its thread so.
Task<Result<core::Input>> giveSecret(const Call& call, core::RequestId id, core::SecretPrompt prompt);

/// Hides the webhook tokens that an item quotes.
void maskHookTokens(core::TurnItem& item);

inline constexpr std::string_view hookTokenPrefix = "whk_";

} // namespace t3::ops
