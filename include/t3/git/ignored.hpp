#pragma once

#include "t3/base/files.hpp"

#include <vector>

namespace t3::git {

/// The untracked files that git ignores, relative to this folder. A folder that is ignored whole stands for
/// its files, and ends with a slash. The rules of git.hpp hold here too.
Result<std::vector<std::string>> listIgnored(const Path& checkout);

} // namespace t3::git
