#pragma once

#include "leftovers.hpp"
#include "repository.hpp"

namespace t3::git {

struct ListedEntry {
  std::string path;
  std::string object;
  bool isSubmodule = false;
  bool assumedUnchanged = false;
  bool skipped = false;
  bool conflicted = false;
};

Result<std::vector<ListedEntry>> indexEntries(const Runner& git);

/// Whether a submodule's git folder is not where git would put it. A sandboxed agent may have written its
/// configuration, which `git status` would then obey.
Result<bool> hasForeignSubmodule(const Runner& git);

/// Takes each from a checkout of `source`'s repository that has its commit, or else from its URL. Gives why
/// any could not be checked out.
Result<Names> checkOutSubmodules(const Repository& source, const Path& worktree, Submodules depth);

/// Joins each submodule to its git folder again, after that or the checkout has moved.
Result<> repairSubmodules(const Path& checkout, const Path& gitDir);

/// Adds the files of a worktree's submodules to its inventory. Refuses changes in them, and commits that
/// would go with the worktree's git folder.
Result<> surveySubmodules(const Repository& repository, const Path& worktree, Inventory& inventory);

} // namespace t3::git
