#include "file_listing.hpp"
#include "folders.hpp"
#include "names.hpp"
#include "owned.hpp"
#include "rescue.hpp"
#include "snapshot_notes.hpp"
#include "submodules.hpp"

#include "t3/base/text.hpp"
#include "t3/git/swap.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace t3::git {
namespace {

Result<long long> timeOf(const Runner& git, const std::string& commit) {
  T3_LET(line, git.text({"rev-list", "--max-count=1", "--timestamp", commit, "--"}));
  return std::strtoll(line.c_str(), nullptr, 10);
}

/// Work may have gone on after a save that no removal followed.
Result<bool> isOutdated(const Runner& git, const SavedWork& saved, const OptionalName& snapshot) {
  if (saved.removed || !snapshot) {
    return false;
  }
  T3_LET(savedAt, timeOf(git, saved.commit));
  T3_LET(takenAt, timeOf(git, *snapshot));
  return takenAt >= savedAt;
}

/// Moves all that is below `from / path` to the same place below `to`. A file in its way goes to `displaced`.
Result<> moveInto(const Path& from, const Path& to, const Path& path, const Path& displaced) {
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (!path.empty() && moveIfAbsent(from / path, to / path)) {
      return {};
    }
    if (isRealFolder(from / path) && isRealFolder(to / path)) {
      T3_LET(children, childrenOf(from / path));
      for (const Path& child : children) {
        T3_TRY(moveInto(from, to, path / child.filename(), displaced));
      }
      return {};
    }
    const Path place =
        displaced / path.parent_path() / (path.filename().string() + std::string(attempt, '~'));
    T3_TRY(makePrivateFolder(displaced));
    T3_TRY(makeParents(displaced, path));
    T3_TRY(movePath(to / path, place));
  }
  return invalid("Something keeps writing {}.", shown(path.string()));
}

/// What is made in it gets the group that it would get in `destination`.
Result<> makeStagingFolder(const Path& staging, const Path& destination) {
  T3_TRY(makePrivateFolder(staging));
  struct stat like{};
  const bool passesOnGroup = stat(destination.c_str(), &like) == 0 && (like.st_mode & S_ISGID) != 0;
  if (passesOnGroup && (chown(staging.c_str(), like.st_uid, like.st_gid) != 0 ||
                        chmod(staging.c_str(), S_IRWXU | S_ISGID) != 0)) {
    return systemFailure("Cannot set the group of " + shown(staging.string()));
  }
  return {};
}

/// Builds the worktree with a detached HEAD, and only then puts it on a branch.
class Restorer {
public:
  explicit Restorer(const Owned& owned) : owned_(&owned), git_(runnerFor(owned.own.path, owned.own.path)) {}

  [[nodiscard]] Result<> fromSaved(const SavedWork& saved) const {
    T3_LET(head, owned_->shared.text({"rev-parse", saved.head()}));
    FileListing listing;
    listing.giveUp(".git");
    T3_TRY(replaceFile(owned_->listingFile(), listing.text()));
    T3_TRY(add(head, Files::None));
    T3_LET(entry, git_.gitDir());
    for (const auto& [name, file] : settingRecords) {
      T3_TRY(putBack(saved, name, entry, file));
    }
    // The files are made elsewhere and moved in, so that none overwrites what someone writes there meanwhile.
    const Path staging = owned_->stagingFolder();
    T3_TRY(stageSaved(saved, entry, staging));
    T3_TRY(putBack(saved, indexRecord, entry, "index"));
    T3_LET(needsSubmodules, hasSideFilesInSubmodules());
    T3_TRY(needsSubmodules ? Result<>() : mirrorSideFiles(staging));
    listing = FileListing::of(staging);
    listing.giveUp(".git");
    T3_TRY(replaceFile(owned_->listingFile(), listing.text()));
    T3_TRY(moveInto(staging, owned_->own.path, "", owned_->displacedFolder()));
    T3_TRY(needsSubmodules ? placeSideFiles() : Result<>());
    T3_TRY(git_.lookUp({"update-index", "-q", "--refresh"}));
    T3_LET(branch, readRecord(git_, saved, branchRecord));
    return branch.value_or("").empty() ? Result<>() : attach(*branch, head, Conflicts::Refuse);
  }

