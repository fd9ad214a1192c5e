#include "repository.hpp"

#include "folders.hpp"
#include "probe.hpp"
#include "sandbox/private_folder.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::git {

namespace {

/// A sandbox cannot make a `.git` on the way to its folder, as there is one with no HEAD. It can still fill
/// the folder around that as a git folder, with a configuration that git would obey.
Result<> catchUpWithSandbox(const Path& start) {
  for (Path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
    if (!isPresent(folder / ".git")) {
      continue;
    }
    syncPrivateFolder(folder);
    if (!isRealFolder(folder / ".git") || isPresent(folder / ".git/HEAD")) {
      break;
    }
    if (isPresent(folder / "HEAD") && (isPresent(folder / "refs") || isPresent(folder / "commondir"))) {
      return invalid("{} was made to look like a git folder, so t3d runs no git there. Remove its HEAD.",
                     folder.string());
    }
  }
  return {};
}

} // namespace

Result<std::optional<Repository>> Repository::find(const Path& path) {
  if (!pathExists(path)) {
    return invalid("{} does not exist. Check the path.", path.string());
  }
  const Path folder = isFolder(path) ? realPath(path) : realPath(path).parent_path();
  T3_TRY(catchUpWithSandbox(folder));
  Repository repository;
  repository.program_ = programBackend(folder);
  if (libraryFitsEnvironment()) {
    if (auto opened = openWithLibrary(folder); opened && (!*opened || libraryCanRead(opened->get()))) {
      repository.handle_ = std::move(*opened);
      repository.library_ = libraryBackend(repository.handle_.get());
    }
  }
  T3_LET(checkout, repository.ask(&Backend::checkout));
  if (!checkout) {
    return std::nullopt;
  }
  repository.checkout_ = std::move(*checkout);
  return repository;
}

Result<Repository> Repository::open(const Path& path) {
  T3_LET(found, find(path));
  if (!found) {
    return invalid(
        "{} is not in a git repository. Run git init there and commit, or work without a worktree.",
        path.string());
  }
  return std::move(*found);
}

std::vector<Checkout> Repository::checkouts() const {
  const Path& commonDir = checkout_.commonDir;
  std::vector<Checkout> found;
  // Another repository, or a plain folder inside this one, may have taken a worktree's place.
  const auto add = [&](const Path& path, bool linked) {
    const auto other = locate(path).value_or(std::nullopt);
    if (other && other->commonDir == commonDir && other->linked == linked &&
        (!linked || other->top == path)) {
      found.push_back(*other);
    }
  };
  if (checkout_.linked) {
    add(commonDir, false);
  } else {
    found.push_back(checkout_);
  }
  for (const WorktreeEntry& entry : worktreeEntries(commonDir)) {
    if (entry.worktree) {
      add(*entry.worktree, true);
    }
  }
  return found;
}

RepositoryHandle openIfLibraryCanRead(const Path& folder) {
  if (!libraryFitsEnvironment()) {
    return nullptr;
  }
  auto opened = openWithLibrary(folder);
  return opened && *opened && libraryCanRead(opened->get()) ? std::move(*opened) : nullptr;
}

std::vector<WorktreeEntry> worktreeEntries(const Path& commonDir) {
  std::vector<WorktreeEntry> entries;
  for (const Path& folder : childrenOf(commonDir / "worktrees").value_or(std::vector<Path>())) {
    WorktreeEntry& entry = entries.emplace_back(WorktreeEntry{.folder = folder});
    // The path of the worktree's .git file, which may be relative to the entry.
    const std::string link = readFile(entry.folder / "gitdir", 8192).value_or("");
    if (!trim(link).empty()) {
      entry.worktree = realPath((entry.folder / trim(link)).parent_path());
    }
  }
  std::ranges::sort(entries, {}, &WorktreeEntry::folder);
  return entries;
}

Result<std::optional<Checkout>> locate(const Path& path) {
  T3_LET(found, Repository::find(path));
  return found ? std::optional(found->checkout()) : std::nullopt;
}

Result<std::vector<Checkout>> listCheckouts(const Path& repository) {
  T3_LET(opened, Repository::open(repository));
  return opened.checkouts();
}

} // namespace t3::git
