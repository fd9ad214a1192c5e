#pragma once

#include "t3/base/json.hpp"

namespace t3::config {

/// The JSON Schema of settings.json. A key that a project can override has `"x-perProject": true`.
Json settingsSchema();

} // namespace t3::config
