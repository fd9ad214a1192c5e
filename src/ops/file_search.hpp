#pragma once

#include "t3/base/files.hpp"

#include <vector>

namespace t3::ops {

/// The files under `folder` whose paths have the letters of `query` in order, the best first. Blocks.
Result<std::vector<std::string>> searchFiles(const Path& folder, std::string_view query, std::size_t limit);

} // namespace t3::ops
