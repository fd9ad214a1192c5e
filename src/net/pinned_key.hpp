#pragma once

#include "t3/base/result.hpp"

namespace t3::net {

inline constexpr std::size_t maxPemBytes = 1U << 20U;

/// Keeps OpenSSL from asking for a passphrase on the terminal.
int noPassphrase(char* buffer, int size, int writing, void* data);

/// The key of the first certificate in a PEM text, as libcurl takes a pin. A pin stays as it is.
Result<std::string> pinnedKeyOf(const std::string& pem);

} // namespace t3::net
