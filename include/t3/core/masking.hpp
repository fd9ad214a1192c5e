#pragma once

#include "t3/core/item.hpp"

namespace t3::core {

/// Two of t3d's own tools can be given a secret, which is not to be stored with the call.
void maskSecrets(DynamicTool& tool);

} // namespace t3::core
