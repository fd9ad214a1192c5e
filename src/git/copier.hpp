#pragma once

#include "backend.hpp"

namespace t3::git {

/// Copies untracked paths of a checkout into a worktree. It overwrites nothing, and each file or new folder
/// appears whole or not at all, so it is safe to repeat.
class Copier {
public:
  /// Both are resolved.
  Copier(Path source, Path worktree) : source_(std::move(source)), worktree_(std::move(worktree)) {}

  /// A file or a folder. Links in it stay links, and lead to the same place, or to its like in the worktree.
  Result<> copy(const std::string& path);

  /// A link, or a path behind one. What it leads to is copied in its place, unless the worktree has that.
  Result<> follow(const std::string& path);

  /// Makes the folders above `path`. False, with a warning, if the worktree has a link or a file in the way.
  Result<bool> makeRoomFor(const std::string& path);

  /// What a person should know.
  Names warnings;

private:
  Result<> fill(const Path& from, const Path& to);
  /// `root` is the tree within which a relative link keeps its meaning.
  Result<> copyWhole(const Path& from, const Path& to, const Path& root, bool inClone = false);

  Path source_;
  Path worktree_;
};

/// Whether `copy` holds nothing but what copying `original` again would give.
bool isUnchangedCopy(const Path& copy, const Path& original);

} // namespace t3::git
