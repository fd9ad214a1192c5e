#pragma once

// The permission profile that the user chose. Codex drops it for a thread that is given a `sandbox`.

#include "t3/base/json.hpp"

namespace t3::drivers::codex {

/// Its name, from the answer to `config/read`. Empty if there is none, or it restricts nothing.
std::string profileOf(const Json& config);

/// The definition of a profile that reads only what that one may, and writes nothing. Null if that one is not
/// defined in the configuration, as the built-in ones are not.
Json readOnlyProfile(const Json& config, const std::string& name);

} // namespace t3::drivers::codex
