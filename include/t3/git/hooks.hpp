#pragma once

// A relative `core.hooksPath`, which git looks up from the top of each worktree anew. Both folders are
// resolved tops.

#include "t3/base/files.hpp"

#include <string>
#include <vector>

namespace t3::git {

/// Makes git run the hooks in `worktree` that it runs in `source`. Safe to repeat.
Result<> provideHooks(const Path& source, const Path& worktree);

/// The files that this copies.
Result<std::vector<std::string>> untrackedHooks(const Path& source);

/// The folder of a checkout's hooks, and the files of its configuration. Each is there as it is named, and
/// with its links resolved.
Result<std::vector<Path>> pathsThatGitObeys(const Path& top);

} // namespace t3::git
