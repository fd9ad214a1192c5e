#pragma once

#include <cstddef>
#include <string>

namespace t3 {

/// From the kernel's generator, so fit for secrets.
std::string randomBytes(std::size_t count);

/// Version 4, in lower case.
std::string randomUuid();

/// 32 random bytes as base64url.
std::string randomToken();

} // namespace t3
