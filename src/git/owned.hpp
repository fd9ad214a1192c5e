#pragma once

#include "checkout.hpp"
#include "saved_work.hpp"

#include "t3/git/worktrees.hpp"

namespace t3::git {

/// A worktree that t3d made, for the length of one operation.
struct Owned {
  static Result<Owned> open(const OwnWorktree& worktree);

  /// Git's record of the worktree. Fails unless the folder is that worktree.
  [[nodiscard]] Result<Path> entry() const;
  [[nodiscard]] Result<> checkIsUnlocked() const;

  /// It exists while a restore is unfinished, and holds the saved commit, if there was one.
  [[nodiscard]] Path restoreNote() const;
  /// Whether there is a folder, other than that of an unfinished restore.
  [[nodiscard]] Result<bool> hasFolder() const;
  /// Clears away what an unfinished restore left, which is still saved. What others wrote there is rescued.
  [[nodiscard]] Result<> undoRestore() const;

  /// Where a restore makes the files, and where those go that are in their way.
  [[nodiscard]] Path stagingFolder() const;
  [[nodiscard]] Path displacedFolder() const;
  /// Where the folder of an unfinished restore goes to be cleared away.
  [[nodiscard]] Path unfinishedFolder() const;
  /// Moves the displaced files into this ref.
  [[nodiscard]] Result<> rescueDisplaced() const;
  [[nodiscard]] std::string rescueRef() const { return own.savedRef + "-rescued"; }

  /// While a removal or a restore is unfinished, it lists the files that are safe to delete.
  [[nodiscard]] Path listingFile() const;
  /// Ends the git processes that a killed daemon left working on it.
  [[nodiscard]] Result<> endOrphans() const;
  /// The same, but only if a removal or a restore was cut off.
  [[nodiscard]] Result<> awaitOrphans() const;

  /// Where the folder goes in one step when it is removed.
  [[nodiscard]] Path removedFolder() const;
  /// Does what is left to do once the folder has gone, by that step or by hand.
  [[nodiscard]] Result<> finishRemoval() const;

  /// Has the repositories of its submodules from a removal by hand until the restore, since they may be all
  /// that holds their commits.
  [[nodiscard]] Path modulesAside() const;
  [[nodiscard]] Result<> setModulesAside() const;

  /// A branch at `commit` that is named after `stem` and checked out nowhere, made if there is none.
  [[nodiscard]] Result<std::string> spareBranch(const std::string& stem, const std::string& commit) const;
  /// Makes sure that a branch has `commit`, and gives its name unless it is someone else's.
  [[nodiscard]] Result<OptionalName> keepOnBranch(const std::string& commit) const;
  [[nodiscard]] Result<bool> isCheckedOut(const std::string& branch) const;

  /// Its path is resolved, but for the last part.
  OwnWorktree own;
  Repository repository;
  /// In the shared git folder.
  Runner shared;
};

} // namespace t3::git
