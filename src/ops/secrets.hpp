#pragma once

#include "handlers.hpp"

#include "t3/contract/requests.hpp"

namespace t3::ops {

/// Saves a person's answer to a request for a secret, and gives the input that tells its thread so.
Async<Result<core::Input>> giveSecret(const Call& call, const InboxRespond::Args& args, core::RequestId id,
                                      core::SecretPrompt prompt);

/// Hides the webhook tokens that an item quotes.
void maskHookTokens(core::TurnItem& item);

} // namespace t3::ops
