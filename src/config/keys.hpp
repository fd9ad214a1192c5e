#pragma once

#include "declare.hpp"

#include "t3/config/settings.hpp"

namespace t3::config {

/// The whole of settings.json.
Key<Settings> declareSettings();
/// The keys of t3.json.
Keys<ProjectFile> projectFileKeys();

} // namespace t3::config
