#include "checkout.hpp"

#include "folders.hpp"
#include "names.hpp"
#include "processes.hpp"

#include "t3/base/hash.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace t3::git {
namespace {

constexpr const char* markVariable = "T3_MAKING_WORKTREE";

/// An entry gets its link before its HEAD, so one with neither holds nothing.
bool isBarelyBegun(const WorktreeEntry& entry, const Path& path) {
  const auto number = after(entryStem(path), entryStem(entry.folder));
  return !entry.worktree && !pathExists(entry.folder / "HEAD") && number &&
         number->find_first_not_of("0123456789") == std::string::npos;
}

/// Shared while a worktree is added, since its entry then looks like one that a kill has left.
Descriptor lockEntries(const Repository& repository, int how) {
  Descriptor folder(open(repository.checkout().commonDir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const bool isTaken = folder && flock(folder.get(), how) != 0 && errno == EWOULDBLOCK;
  return isTaken ? Descriptor() : std::move(folder);
}

} // namespace

std::string idOf(const Path& worktree) {
  return toHex(sha256(worktree.string())).substr(0, 24);
}

Runner runnerFor(const Path& worktree, const Path& folder) {
  return {.folder = folder, .variables = {{markVariable, idOf(worktree)}}};
}

Result<> addWorktree(const Repository& repository, const Path& path, const Names& target, Files files) {
  std::error_code problem;
  fs::create_directories(path.parent_path(), problem);
  if (problem) {
    return fail(ErrorCode::Internal, "its folder cannot be made: {}.", problem.message());
  }
  // git-crypt looks for its keys in each worktree's own git folder, so it fails on a new one.
  const Path keys = repository.checkout().commonDir / "git-crypt";
  const bool needsKeys = isFolder(keys);
  Names arguments{"worktree", "add", "--quiet",
                  files == Files::None || needsKeys ? "--no-checkout" : "--checkout", path.string()};
  arguments.insert(arguments.end(), target.begin(), target.end());
  const Descriptor adding = lockEntries(repository, LOCK_SH);
  auto added = runnerFor(path, repository.checkout().top).inParallel().run(arguments);
  // Git takes back a checkout that fails, and unlocks a whole one before it runs the hook.
  if (const auto entry = added ? std::nullopt : entryOf(repository, path);
      entry && !isPresent(*entry / "locked")) {
    added.error().message.insert(0, "the project's post-checkout hook failed: ");
  }
  T3_TRY(added);
  if (!needsKeys) {
    return {};
  }
  const Runner git = runnerFor(path, path);
  T3_LET(gitDir, git.gitDir());
  if (symlink("../../git-crypt", (gitDir / "git-crypt").c_str()) != 0) {
    return systemFailure("Cannot link git-crypt's keys");
  }
  return files == Files::None
             ? Result<>()
             : git.inParallel().run({"checkout", "--quiet", "--force", "--no-recurse-submodules"});
}

Result<> clearUnfinished(const Repository& repository, const Path& path) {
  T3_TRY(endProcessesFor(path));
  T3_TRY(removeTree(path));
  return forgetUnfinished(repository, path);
}

Result<> endProcessesFor(const Path& worktree) {
  return endMarkedProcesses(markVariable, idOf(worktree));
}

Result<> forgetUnfinished(const Repository& repository, const Path& path) {
  const Path& commonDir = repository.checkout().commonDir;
  const Descriptor alone = lockEntries(repository, LOCK_EX | LOCK_NB);
  for (const WorktreeEntry& entry : worktreeEntries(commonDir)) {
    if ((alone && isBarelyBegun(entry, path)) || entry.worktree == path) {
      T3_TRY(removeTree(entry.folder));
    }
  }
  if (alone) {
    rmdir((commonDir / "worktrees").c_str());
  }
  return {};
}

std::optional<Path> entryOf(const Repository& repository, const Path& path) {
  for (const WorktreeEntry& entry : worktreeEntries(repository.checkout().commonDir)) {
    if (entry.worktree == path) {
      return entry.folder;
    }
  }
  return std::nullopt;
}

std::optional<Checkout> worktreeAt(const Repository& repository, const Path& path) {
  const auto found = locate(path).value_or(std::nullopt);
  const bool isIt = found && found->linked && found->top == path &&
                    found->commonDir == repository.checkout().commonDir && entryOf(repository, path);
  return isIt ? found : std::nullopt;
}

Result<> checkFolderIsFree(const Path& path) {
  std::error_code ignored;
  if (isPresent(path) && !(isRealFolder(path) && fs::is_empty(path, ignored))) {
    return invalid("{} already exists, and is not an empty folder. Move it away, or choose another name.",
                   path.string());
  }
  return {};
}

} // namespace t3::git
