#pragma once

#include "t3/base/json.hpp"

namespace t3::t3compat {

/// The usual shortcuts of T3's clients, for the features that t3d has. Early clients have none of their own.
Json keybindingRecords();

} // namespace t3::t3compat
