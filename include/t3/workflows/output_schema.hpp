#pragma once

#include "t3/workflows/context.hpp"

namespace t3::workflows {

/// An `outputSchema` as JSON text, once it is known to be usable.
Async<Result<std::optional<std::string>>> readOutputSchema(engine::Engine& engine,
                                                           const std::optional<Json>& schema);

/// Gives what is wrong, or "". `input` is a line with a schema, and perhaps one with a value.
Async<Result<std::string>> findMismatch(engine::Engine& engine, std::string input);

/// The whole of `t3 check-json`, which does that work.
int runJsonCheck();

} // namespace t3::workflows
