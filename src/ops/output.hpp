#pragma once

#include "table.hpp"

namespace t3::ops {

schema::Property outputSchemaArgument();

/// The call's `outputSchema` as JSON text, once it is known to be usable.
Task<Result<std::optional<std::string>>> readOutputSchema(Call& call);

/// What was submitted, or null.
Json outputView(const std::optional<std::string>& output);

} // namespace t3::ops
