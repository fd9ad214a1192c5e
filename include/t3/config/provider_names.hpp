#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace t3::config {

/// The driver that people know by this name: "claude" and "Claude Code" give "claudeAgent". It is also the id
/// of that driver's usual instance. Any other name is given back as it is.
std::string driverNamed(std::string_view name);

/// The drivers that have such names.
std::vector<std::string> namedDrivers();

} // namespace t3::config
