#pragma once

#include "t3/ops/operations.hpp"

namespace t3::api {

/// The result of `tools/list` for this caller.
Json listTools(const ops::Services& services, const auth::Caller& caller);

/// The result of `tools/call`. It fails only for a bad name or bad arguments: any other failure is a result.
Async<Result<Json>> callTool(ops::Services& services, auth::Caller caller, std::string name, Json arguments);

std::string_view serverInstructions(const auth::Caller& caller);

} // namespace t3::api
