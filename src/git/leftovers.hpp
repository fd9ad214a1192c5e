#pragma once

#include "runner.hpp"

#include "t3/git/worktrees.hpp"

#include <set>
#include <string>

namespace t3::git {

/// A worktree's paths, from its top.
struct Inventory {
  /// What comes back from git, or is copied again.
  std::set<std::string> held;
  /// Files and folders that are not ignored, and so are never given up.
  std::set<std::string> precious;
};

/// Decides the fate of everything in the folder that is not held.
Result<Removal> planLeftovers(const Path& top, const Inventory& inventory, bool discardIgnored,
                              bool discardCaches);

} // namespace t3::git
