#pragma once

#include "t3/net/server.hpp"

namespace t3::net {

struct Forwarding {
  /// Of a plain HTTP server on loopback.
  std::uint16_t port = 0;
  /// Instead of the request's own.
  Pairs headers;
  /// Gets the response's headers, with their names in lower case.
  std::function<void(Pairs&)> editResponse;
  /// Asked before each piece. Once it is false, the connection is closed.
  std::function<bool()> isAllowed;
};

/// Answers with what that server answers, as it comes. The connection ends with this one request, so nothing
/// more of the client's reaches the server, unless the two agree on a WebSocket.
void forward(Exchange& exchange, Forwarding forwarding);

} // namespace t3::net
