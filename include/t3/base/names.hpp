#pragma once

// What to make of a key, an argument or a flag that nothing reads.

#include "t3/base/json.hpp"

#include <vector>

namespace t3 {

/// In lower case, without spaces, `_` or `-`.
std::string looseName(std::string_view name);

/// The known name that was most likely meant, if any is near.
std::optional<std::string> nearestName(std::string_view name, const std::vector<std::string>& known);

/// Whether the name is that of a cap or a right, like `maxTokens` or `--runtime-mode`.
bool namesCapOrRight(std::string_view name);

/// Whether ignoring this member could leave an agent with more than was meant. Its name may show that, or its
/// value, or a member inside it.
bool restricts(std::string_view name, const Json& value);

} // namespace t3
