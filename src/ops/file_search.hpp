#pragma once

#include "t3/base/files.hpp"

#include <vector>

namespace t3::ops {

/// Those that git does not ignore. In no repository, up to 20,000 that are not hidden. Blocks.
Result<std::vector<std::string>> filesToSearch(const Path& folder, bool isInRepository);

/// The paths that have the letters of `query` in order, the best first.
std::vector<std::string> bestMatches(const std::vector<std::string>& paths, std::string_view query,
                                     std::size_t limit);

/// Both of those. Blocks.
Result<std::vector<std::string>> searchFiles(const Path& folder, std::string_view query, std::size_t limit);

} // namespace t3::ops
