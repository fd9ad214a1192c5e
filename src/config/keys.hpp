#pragma once

#include "declare.hpp"

#include "t3/config/settings.hpp"

namespace t3::config {

/// The whole of settings.json.
Key<Settings> declareSettings();
/// Those of a provider instance.
Keys<ProviderInstance> instanceKeys();
/// Those of its `config` that choose the agent's program, and so could lift a limit on its mode.
Keys<ProviderInstance> programKeys();
/// The keys of t3.json.
Keys<ProjectFile> projectFileKeys();

} // namespace t3::config
