#pragma once

#include "handlers.hpp"

namespace t3::ops {

/// Has the machine that `environmentId` names answer the call.
Async<Result<Json>> forward(Call& call, const Handler& operation);

} // namespace t3::ops
