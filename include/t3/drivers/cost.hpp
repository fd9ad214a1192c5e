#pragma once

#include <string_view>

namespace t3::drivers {

/// Whether the agents of this driver are known to say what a turn has cost in dollars.
constexpr bool reportsCost(std::string_view driver) {
  return driver == "claudeAgent" || driver == "opencode" || driver == "scripted";
}

} // namespace t3::drivers
