#pragma once

#include "backend.hpp"

namespace t3::git {

/// Waits until these files are on disk. One that is missing is passed over.
Result<> syncFiles(const Names& files);

/// Waits until these objects are on disk. One with no file of its own is in a pack, and git syncs those.
Result<> syncObjects(const Path& commonDir, const Names& ids);

} // namespace t3::git
