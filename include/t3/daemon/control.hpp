#pragma once

// Stops and restarts a daemon, also one that is stuck.

#include "t3/daemon/client.hpp"

#include <functional>

namespace t3::daemon {

using Found = std::optional<RunningDaemon>;

/// Also one that holds the lock and does not serve, of which only the id is known.
Found findAnyDaemon(const config::Layout& layout);

/// Whether it has neither ended, nor closed its doors, nor been replaced.
bool isAsFound(const config::Layout& layout, const RunningDaemon& daemon);

/// False if what `findDaemon` gives has not become what is wanted in time.
bool awaitDaemon(const config::Layout& layout, const std::function<bool(const Found&)>& wanted);

/// Gives the one that it stopped, if one was running.
Result<Found> stopDaemon(const Client& client, bool keepAgents);

/// Replaces the one that runs, if any, with this program.
Result<> restartDaemon(const Client& client);

} // namespace t3::daemon
