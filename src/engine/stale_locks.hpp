#pragma once

#include "t3/base/files.hpp"

namespace t3::engine {

/// OpenCode waits a minute for a lock whose process was ended, as a stop or the end of a probe does. Removes
/// those.
void clearOpenCodeLocks(const Path& locks);

} // namespace t3::engine
