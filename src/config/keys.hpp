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

/// An entry under a driver's plain name, with no other driver, is that driver's usual instance.
void renameInstances(Json& root);

/// A missing file reads as an empty one.
Result<std::string> readIfPresent(const Path& file);

} // namespace t3::config
