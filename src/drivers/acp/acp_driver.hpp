#pragma once

#include "t3/drivers/driver.hpp"

namespace t3::drivers {

/// Any program that speaks version 1 of the Agent Client Protocol on its stdio.
const Driver& acpDriver();

/// The built-in scripted agent, `t3 agent`, over the same protocol.
const Driver& scriptedDriver();

} // namespace t3::drivers
