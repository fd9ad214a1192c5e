#pragma once

// What the daemon's door for webhooks and the relay's have in common.

#include "t3/net/http.hpp"
#include "t3/ops/operations.hpp"
#include "t3/workers/hooks.hpp"

namespace t3::api {

net::Response hookResponse(const workers::HookAnswer& answer);
net::Response hookRefusal(int status, std::string_view error);
net::Response hookNotFound();

/// Empty if the method is one that a webhook may have.
std::optional<net::Response> refuseHookMethod(const net::Request& request);

Pairs withoutCookies(Pairs headers);

} // namespace t3::api
