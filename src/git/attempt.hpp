#pragma once

#include "repository.hpp"

namespace t3::git {

/// One try at making a worktree. A note in the git folder says that it is unfinished, and the
/// branch's reflog says who made the branch. Nothing is deleted without that proof.
class Attempt {
public:
  /// The request's path and commit are resolved.
  Attempt(const Repository& repository, WorktreeRequest request);

  /// The attempt at this path that was cut short, if there is one.
  static std::optional<Attempt> unfinished(const Repository& repository, const Path& path);

  /// The path and the branch are free. A failure leaves parts behind, for `undo`.
  [[nodiscard]] Result<> run() const;

  /// Whether the branch is this attempt's and someone has committed on it.
  [[nodiscard]] Result<bool> hasCommits() const;

  /// Leaves what is there for good.
  [[nodiscard]] Result<> keep() const;

  [[nodiscard]] Result<> undo() const;

private:
  /// Where the branch is, if this attempt made it.
  [[nodiscard]] Result<OptionalName> ownTip() const;
  [[nodiscard]] Result<> removeBranch() const;

  const Repository* repository_;
  WorktreeRequest request_;
};

} // namespace t3::git
