#pragma once

// Web Push to the browsers of paired sessions. A session has one subscription at most, in a secret file.

#include "t3/remote/web_push.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

/// Fails unless this is a live session that the policy lets have push messages.
Result<> checkMayPush(Services& services, const std::string& sessionId);

/// The public half of the daemon's key, which is made on first use.
Async<Result<std::string>> pushKey(engine::Engine& engine);

/// It replaces the session's own, and that of another session with the same endpoint.
Async<Result<>> subscribeToPush(engine::Engine& engine, std::string sessionId,
                                remote::PushSubscription subscription);
Async<Result<>> endPushSubscription(engine::Engine& engine, std::string sessionId);

/// False if the session has no subscription, or the push service says that it is gone, which ends it.
Async<Result<bool>> sendPush(engine::Engine& engine, std::string sessionId, Json message);

/// The same for one from the outbox. It is passed over if it is no longer true, or not for that session.
Async<Result<>> sendStoredPush(Services& services, std::string sessionId, store::Notification stored);

} // namespace t3::workflows