  [[nodiscard]] Result<> fromSnapshot(const OptionalName& snapshot) const {
    const OwnWorktree& own = owned_->own;
    T3_LET(parent, snapshot ? owned_->shared.commitOf(*snapshot + "^") : OptionalName());
    T3_LET(tip, owned_->shared.commitOf(branchPrefix + own.branch));
    const std::string head = parent.value_or(tip.value_or(own.baseCommit));
    T3_TRY(add(head, Files::CheckOut));
    if (snapshot) {
      T3_TRY(git_.run({"read-tree", "--reset", "-u", "--no-recurse-submodules", *snapshot}));
      T3_TRY(git_.run({"reset", "--quiet", "--no-recurse-submodules"}));
    }
    if (isPresent(owned_->modulesAside())) {
      T3_LET(entry, git_.gitDir());
      T3_TRY(movePath(owned_->modulesAside(), entry / "modules"));
      T3_TRY(checkOutSubmodules(owned_->repository, own.path, Submodules::Recursive));
    }
    T3_TRY(snapshot ? makeExact(*snapshot) : Result<>());
    // What a later commit overrides is still in the snapshot.
    return attach(own.branch, head, Conflicts::Override);
  }

  [[nodiscard]] Result<> placeSideFiles() const {
    T3_LET(needsSubmodules, hasSideFilesInSubmodules());
    // git checks a submodule out only into an empty folder.
    if (needsSubmodules) {
      T3_TRY(checkOutSubmodules(owned_->repository, owned_->own.path, Submodules::Recursive));
    }
    return mirrorSideFiles(owned_->own.path);
  }

private:
  enum class Conflicts { Refuse, Override };

  /// Brings what git does not check out: unfiltered bytes, permissions, and edits in submodules.
  [[nodiscard]] Result<> makeExact(const std::string& snapshot) const {
    T3_LET(entry, git_.gitDir());
    const Swap swap{.top = owned_->own.path, .record = entry / "t3-exact"};
    T3_LET(now, capture(swap.top));
    T3_TRY(swapFiles(swap, now.commit, snapshot));
    T3_TRY(finishSwap(swap, SwapOutcome::Keep, owned_->rescueRef()));
    return {};
  }

  [[nodiscard]] Result<bool> hasSideFilesInSubmodules() const {
    const Path& sideFolder = owned_->own.sideFolder;
    T3_LET(entries, isFolder(sideFolder) ? indexEntries(git_) : std::vector<ListedEntry>());
    return std::ranges::any_of(entries, [&](const ListedEntry& entry) {
      const Path side = sideFolder / entry.path;
      return entry.isSubmodule && isPresent(side) && !isPresent(side / ".git");
    });
  }

  [[nodiscard]] Result<> mirrorSideFiles(const Path& destination) const {
    const Path& sideFolder = owned_->own.sideFolder;
    T3_LET(children, isFolder(sideFolder) ? childrenOf(sideFolder) : std::vector<Path>());
    for (const Path& child : children) {
      T3_TRY(mirrorTree(sideFolder, destination, child.filename()));
    }
    return {};
  }

  [[nodiscard]] Result<> add(const std::string& head, Files files) const {
    return addWorktree(owned_->repository, owned_->own.path, {"--detach", head}, files);
  }

  /// The new worktree may have got a file that the saved one lacked.
  [[nodiscard]] Result<> putBack(const SavedWork& saved, const std::string& name, const Path& entry,
                                 const Path& file) const {
    T3_LET(content, readRecord(git_, saved, name));
    if (!content) {
      return removeTree(entry / file);
    }
    T3_TRY(makeParents(entry, file));
    return replaceFile(entry / file, *content);
  }

  [[nodiscard]] Result<> stageSaved(const SavedWork& saved, const Path& entry, const Path& staging) const {
    T3_TRY(makeStagingFolder(staging, owned_->own.path));
    const ScratchFile index(entry / "t3-restoring");
    const Runner plain = git_.onIndex(index.path()).inParallel();
    T3_LET(absent, readRecord(git_, saved, absentRecord));
    T3_TRY(plain.run({"read-tree", saved.commit}));
    // They stay in the index, where git may need to read attributes from them.
    T3_TRY(plain.run({"update-index", "--skip-worktree", "-z", "--stdin"}, absent.value_or("")));
    T3_LET(entries, indexEntries(plain));
    Names present;
    for (const ListedEntry& each : entries) {
      if (!each.skipped) {
        present.push_back(each.path);
      }
    }
    return plain.run({"checkout-index", "--prefix=" + staging.string() + "/", "-z", "--stdin"},
                     joinWithNul(present));
  }

  /// Whether the worktree, which is at `head`, could move on to the branch's later commits.
  [[nodiscard]] Result<bool> follow(const std::string& branch, const std::string& head,
                                    Conflicts conflicts) const {
    T3_LET(isAhead, git_.isAncestor(head, branchPrefix + branch));
    // A hook's failure would look like a refusal.
    const Runner git = git_.with({"core.hooksPath=/dev/null"});
    const auto switched = [&](const char* how) {
      return git.run({"checkout", "--quiet", "--no-recurse-submodules", how, branch, "--"}).has_value();
    };
    return isAhead &&
           (switched("--no-overwrite-ignore") || (conflicts == Conflicts::Override && switched("--force")));
  }

