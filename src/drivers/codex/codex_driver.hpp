#pragma once

#include "t3/drivers/driver.hpp"

namespace t3::drivers {

/// Codex, over the JSON-RPC of `codex app-server`.
const Driver& codexDriver();

} // namespace t3::drivers
