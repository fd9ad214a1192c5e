#pragma once

// Finds git processes that are not this one's children.

#include "t3/base/files.hpp"

#include <string>

namespace t3::git {

/// Waits until no process has `variable` set to `value`. Those that take over two seconds are ended.
Result<> endMarkedProcesses(const std::string& variable, const std::string& value);

} // namespace t3::git
