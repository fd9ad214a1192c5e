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

/// The other words for a preset's keys, each with its key.
inline constexpr auto presetAliases = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"mode", "runtimeMode"}, {"check", "verify"}});

/// Gives those their keys, in settings.json or t3.json.
void renamePresetKeys(Json& root);

/// A missing file reads as an empty one.
Result<std::string> readIfPresent(const Path& file);

} // namespace t3::config
