#pragma once

#include "t3/net/server.hpp"
#include "t3/ops/operations.hpp"
#include "t3/ops/previews.hpp"

namespace t3::api {

/// Takes an HTTP request to its door. `services` has a daemon, and outlives the exchange.
void route(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange);

/// Answers a request that should have come over TLS.
void refusePlain(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange);

/// Like `route`, on a port that serves only threads' credentials.
void routeAgent(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange);

/// The same on a port that serves only webhooks, under any `Host`.
void routeHook(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange);

/// The same on a port that shows a thread's server.
void routePreview(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange,
                  const ops::PreviewTarget& target);

/// For a listener that takes webhooks under this path.
net::BodyLimit hookBodyLimit(std::string_view pathPrefix);

} // namespace t3::api
