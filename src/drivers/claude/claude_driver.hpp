#pragma once

#include "t3/drivers/driver.hpp"

namespace t3::drivers {

/// Claude Code, over its stream-json protocol.
const Driver& claudeDriver();

} // namespace t3::drivers
