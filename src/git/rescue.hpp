#pragma once

// Keeps what someone else wrote to files just as t3d moved them.

#include "backend.hpp"

#include <map>

namespace t3::git {

/// Adds a commit to `ref` with the very bytes of these files and folders, each under the name that it is
/// mapped from. `folder` is any checkout, or the shared git folder.
Result<> rescueFiles(const Path& folder, const std::string& ref, const std::map<std::string, Path>& files);

/// The names in that ref, as valid UTF-8. Empty if there is none.
Result<Names> rescuedFiles(const Path& folder, const std::string& ref);

} // namespace t3::git
