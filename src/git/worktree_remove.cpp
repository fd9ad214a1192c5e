#include "base.hpp"
#include "folders.hpp"
#include "names.hpp"
#include "owned.hpp"
#include "submodules.hpp"

namespace t3::git {
namespace {

/// The worktree keeps its files, so that it is whole until the one step that removes it.
Result<> fillSideFolder(const OwnWorktree& worktree, const Removal& removal) {
  T3_TRY(removeTree(worktree.sideFolder));
  for (const Names* paths : {&removal.setAside, &removal.inexact}) {
    for (const std::string& path : *paths) {
      T3_TRY(makePrivateFolder(worktree.sideFolder));
      T3_TRY(mirrorTree(worktree.path, worktree.sideFolder, path));
    }
  }
  return {};
}

Result<> checkIsSaved(const Owned& owned) {
  T3_TRY(owned.entry());
  T3_TRY(owned.checkIsUnlocked());
  T3_LET(saved, readSavedWork(owned.shared, owned.own.savedRef));
  T3_LET(savedHead, saved && !saved->removed ? owned.shared.commitOf(saved->head()) : OptionalName());
  T3_LET(head, Runner{.folder = owned.own.path}.commitOf("HEAD"));
  if (!savedHead || savedHead != head) {
    return invalid("{} has changed since its work was saved. Try again.", owned.own.path.string());
  }
  return {};
}

Result<bool> hasUncommittedWork(const Runner& git) {
  T3_LET(foreign, hasForeignSubmodule(git));
  if (foreign) {
    return true;
  }
  T3_LET(changes,
         git.text({"--no-optional-locks", "status", "--porcelain", "-unormal", "--ignore-submodules=none"}));
  T3_LET(detached,
         git.text({"rev-list", "--max-count=1", "HEAD", "--not", "--branches", "--tags", "--remotes", "--"}));
  return !changes.empty() || !detached.empty();
}

} // namespace

Result<WorktreeState> inspectWorktree(const OwnWorktree& worktree) {
  T3_LET(owned, Owned::open(worktree));
  WorktreeState state;
  Result<OptionalName> head = owned.shared.commitOf(branchPrefix + worktree.branch);
  T3_LET(there, owned.hasFolder());
  if (there) {
    T3_TRY(owned.entry());
    const Runner git{.folder = owned.own.path};
    head = git.commitOf("HEAD");
    T3_LET(uncommitted, head && *head ? hasUncommittedWork(git) : true);
    state.uncommitted = uncommitted;
  }
  T3_LET(tip, head);
  state.hasCommits = tip && tip != worktree.baseCommit;
  T3_LET(defaults, state.hasCommits ? defaultRefs(owned.repository) : Names());
  for (const std::string& ref : defaults) {
    T3_LET(defaultTip, owned.shared.commitOf(ref));
    T3_LET(holds, defaultTip ? owned.shared.isAncestor(*tip, *defaultTip) : false);
    state.merged = state.merged || holds;
  }
  return state;
}

Result<> removeWorktree(const OwnWorktree& worktree, const Removal& removal) {
  T3_LET(owned, Owned::open(worktree));
  T3_TRY(owned.awaitOrphans());
  T3_TRY(owned.undoRestore());
  if (isPresent(owned.own.path)) {
    T3_TRY(checkIsSaved(owned));
    T3_TRY(fillSideFolder(owned.own, removal));
    T3_TRY(replaceFile(owned.listingFile(), removal.listing));
    T3_TRY(movePath(owned.own.path, owned.removedFolder()));
  }
  return owned.finishRemoval();
}

Result<bool> resumeRemoval(const OwnWorktree& worktree) {
  T3_LET(owned, Owned::open(worktree));
  T3_TRY(owned.endOrphans());
  T3_TRY(owned.undoRestore());
  T3_LET(saved, readSavedWork(owned.shared, worktree.savedRef));
  if (isPresent(owned.removedFolder()) || !isPresent(owned.own.path) || (saved && saved->removed)) {
    T3_TRY(owned.finishRemoval());
    return true;
  }
  if (saved && worktreeAt(owned.repository, owned.own.path)) {
    T3_TRY(removeTree(worktree.sideFolder));
    T3_TRY(dropSavedWork(owned.shared, worktree.savedRef));
  }
  T3_TRY(removeRecord(owned.listingFile()));
  return false;
}

Result<std::optional<std::string>> retireWorktree(const OwnWorktree& worktree) {
  T3_LET(owned, Owned::open(worktree));
  const Runner& git = owned.shared;
  T3_TRY(owned.undoRestore());
  if (worktreeAt(owned.repository, owned.own.path)) {
    return invalid("The worktree {} is still there. Remove it first.", owned.own.path.string());
  }
  T3_TRY(owned.finishRemoval());
  T3_LET(saved, readSavedWork(git, worktree.savedRef));
  T3_LET(work, saved ? git.commitOf(saved->work()) : OptionalName());
  T3_LET(kept, work && work != worktree.baseCommit ? owned.keepOnBranch(*work) : OptionalName());
  T3_TRY(saved ? dropSavedWork(git, worktree.savedRef) : Result<>());
  // A branch that stays may need their commits.
  T3_LET(own, git.commitOf(branchPrefix + worktree.branch));
  T3_TRY(own == worktree.baseCommit && !kept && !worktree.keepsBranch ? removeTree(owned.modulesAside())
                                                                      : Result<>());
  const std::string made = worktree.madeBranch.value_or(worktree.branch);
  T3_LET(tip, git.commitOf(branchPrefix + made));
  T3_LET(stays, tip == worktree.baseCommit && !worktree.keepsBranch ? owned.isCheckedOut(made) : true);
  if (!stays) {
    T3_TRY(patiently([&] { return git.run({"branch", "--quiet", "-D", "--", made}); }));
  }
  return kept;
}

Result<> dropSavedBranch(const OwnWorktree& worktree) {
  T3_LET(owned, Owned::open(worktree));
  const Runner& git = owned.shared;
  T3_LET(saved, readSavedWork(git, worktree.savedRef));
  if (!saved || worktree.keepsBranch) {
    return {};
  }
  const std::string made = worktree.madeBranch.value_or(worktree.branch);
  T3_LET(tip, git.commitOf(branchPrefix + made));
  T3_LET(isSaved, tip ? git.isAncestor(*tip, saved->head()) : false);
  T3_LET(stays, isSaved ? owned.isCheckedOut(made) : true);
  if (!stays) {
    T3_TRY(patiently([&] { return git.run({"branch", "--quiet", "-D", "--", made}); }));
  }
  return {};
}

Result<> dropLandedWorktree(const OwnWorktree& worktree, bool keepsBranch) {
  T3_TRY(keepsBranch ? Result<>() : dropSavedBranch(worktree));
  T3_LET(owned, Owned::open(worktree));
  T3_LET(saved, readSavedWork(owned.shared, worktree.savedRef));
  return saved ? dropSavedWork(owned.shared, worktree.savedRef) : Result<>();
}

} // namespace t3::git
