#include "owned.hpp"

#include "file_listing.hpp"
#include "folders.hpp"
#include "names.hpp"
#include "rescue.hpp"

#include "t3/base/log.hpp"
#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::git {
namespace {

/// Renames first, so that a crash leaves all of `path` or none.
Result<> moveToTrash(const Path& path, const Path& trash) {
  T3_TRY(makePrivateFolder(trash));
  int number = 0;
  while (isPresent(trash / std::to_string(number))) {
    ++number;
  }
  return movePath(path, trash / std::to_string(number));
}

/// The record is all that holds a detached HEAD's commits.
Result<> keepDetachedCommits(const Owned& owned, const Path& entry) {
  T3_LET(head, owned.shared.commitOf("worktrees/" + entry.filename().string() + "/HEAD"));
  if (!head) {
    return {};
  }
  T3_LET(holder, owned.shared.text({"for-each-ref", "--count=1", "--contains", *head, branchPrefix,
                                    "refs/tags/", "refs/remotes/", owned.own.savedRef}));
  T3_TRY(holder.empty() ? owned.keepOnBranch(*head) : OptionalName());
  return {};
}

/// Deletes what the listing has of `folder`, and moves the rest to `destination`.
Result<> clearListed(const Owned& owned, const Path& folder, const Path& destination) {
  constexpr std::size_t maxListingBytes = 1U << 30U;
  if (!pathExists(owned.listingFile())) {
    return {};
  }
  T3_LET(text, readFile(owned.listingFile(), maxListingBytes));
  return FileListing::parse(text).clear(folder, destination);
}

/// Dropping the saved ref is the step that finishes a restore.
Result<bool> isHalfRestored(const Owned& owned) {
  const auto note = readFile(owned.restoreNote(), 1024);
  T3_LET(saved, note ? owned.shared.commitOf(owned.own.savedRef) : OptionalName());
  return note && (note->empty() || *note == saved);
}

} // namespace

Result<Owned> Owned::open(const OwnWorktree& worktree) {
  T3_LET(repository, Repository::open(worktree.repository));
  const Path commonDir = repository.checkout().commonDir;
  if (repository.checkout().linked) {
    // That checkout may be the one to go.
    T3_LET(lasting, Repository::open(commonDir));
    repository = std::move(lasting);
  }
  OwnWorktree own = worktree;
  const Path path = own.path.has_filename() ? own.path : own.path.parent_path();
  own.path = realPath(path.parent_path()) / path.filename();
  Runner shared = runnerFor(own.path, repository.checkout().top);
  return Owned{.own = std::move(own), .repository = std::move(repository), .shared = std::move(shared)};
}

Result<Path> Owned::entry() const {
  const auto recorded = entryOf(repository, own.path);
  if (!isRealFolder(own.path) || !worktreeAt(repository, own.path) ||
      Runner{.folder = own.path}.gitDir().value_or(Path()) != recorded) {
    return invalid(
        "{} is not the worktree that t3 made there, so it was left alone. Move it away and try again.",
        own.path.string());
  }
  return *recorded;
}

Result<> Owned::checkIsUnlocked() const {
  if (const auto recorded = entryOf(repository, own.path); recorded && pathExists(*recorded / "locked")) {
    return invalid("The worktree {} is locked. Run git worktree unlock on it and try again.",
                   own.path.string());
  }
  return {};
}

Path Owned::restoreNote() const {
  return repository.checkout().commonDir / ("t3-restoring-" + idOf(own.path));
}

Result<bool> Owned::hasFolder() const {
  T3_LET(half, isHalfRestored(*this));
  return !half && isPresent(own.path);
}

Result<> Owned::undoRestore() const {
  if (!pathExists(restoreNote())) {
    return {};
  }
  T3_TRY(endOrphans());
  T3_LET(half, isHalfRestored(*this));
  if (half) {
    // Whoever writes by its path stops here.
    T3_TRY(isPresent(own.path) && !isPresent(unfinishedFolder()) ? movePath(own.path, unfinishedFolder())
                                                                 : Result<>());
    T3_TRY(clearListed(*this, unfinishedFolder(), displacedFolder()));
    T3_TRY(removeTree(unfinishedFolder()));
    T3_TRY(setModulesAside());
    T3_TRY(forgetUnfinished(repository, own.path));
  }
  T3_TRY(rescueDisplaced());
  for (const Path& each : {stagingFolder(), listingFile(), restoreNote()}) {
    T3_TRY(removeTree(each));
  }
  return {};
}

