#pragma once

#include "../library.hpp"

#include "t3/git/conflicts.hpp"

namespace t3::git {

/// Merges only to see what would conflict. With libgit2 that is done in memory, and writes nothing to the
/// repository. Where libgit2 cannot read it, or fails, `git merge-tree` does it.
class TrialMerger {
public:
  using Paths = ConflictFinder::Paths;

  explicit TrialMerger(Path repository) : folder_(std::move(repository)) {}

  Result<Paths> pathsBetween(const std::string& from, const std::string& to);

  /// With `only`, no other path can conflict, and both sides have those. That spares a walk of the whole
  /// trees.
  Result<std::set<std::string>> conflicts(const std::string& base, const std::string& ours,
                                          const std::string& theirs, const std::optional<Names>& only);

private:
  /// Null if libgit2 cannot be used. It is opened on first use.
  git_repository* library();

  Path folder_;
  std::optional<RepositoryHandle> library_;
};

} // namespace t3::git
