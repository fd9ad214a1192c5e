#pragma once

// One file of a range, which may have been renamed. These block.

#include "t3/git/snapshots.hpp"

namespace t3::git {

// As those of snapshots.hpp, for the range's path and `oldPath` together. Git sees a rename only with both.

Result<std::vector<ChangedFile>> changedFiles(const Path& folder, const Range& range,
                                              const std::string& oldPath);
Result<Patch> patch(const Path& folder, const Range& range, const std::string& oldPath, std::size_t maxBytes,
                    const std::string& prefix);

/// Fails if the commit has no such file, or it is larger.
Result<std::string> bytesAt(const Path& folder, const std::string& commit, const std::string& path,
                            std::size_t maxBytes);

} // namespace t3::git
