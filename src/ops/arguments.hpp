#pragma once

// What is done to a call's arguments beyond what their schema says.

#include "t3/engine/providers.hpp"

namespace t3::ops {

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

/// Makes each `instanceId` that is a provider's plain name into that provider's id.
void resolveProviderNames(const engine::Providers& providers, const Json& schema, Json& arguments);

/// Adds to the `warnings` of a result, or to the message of a failure.
void addWarnings(Result<Json>& outcome, const std::vector<std::string>& warnings);

} // namespace t3::ops
