#pragma once

#include "../handlers.hpp"

#include "t3/contract/files.hpp"

namespace t3::ops {

/// For a real path, which has been found to be the caller's to read.
SignedUrl urlOfFile(const Call& call, const Path& file, bool download);

} // namespace t3::ops
