#pragma once

#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

/// Gives OpenCode the rights of the mode, and a password for the HTTP port that it always opens.
Result<> configureOpenCode(const config::ProviderInstance& instance, const Host& host,
                           const LaunchRequest& request, Program& program);

std::optional<std::string> openCodeNotice(const config::ProviderInstance& instance, const Host& host,
                                          const LaunchRequest& request);

} // namespace t3::drivers::acp
