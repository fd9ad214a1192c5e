#pragma once

#include "t3/core/hook_delivery.hpp"
#include "t3/workers/workers.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workers {

using core::handshakeIn;
using core::HookAnswer;

inline constexpr std::string_view hooksPath = "/api/hooks/";

/// Takes a request to `/api/hooks/<task>/<token>` whose method and size are good, and answers once what it
/// gave is stored. One that a relay held comes with the relay's id for it, and is taken only once.
Async<HookAnswer> receiveHook(Workers& workers, core::HookRequest request,
                              std::optional<std::string> relayId = {});

/// The same once the webhook task is known, and the caller holds its lock. It fills in the secret and the
/// ids.
Async<Result<HookAnswer>> deliverHook(Workers& workers, core::ScheduleId id, core::HookArrival arrival);

} // namespace t3::workers
