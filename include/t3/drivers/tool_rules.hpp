#pragma once

#include "t3/drivers/driver.hpp"
#include "t3/drivers/sandbox_needs.hpp"

namespace t3::drivers {

/// Whether the agent's own settings name t3d's server. A rule there for one tool would not see a call through
/// the finder, so such an agent must be listed every tool instead. `environment` is the agent's.
bool hasRulesForOwnTools(const config::ProviderInstance& instance, const Variables& environment,
                         const LaunchRequest& request);

} // namespace t3::drivers
