#pragma once

#include "t3/base/json.hpp"

#include <vector>

namespace t3::contract {

/// Checks arguments against a schema that is never freed. It trims them too, and a null where none is allowed
/// counts as absent, and is removed.
Result<> validate(const Json& schema, Json& arguments);

/// What becomes of an unknown argument that looks like a cap or a right.
enum class Strictness {
  /// A warning, as for any other. The caller is a linked machine, which may have another version.
  Tolerant,
  /// Refused, except for a page size or a wait. The operation only reads.
  Reading,
  Strict,
};

/// A warning for each argument, at any depth, that the schema lacks. Refuses one that cannot be passed over.
Result<std::vector<std::string>> checkUnknownArguments(std::string_view operation, const Json& schema,
                                                       const Json& arguments, Strictness strictness);

/// For a schema from outside, which may loop or exhaust the stack. Without a value it checks only the schema.
std::optional<std::string> firstMismatch(const Json& schema, const Json* value);

} // namespace t3::contract
