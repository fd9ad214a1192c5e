#pragma once

// Another t3d, as one that is linked to it calls it.

#include "t3/base/json.hpp"
#include "t3/base/time.hpp"
#include "t3/core/link.hpp"
#include "t3/core/modes.hpp"
#include "t3/net/client.hpp"

namespace t3::remote {

/// `<runtimeMode>/<interactionMode>`
inline constexpr std::string_view modeLimitHeader = "t3-mode-limit";
inline constexpr std::string_view sandboxLimitHeader = "t3-sandbox-limit";
inline constexpr std::string_view networkLimitHeader = "t3-network-limit";
/// A `Reach`, as JSON in base64.
inline constexpr std::string_view reachHeader = "t3-reach";
/// In the descriptor of a daemon that has the operations which links use.
inline constexpr std::string_view linkCapability = "t3dLinks";

struct Link {
  std::string environmentId;
  std::string label;
  /// Origins. The one that answered last is first.
  std::vector<std::string> urls;
  /// In PEM: the only certificate to accept. Without it, the system's trust decides.
  std::optional<std::string> certificate;
  std::string token;
  /// "read-only" or a runtime mode.
  std::string access;
  Time expiresAt;
};
T3_FIELDS(Link, environmentId, label, urls, certificate, token, access, expiresAt)

/// What is posted to /api/auth/link.
struct LinkRequest {
  std::string pairingCode;
  std::string access;
  core::LinkOrigin from;
};
T3_FIELDS(LinkRequest, pairingCode, access, from)

/// The origin of an address as people type or paste it. The error does not quote it.
Result<std::string> originOf(std::string_view address);

/// Says who is at these addresses, and sends nothing secret. One must answer, and all that do must agree.
Async<Result<Link>> meet(net::Client& http, std::vector<std::string> urls,
                         std::optional<std::string> certificate);

/// Spends a pairing code on a machine that was met.
Async<Result<Link>> pair(net::Client& http, Link link, const LinkRequest& request);

/// Calls a tool at the first address where the link's machine is found, which it moves to the front.
/// Unavailable may pass; Unauthenticated means that the link is over.
Async<Result<Json>> callPeer(net::Client& http, Link& link, std::string_view tool, const Json& arguments,
                             const core::Powers& limit, Duration timeout,
                             const std::optional<core::Reach>& reach);

} // namespace t3::remote
