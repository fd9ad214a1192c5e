#pragma once

#include "handlers.hpp"

#include "t3/contract/requests.hpp"

namespace t3::ops {

/// Makes the link that an agent asked for, with the user's answers, and gives the input that says so.
Async<Result<core::Input>> grantLink(const Call& call, const InboxRespond::Args& args, core::RequestId id,
                                     core::SecretPrompt prompt);

} // namespace t3::ops
