#include "checkout.hpp"
#include "submodules.hpp"

#include "t3/base/log.hpp"
#include "t3/git/hooks.hpp"

namespace t3::git {
namespace {

/// Git finds no fault with a path that leads through a link at the old place, and that link may go later.
Result<> resolveStoredPath(const Path& file, const std::string& label, const Path& real) {
  const std::string wanted = label + real.string() + "\n";
  T3_LET(stored, readFile(file, 8192));
  return stored.starts_with(label + "/") && stored != wanted ? replaceFile(file, wanted) : Result<>();
}

} // namespace

bool holdsWork(const Path& repository, const std::string& refPrefix, const std::optional<Path>& worktree) {
  const auto opened = Repository::open(repository);
  if (!opened) {
    return false;
  }
  const Runner git{.folder = opened->checkout().commonDir};
  return (worktree && entryOf(*opened, realPath(*worktree))) ||
         !git.text({"for-each-ref", "--count=1", refPrefix}).value_or("").empty();
}

Result<> repairWorktrees(const Path& checkout, const std::vector<Path>& worktrees) {
  T3_LET(repository, Repository::open(checkout));
  const Path& top = repository.checkout().top;
  // Git finds those that stayed where they were. It must be told of those that moved as well.
  Names arguments{"worktree", "repair", "--"};
  if (repository.checkout().linked) {
    arguments.push_back(top.string());
  }
  for (const Path& worktree : worktrees) {
    if (isFolder(worktree) && !entryOf(repository, realPath(worktree))) {
      arguments.push_back(worktree.string());
    }
  }
  // It fails for a folder that is no worktree any more, having repaired all the others.
  if (const auto repaired = Runner{.folder = top}.run(arguments); !repaired) {
    log::warning("Not every worktree of {} was repaired: {}", top.string(), repaired.error().message);
  }
  for (const WorktreeEntry& entry : worktreeEntries(repository.checkout().commonDir)) {
    if (entry.worktree && worktreeAt(repository, *entry.worktree)) {
      T3_TRY(resolveStoredPath(*entry.worktree / ".git", "gitdir: ", entry.folder));
      T3_TRY(resolveStoredPath(entry.folder / "gitdir", "", *entry.worktree / ".git"));
    }
  }
  for (const Path& each : worktrees) {
    if (const Path worktree = realPath(each); worktreeAt(repository, worktree)) {
      T3_TRY(repairSubmodules(worktree, entryOf(repository, worktree).value()));
      T3_TRY(top == repository.checkout().commonDir ? Result<>() : provideHooks(top, worktree));
    }
  }
  return {};
}

} // namespace t3::git
