#pragma once

#include <string>
#include <vector>

namespace t3::net {

/// For an IP address or `localhost`.
bool isLoopback(const std::string& host);

/// The addresses of this machine's interfaces that are up, IPv4 first, without loopback.
std::vector<std::string> ownAddresses();

} // namespace t3::net
