#pragma once

#include "setting.hpp"

#include "t3/config/settings.hpp"

namespace t3::config {

/// Adds to what `sandbox` has.
Result<> readSandbox(const Setting& setting, SandboxSettings& sandbox);

} // namespace t3::config
