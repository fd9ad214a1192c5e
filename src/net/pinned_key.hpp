#pragma once

#include "t3/base/result.hpp"

namespace t3::net {

/// The key of the first certificate in a PEM text, as libcurl takes a pin.
Result<std::string> pinnedKeyOf(const std::string& pem);

} // namespace t3::net
