#pragma once

#include "t3/base/json.hpp"
#include "t3/engine/engine.hpp"

namespace t3::ops {

/// Reads `decision`, `feedback` and `answers`. Answers without a decision accept.
Result<core::Response> readResponse(const Json& arguments);

/// Fails if the thread's provider, after the change, is missing or could not honour it.
Task<Result<>> checkConfiguration(engine::Engine& engine, core::ThreadId id, core::Configure change);

} // namespace t3::ops
