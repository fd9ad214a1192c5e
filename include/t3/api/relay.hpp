#pragma once

#include "t3/engine/loop.hpp"
#include "t3/net/server.hpp"

namespace t3::api {

/// The door of `t3 relay`, which holds webhook requests in `folder` until the daemon with `token` takes them.
/// The caller has the folder to itself, and destroys the handler before the loop.
Result<net::Handler> openRelay(engine::Loop& loop, const Path& folder, std::string token);

} // namespace t3::api
