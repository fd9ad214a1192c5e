#pragma once

#include "t3/config/layout.hpp"
#include "t3/process/command.hpp"

namespace t3::cli {

/// Those of service.env, which may be missing.
Result<process::Environment> readServiceEnvironment(const config::Layout& layout);

} // namespace t3::cli
