#pragma once

#include "t3/drivers/driver.hpp"

namespace t3::drivers {

const Driver& claudeDriver();
const Driver& codexDriver();
/// One for each preset of an agent that speaks version 1 of the Agent Client Protocol on its stdio,
/// `acp` for any other, and `scripted` for `t3 agent`.
std::vector<const Driver*> acpDrivers();

} // namespace t3::drivers
