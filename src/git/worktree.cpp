#include "attempt.hpp"
#include "checkout.hpp"
#include "folders.hpp"
#include "names.hpp"

#include <unistd.h>

#include <algorithm>

namespace t3::git {
namespace {

/// A branch is a file, and its lock's name must fit in 255 bytes too.
constexpr std::size_t maxBranchBytes = 250;

Result<> checkBranchName(const std::string& branch) {
  if (branch.size() > maxBranchBytes) {
    return invalid("The branch name {} is longer than {} bytes. Shorten it.", shown(branch), maxBranchBytes);
  }
  if (!isValidRef(branch) || branch.starts_with('-') || branch == "HEAD" || branch == "@") {
    return invalid("{} is not a valid branch name. Use a name like fix/flaky-test.", shown(branch));
  }
  return {};
}

Result<> checkBranchIsFree(const Repository& repository, const std::string& branch) {
  const std::string ref = branchPrefix + branch;
  T3_LET(taken, repository.ask(&Backend::branchRefs));
  for (const std::string& other : taken) {
    if (other == ref) {
      return invalid("The branch {} already exists. Choose another name.", shown(branch));
    }
    if (other.starts_with(ref + "/") || ref.starts_with(other + "/")) {
      return invalid(
          "The branch {} cannot exist beside {}, as git treats / as a folder. Choose another name.",
          shown(branch), shown(other.substr(branchPrefix.size())));
    }
  }
  return {};
}

Result<> checkPathIsFree(const Repository& repository, const Path& path) {
  T3_TRY(checkFolderIsFree(path));
  if (entryOf(repository, path)) {
    return invalid("git still lists a worktree at {}. Run git worktree prune and try again.", path.string());
  }
  return {};
}

/// Git keeps a branch for a worktree that it lists, also if the folder is gone.
Result<> checkNoLostWorktreeHas(const Repository& repository, const std::string& branch) {
  T3_LET(listing, Runner{.folder = repository.checkout().top}.text({"worktree", "list", "--porcelain"}));
  std::string path;
  for (const std::string& line : splitLines(listing)) {
    path = after("worktree ", line).value_or(path);
    if (after("branch " + branchPrefix, line) == branch) {
      return invalid("The branch {} is held by the worktree {}, which is gone. Free it with git worktree "
                     "prune. If that was a thread's, `t3 worktree restore` brings it back instead.",
                     shown(branch), path);
    }
  }
  return {};
}

Result<> settleEarlierAttempt(const Repository& repository, const Path& path) {
  const auto earlier = Attempt::unfinished(repository, path);
  if (!earlier) {
    return {};
  }
  T3_LET(inUse, earlier->hasCommits());
  return inUse ? earlier->keep() : earlier->undo();
}

Result<> checkOut(const Attempt& attempt) {
  auto made = attempt.run();
  if (const auto undone = made ? Result<>() : attempt.undo(); !undone) {
    made.error() = {ErrorCode::Internal,
                    made.error().message + " Cleaning up failed too: " + undone.error().message,
                    made.error().detail | undone.error().detail};
  }
  return made;
}

} // namespace

Result<> checkNewBranch(const Path& repository, const std::string& branch) {
  T3_TRY(checkBranchName(branch));
  T3_LET(opened, Repository::open(repository));
  return checkBranchIsFree(opened, branch);
}

Result<OptionalName> tipOfFreeBranch(const Path& repository, const std::string& branch) {
  T3_TRY(checkBranchName(branch));
  T3_LET(opened, Repository::open(repository));
  T3_LET(tip, opened.ask(&Backend::commitOf, branchPrefix + branch));
  if (!tip) {
    return tip;
  }
  const std::vector<Checkout> checkouts = opened.checkouts();
  for (const Checkout& checkout : checkouts) {
    if (checkout.branch == branch && checkout.top != checkout.commonDir) {
      return invalid(
          "The branch {} exists, and is checked out in {}. Work there with --in, or choose another name.",
          shown(branch), checkout.top.string());
    }
  }
  if (std::ranges::count(checkouts, true, &Checkout::linked) <
      std::ssize(worktreeEntries(opened.checkout().commonDir))) {
    T3_TRY(checkNoLostWorktreeHas(opened, branch));
  }
  return tip;
}

Result<> createWorktree(const Path& repository, const WorktreeRequest& request) {
  T3_TRY(checkBranchName(request.branch));
  T3_LET(opened, Repository::open(repository));
  const Path path = realPath(request.path);
  T3_TRY(settleEarlierAttempt(opened, path));
  if (const auto there = worktreeAt(opened, path); there && there->branch == request.branch) {
    return {};
  }
  T3_LET(tip, request.use == BranchUse::New ? OptionalName() : tipOfFreeBranch(repository, request.branch));
  T3_TRY(tip ? Result<>() : checkBranchIsFree(opened, request.branch));
  T3_TRY(checkPathIsFree(opened, path));
  T3_LET(commit, opened.ask(&Backend::commitOf, request.commit));
  if (!commit) {
    return invalid("There is no commit {} in {}. Choose another base.", shown(request.commit),
                   repository.string());
  }

  if (const Runner git{.folder = opened.checkout().top};
      tip && request.use == BranchUse::Advanced && tip != commit && git.isAncestor(*tip, *commit) == true) {
    T3_TRY(patiently([&] {
      return git.run({"update-ref", "-m", "t3: fast-forward", branchPrefix + request.branch, *commit, *tip});
    }));
  }
  const std::vector<Path> parents = missingParents(path);
  const Attempt attempt(opened, {.path = path,
                                 .branch = request.branch,
                                 .commit = *commit,
                                 .use = tip ? BranchUse::Existing : BranchUse::New});
  const auto made = patiently([&] { return checkOut(attempt); });
  if (made) {
    return {};
  }
  for (const Path& parent : parents) {
    rmdir(parent.c_str());
  }
  return fail(made.error().code, "Making the worktree {} failed: {} {} and try again.", path.string(),
              made.error().message,
              isFault(made.error(), Fault::DiskFull) ? "The disk seems to be full. Free some space"
                                                     : "Fix that");
}

} // namespace t3::git