Path Owned::stagingFolder() const {
  return own.path.parent_path() / (".t3-restoring-" + idOf(own.path));
}

Path Owned::displacedFolder() const {
  return own.path.parent_path() / (".t3-displaced-" + idOf(own.path));
}

Path Owned::unfinishedFolder() const {
  return own.path.parent_path() / (".t3-unfinished-" + idOf(own.path));
}

Result<> Owned::rescueDisplaced() const {
  std::map<std::string, Path> files;
  for (const std::string& path : filesBelow(displacedFolder())) {
    files[path] = displacedFolder() / path;
  }
  T3_TRY(rescueFiles(shared.folder, rescueRef(), files));
  return removeTree(displacedFolder());
}

Path Owned::listingFile() const {
  return repository.checkout().commonDir / ("t3-listing-" + idOf(own.path));
}

Result<> Owned::endOrphans() const {
  return endProcessesFor(own.path);
}

Result<> Owned::awaitOrphans() const {
  return isPresent(listingFile()) || isPresent(restoreNote()) ? endOrphans() : Result<>();
}

Path Owned::removedFolder() const {
  return own.path.parent_path() / (".t3-removed-" + idOf(own.path));
}

Result<> Owned::finishRemoval() const {
  const std::string trashName = ".t3-trash-" + idOf(own.path);
  const Path folderTrash = own.path.parent_path() / trashName;
  const Path entryTrash = repository.checkout().commonDir / trashName;
  if (isPresent(removedFolder())) {
    T3_TRY(markRemoved(shared, own.savedRef));
    // What was written after the save comes back with the files that were set aside.
    T3_TRY(clearListed(*this, removedFolder(), own.sideFolder));
    T3_TRY(isPresent(removedFolder()) ? moveToTrash(removedFolder(), folderTrash) : Result<>());
  }
  T3_TRY(removeRecord(listingFile()));
  if (const auto recorded = entryOf(repository, own.path); recorded && !isPresent(own.path)) {
    T3_TRY(checkIsUnlocked());
    T3_TRY(keepDetachedCommits(*this, *recorded));
    T3_TRY(setModulesAside());
    T3_TRY(moveToTrash(*recorded, entryTrash));
  }
  for (const Path& trash : {entryTrash, folderTrash}) {
    // Files that another user owns, such as a container's, must not stand in the way of a restore.
    if (const auto emptied = removeTree(trash); !emptied) {
      log::warning("{}", emptied.error().message);
    }
  }
  return {};
}

Path Owned::modulesAside() const {
  return repository.checkout().commonDir / ("t3-modules-" + idOf(own.path));
}

Result<> Owned::setModulesAside() const {
  const auto recorded = entryOf(repository, own.path);
  T3_LET(saved, shared.commitOf(own.savedRef));
  // A save has made sure that they hold nothing of their own.
  return recorded && !saved && isRealFolder(*recorded / "modules") && !isPresent(modulesAside())
             ? movePath(*recorded / "modules", modulesAside())
             : Result<>();
}

Result<std::string> Owned::spareBranch(const std::string& stem, const std::string& commit) const {
  constexpr int maxNumber = 100;
  for (int number = 1; number <= maxNumber; ++number) {
    std::string name = number == 1 ? stem : fmt::format("{}-{}", stem, number);
    T3_LET(tip, shared.commitOf(branchPrefix + name));
    if (!tip) {
      T3_TRY(patiently([&] { return shared.synced().run({"update-ref", branchPrefix + name, commit, ""}); }));
      return name;
    }
    T3_LET(taken, tip == commit ? isCheckedOut(name) : true);
    if (!taken) {
      return name;
    }
  }
  return invalid("There are {} branches named after {}. Delete some and try again.", maxNumber, shown(stem));
}

Result<OptionalName> Owned::keepOnBranch(const std::string& commit) const {
  const std::string stem = own.branch + "-saved";
  T3_LET(listing,
         shared.text({"for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, branchPrefix}));
  const Names holders = splitLines(listing);
  if (holders.empty()) {
    return spareBranch(stem, commit);
  }
  // A repeat finds the branch that it made before.
  const auto made =
      std::ranges::find_if(holders, [&](const std::string& name) { return name.starts_with(stem); });
  return made == holders.end() || holders.size() > 1 ? OptionalName() : *made;
}

Result<bool> Owned::isCheckedOut(const std::string& branch) const {
  T3_LET(where, shared.text({"for-each-ref", "--format=%(worktreepath)", branchPrefix + branch}));
  return !trim(where).empty();
}

} // namespace t3::git
