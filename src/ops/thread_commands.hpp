#pragma once

#include "t3/base/json.hpp"
#include "t3/core/request.hpp"

namespace t3::ops {

/// Reads `decision`, `feedback` and `answers`. Answers without a decision accept.
Result<core::Response> readResponse(const Json& arguments);

} // namespace t3::ops
