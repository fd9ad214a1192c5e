#pragma once

// Finds git processes that are not this one's children.

#include "t3/base/files.hpp"

#include <string>

namespace t3::git {

/// Ends every process whose environment has `variable` set to `value`, and waits until they are gone.
Result<> endMarkedProcesses(const std::string& variable, const std::string& value);

} // namespace t3::git
