#pragma once

#include "../context.hpp"

#include <functional>

namespace t3::cli {

/// False if what `findDaemon` gives has not become what is wanted in time.
bool awaitDaemon(const Context& context,
                 const std::function<bool(const std::optional<RunningDaemon>&)>& wanted);

/// Gives the one that it stopped, if one was running.
Result<std::optional<RunningDaemon>> stopDaemon(const Context& context, bool keepAgents);

} // namespace t3::cli
