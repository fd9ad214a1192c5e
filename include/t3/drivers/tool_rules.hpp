#pragma once

#include "t3/drivers/driver.hpp"
#include "t3/drivers/sandbox_needs.hpp"

namespace t3::drivers {

/// Whether a rule, a hook or a plugin of the agent's might refuse one of t3d's tools. It would not see a call
/// through the finder, so such an agent must be listed every tool instead. `environment` is the agent's.
bool mayHaveRulesForOwnTools(const config::ProviderInstance& instance, const Variables& environment,
                             const LaunchRequest& request);

} // namespace t3::drivers