  [[nodiscard]] Result<> attach(const std::string& branch, const std::string& head,
                                Conflicts conflicts) const {
    const std::string ref = branchPrefix + branch;
    T3_LET(tip, git_.commitOf(ref));
    T3_LET(taken, tip ? owned_->isCheckedOut(branch) : false);
    if (!taken && (tip ? tip == head : git_.run({"update-ref", ref, head, ""}).has_value())) {
      return git_.run({"symbolic-ref", "HEAD", ref});
    }
    T3_LET(followed, tip && !taken ? follow(branch, head, conflicts) : false);
    if (followed) {
      return {};
    }
    T3_LET(spare, owned_->spareBranch(branch + "-restored", head));
    return git_.run({"symbolic-ref", "HEAD", branchPrefix + spare});
  }

  const Owned* owned_;
  Runner git_;
};

Result<> rebuild(const Owned& owned, const std::optional<SavedWork>& saved, const OptionalName& fallback) {
  T3_LET(snapshot, fallback ? owned.shared.commitOf(*fallback) : OptionalName());
  const Restorer restorer(owned);
  T3_LET(outdated, saved ? isOutdated(owned.shared, *saved, snapshot) : true);
  if (!outdated) {
    return restorer.fromSaved(*saved);
  }
  T3_TRY(restorer.fromSnapshot(snapshot));
  return saved ? Result<>() : restorer.placeSideFiles();
}

/// Leaves no part of a worktree if it fails.
Result<> tryRebuilding(const Owned& owned, const std::optional<SavedWork>& saved,
                       const OptionalName& fallback) {
  T3_TRY(replaceFile(owned.restoreNote(), saved ? saved->commit : ""));
  auto rebuilt = rebuild(owned, saved, fallback);
  T3_TRY(rebuilt ? Result<>() : owned.undoRestore());
  return rebuilt;
}

/// Whether the worktree is there and whole. What an unfinished restore left is cleared away.
Result<bool> settle(const Owned& owned, const std::optional<SavedWork>& saved) {
  T3_TRY(owned.undoRestore());
  if (isRealFolder(owned.own.path)) {
    rmdir(owned.own.path.c_str());
  }
  if (!isPresent(owned.own.path)) {
    return false;
  }
  T3_TRY(owned.entry());
  T3_TRY(saved && saved->removed ? checkFolderIsFree(owned.own.path) : Result<>());
  return true;
}

} // namespace

// git names its record after the folder that it was made with, and a move keeps that name.
std::optional<Path> whereMoved(const OwnWorktree& worktree) {
  const auto owned = isPresent(worktree.path) ? invalid("It is there.") : Owned::open(worktree);
  for (const WorktreeEntry& entry :
       owned ? worktreeEntries(owned->repository.checkout().commonDir) : std::vector<WorktreeEntry>()) {
    if (entry.folder.filename() == worktree.path.filename() && entry.worktree &&
        isPresent(*entry.worktree / ".git")) {
      return entry.worktree;
    }
  }
  return std::nullopt;
}

Result<Names> restoreWorktree(const OwnWorktree& worktree, const std::optional<std::string>& fallback) {
  T3_LET(owned, Owned::open(worktree));
  T3_TRY(owned.awaitOrphans());
  T3_LET(before, readSavedWork(owned.shared, worktree.savedRef));
  T3_LET(whole, settle(owned, before));
  Names warnings;
  if (!whole) {
    T3_TRY(owned.finishRemoval());
    T3_LET(saved, readSavedWork(owned.shared, worktree.savedRef));
    const auto last = !saved && fallback ? readSnapshot(owned.shared.folder, *fallback) : SnapshotCommit();
    if (last && !last->notes.submodules.empty() && !isPresent(owned.modulesAside())) {
      warnings.emplace_back(
          "The edits in its submodules are lost: git worktree prune has deleted their repositories.");
    }
    if (const auto rebuilt = patiently([&] { return tryRebuilding(owned, saved, fallback); }); !rebuilt) {
      return fail(rebuilt.error().code,
                  "Restoring the worktree {} failed: {} Nothing is lost. Fix that and try again.",
                  owned.own.path.string(), rebuilt.error().message);
    }
  }
  T3_TRY(before ? dropSavedWork(owned.shared, worktree.savedRef) : Result<>());
  T3_TRY(owned.rescueDisplaced());
  for (const Path& each :
       {owned.stagingFolder(), owned.listingFile(), owned.restoreNote(), worktree.sideFolder}) {
    T3_TRY(removeTree(each));
  }
  T3_LET(rescued, rescuedFiles(owned.shared.folder, owned.rescueRef()));
  if (!rescued.empty()) {
    warnings.push_back(
        fmt::format("These were written to while the worktree was restored: {}. That content is in {}.",
                    listOfNames(rescued), owned.rescueRef()));
  }
  return warnings;
}

} // namespace t3::git
