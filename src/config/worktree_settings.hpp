#pragma once

// The settings that say how worktrees are set up and cleared away, in settings.json and in t3.json.

#include "setting.hpp"

#include "t3/config/settings.hpp"

namespace t3::config {

/// Leaves `scripts` alone if this is not set. An empty array empties it.
Result<> readScripts(const Setting& setting, std::vector<core::Script>& scripts);

Result<> readStorageCleanup(const Setting& setting, StorageCleanup& cleanup);

} // namespace t3::config
