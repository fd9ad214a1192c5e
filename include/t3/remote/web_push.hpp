#pragma once

// Web Push: RFC 8030 for the request, RFC 8291 for its encryption and RFC 8292 for its signature.

#include "t3/net/client.hpp"

namespace t3::remote {

/// As a browser gives it. The keys are in base64url. Each part is a secret.
struct PushSubscription {
  std::string endpoint;
  std::string p256dh;
  std::string auth;
};

/// How long a push service keeps a message for a device that is off.
inline constexpr std::chrono::seconds pushLife = std::chrono::days(1);

/// The origin of an endpoint. Since a client chooses it, it must be https, and at a browser maker's push
/// service or an origin in T3_PUSH_ORIGINS.
Result<std::string> pushOriginOf(std::string_view endpoint);

/// A new key to sign with, as PEM.
Result<std::string> makePushKey();
/// Its public half, as browsers take it.
Result<std::string> publicPushKey(const std::string& key);

/// The request that delivers a message of up to 3,800 bytes. Fails if the subscription is not valid.
Result<net::ClientRequest> pushRequest(const PushSubscription& subscription, const std::string& key,
                                       std::string message, Time now);

} // namespace t3::remote
