#pragma once

#include "stream.hpp"

#include "t3/net/server.hpp"

namespace t3::net {

/// Makes the layer for one socket. OpenSSL is first touched when one of these is made.
using TlsFactory = std::function<std::unique_ptr<TlsLayer>(Tcp::socket&)>;

Result<TlsFactory> serverTls(const TlsFiles& files);

} // namespace t3::net
