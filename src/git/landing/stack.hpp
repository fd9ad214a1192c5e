#pragma once

#include "../runner.hpp"

#include "t3/git/snapshots.hpp"

namespace t3::git {

/// The paths that would conflict if `change` landed on `onto`, as valid UTF-8.
Result<Names> conflictsOnto(const Runner& git, const std::string& onto, const Range& change);

} // namespace t3::git
