#include "attempt.hpp"
#include "names.hpp"

#include <unistd.h>

#include <algorithm>

namespace t3::git {
namespace {

namespace fs = std::filesystem;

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
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(path, ignored)) && !(isFolder(path) && fs::is_empty(path, ignored))) {
    return invalid("{} already exists. Move it away, or choose another name.", path.string());
  }
  const auto isHere = [&](const WorktreeEntry& entry) { return entry.worktree == path; };
  if (std::ranges::any_of(worktreeEntries(repository.checkout().commonDir), isHere)) {
    return invalid("git still lists a worktree at {}. Run git worktree prune and try again.", path.string());
  }
  return {};
}

bool isWorktreeOn(const Repository& repository, const Path& path, const std::string& branch) {
  const auto found = locate(path).value_or(std::nullopt);
  return found && found->linked && found->top == path && found->branch == branch &&
         found->commonDir == repository.checkout().commonDir;
}

Result<> settleEarlierAttempt(const Repository& repository, const Path& path) {
  const auto earlier = Attempt::unfinished(repository, path);
  if (!earlier) {
    return {};
  }
  T3_LET(inUse, earlier->hasCommits());
  return inUse ? earlier->keep() : earlier->undo();
}

/// The folders above `path` that do not exist, the deepest first.
std::vector<Path> missingParents(const Path& path) {
  std::vector<Path> missing;
  for (Path parent = path.parent_path(); parent.has_relative_path() && !pathExists(parent);
       parent = parent.parent_path()) {
    missing.push_back(parent);
  }
  return missing;
}

Result<> checkOut(const Repository& repository, const WorktreeRequest& request) {
  std::error_code problem;
  fs::create_directories(request.path.parent_path(), problem);
  if (problem) {
    return fail(ErrorCode::Internal, "its folder cannot be made: {}.", problem.message());
  }
  // libgit2 refuses even an empty folder.
  rmdir(request.path.c_str());
  const Attempt attempt(repository, request);
  Result<> made;
  for (const Backend* backend : repository.backendsToCheckOut(request.commit)) {
    made = attempt.run(*backend);
    if (made) {
      break;
    }
    if (const auto undone = attempt.undo(); !undone) {
      return fail(made.error().code, "{} Cleaning up failed too: {}", made.error().message,
                  undone.error().message);
    }
  }
  return made;
}

} // namespace

Result<> checkNewBranch(const Path& repository, const std::string& branch) {
  T3_TRY(checkBranchName(branch));
  T3_LET(opened, Repository::open(repository));
  return checkBranchIsFree(opened, branch);
}

Result<> createWorktree(const Path& repository, const WorktreeRequest& request) {
  T3_TRY(checkBranchName(request.branch));
  T3_LET(opened, Repository::open(repository));
  const Path path = realPath(request.path);
  T3_TRY(settleEarlierAttempt(opened, path));
  if (isWorktreeOn(opened, path, request.branch)) {
    return {};
  }
  T3_TRY(checkBranchIsFree(opened, request.branch));
  T3_TRY(checkPathIsFree(opened, path));
  T3_LET(commit, opened.ask(&Backend::commitOf, request.commit));
  if (!commit) {
    return invalid("There is no commit {} in {}. Choose another base.", shown(request.commit),
                   repository.string());
  }

  const std::vector<Path> parents = missingParents(path);
  const auto made = checkOut(opened, {.path = path, .branch = request.branch, .commit = *commit});
  if (made) {
    return {};
  }
  for (const Path& parent : parents) {
    rmdir(parent.c_str());
  }
  return fail(made.error().code, "Making the worktree {} failed: {} Fix that and try again.", path.string(),
              made.error().message);
}

} // namespace t3::git
