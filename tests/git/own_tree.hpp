#pragma once

#include "sandbox.hpp"

#include "t3/git/worktrees.hpp"

namespace t3::git {

/// A sandbox whose `tree` is a worktree on the branch t3/work.
class OwnTree : public Sandbox {
public:
  /// `setUp` runs in `repo` first.
  explicit OwnTree(const std::string& setUp = "") {
    sh("printf '*.log\\n.env\\nbuild/\\nnode_modules/\\n' > .gitignore; save\n" + setUp);
    own.baseCommit = sh("git rev-parse HEAD");
    test::must(createWorktree(repo, {.path = tree, .branch = own.branch, .commit = own.baseCommit}));
  }

  std::string inTree(const std::string& script) const { return sh(tree, script); }

  Removal remove(bool discardIgnored = false) const {
    Removal removal = test::must(saveWorktree(own, discardIgnored));
    test::must(removeWorktree(own, removal));
    return removal;
  }

  /// HEAD, the index with its flags, and every file.
  [[nodiscard]] std::string state() const {
    return inTree("git rev-parse HEAD; git status --porcelain=v2 --branch; git ls-files --stage -v") +
           filesOf(tree);
  }

  OwnWorktree own{.repository = repo,
                  .path = tree,
                  .branch = "t3/work",
                  .savedRef = "refs/t3/one/saved",
                  .sideFolder = root / "side" / "one"};
};

/// For `setUp`: the submodule lib/mid, which has the submodule leaf. Their URLs lead nowhere.
inline const std::string nestedSubmodules = R"(
    add() { git -c protocol.file.allow=always submodule -q add "$@"; save; }
    (git init -q ../leaf; cd ../leaf; echo leaf > file; echo '*.log' > .gitignore; save)
    (git init -q ../mid; cd ../mid; echo mid > file; add ../leaf)
    add ../mid lib/mid; git -c protocol.file.allow=always submodule -q update --init --recursive
    rm -rf ../leaf ../mid)";

} // namespace t3::git
