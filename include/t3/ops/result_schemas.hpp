#pragma once

#include "t3/base/json.hpp"

#include <string_view>

namespace t3::ops {

/// The JSON Schema of an agent tool's result. For any other operation it says only that it is an object.
Json resultSchema(std::string_view operation);

} // namespace t3::ops
