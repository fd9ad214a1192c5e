#include "agent_rules.hpp"
#include "copier.hpp"
#include "file_listing.hpp"
#include "folders.hpp"
#include "included.hpp"
#include "names.hpp"
#include "owned.hpp"
#include "sandbox/private_folder.hpp"
#include "stored_files.hpp"
#include "submodules.hpp"

#include "t3/git/hooks.hpp"
#include "t3/git/snapshots.hpp"

#include <sys/stat.h>

#include <array>
#include <utility>

namespace t3::git {
namespace {

constexpr std::size_t maxSavedIndexBytes = 1U << 30U;

Result<> checkNothingIsUnderWay(const Owned& owned, const Path& entry) {
  constexpr std::array<std::pair<const char*, const char*>, 7> signs{{{"MERGE_HEAD", "merge"},
                                                                      {"rebase-merge", "rebase"},
                                                                      {"rebase-apply", "rebase"},
                                                                      {"CHERRY_PICK_HEAD", "cherry-pick"},
                                                                      {"REVERT_HEAD", "revert"},
                                                                      {"sequencer", "cherry-pick or revert"},
                                                                      {"BISECT_LOG", "bisect"}}};
  const Path& path = owned.own.path;
  for (const auto& [file, name] : signs) {
    if (pathExists(entry / file) || isPresent(PrivateFolder::of(path).inside.top() / file)) {
      return invalid("A {} is in progress in {}. Finish or abort it and try again.", name, path.string());
    }
  }
  for (const WorktreeEntry& other : worktreeEntries(owned.repository.checkout().commonDir)) {
    if (other.worktree && other.worktree != path && liesIn(*other.worktree, path) &&
        isPresent(*other.worktree)) {
      return invalid("Another worktree, {}, lies inside {}. Move or remove it first.",
                     other.worktree->string(), path.string());
    }
  }
  return {};
}

/// The tracked files that a sparse checkout lacks.
Result<Names> absentFiles(const Runner& git) {
  T3_LET(entries, indexEntries(git));
  Names absent;
  for (const ListedEntry& entry : entries) {
    if (entry.conflicted) {
      return invalid("{} has a conflict in {}. Resolve it and try again.", git.folder.string(),
                     shown(entry.path));
    }
    if (entry.skipped && !isPresent(git.folder / entry.path)) {
      absent.push_back(entry.path);
    }
  }
  return absent;
}

/// Adds the index to `work`, less the parts that lean on files or objects that will be gone.
Result<> addIndex(const Runner& git, const Path& entry, WorkToSave& work) {
  const ScratchFile index(entry / "t3-saving");
  const Runner plain = git.onIndex(index.path());
  T3_TRY(copyFile(entry / "index", index.path()));
  T3_TRY(plain.run({"update-index", "--no-split-index", "--no-untracked-cache", "--no-fsmonitor",
                    "--clear-resolve-undo", "--force-write-index"}));
  T3_LET(tree, plain.text({"write-tree"}));
  T3_LET(content, readFile(index.path(), maxSavedIndexBytes));
  work.indexTree = tree;
  work.record[indexRecord] = std::move(content);
  return {};
}

Result<Inventory> inventoryOf(const Runner& git, const std::string& filesTree) {
  T3_LET(held, git.fields({"ls-tree", "-r", "-z", "--name-only", filesTree}));
  T3_LET(untracked, git.fields({"ls-files", "-z", "--cached", "--others", "--exclude-standard"}));
  Inventory inventory{.held = {held.begin(), held.end()}};
  for (const std::string& path : untracked) {
    // A slash marks a nested repository.
    if (path.ends_with('/')) {
      inventory.precious.insert(path.substr(0, path.size() - 1));
    } else if (!inventory.held.contains(path) && isPresent(git.folder / path) &&
               !isRealFolder(git.folder / path)) {
      inventory.precious.insert(path);
    }
  }
  inventory.held.insert(".git");
  return inventory;
}

/// A list that cannot be read names nothing, so all is kept.
void addUnchangedCopies(const Path& project, const Path& worktree, Inventory& inventory) {
  const auto source = locate(project).value_or(std::nullopt);
  if (!source || source->top == source->commonDir) {
    return;
  }
  for (const auto& paths : {includedPaths(source->top, worktree), untrackedHooks(source->top),
                            untrackedAgentRules(source->top, project)}) {
    for (const std::string& path : paths.value_or(Names())) {
      if (isUnchangedCopy(worktree / path, source->top / path)) {
        inventory.held.insert(path);
      }
    }
  }
}

/// Filters and line-end conversion can lose bytes, and git keeps no mode but "executable".
Result<Names> inexactFiles(const Path& top, const std::string& snapshot) {
  T3_LET(stored, readFiles(top, snapshot));
  Names inexact;
  for (const auto& [path, file] : stored.files) {
    constexpr std::uint32_t usual = S_IWUSR | S_IROTH;
    const bool differs = !file.raw.empty() || (file.permissions.value_or(usual) & usual) != usual;
    if (differs && isPresentBelow(top, path)) {
      inexact.push_back(path);
    }
  }
  return inexact;
}

Result<WorkToSave> gatherWork(const Runner& git, const Path& entry, const std::string& snapshot) {
  T3_LET(head, git.commitOf("HEAD"));
  if (!head) {
    return invalid("{} is on a branch with no commit. Commit, or switch branch, and try again.",
                   git.folder.string());
  }
  T3_LET(branch, git.lookUp({"symbolic-ref", "--quiet", "HEAD"}));
  T3_LET(absent, absentFiles(git));
  T3_LET(filesTree, git.text({"rev-parse", snapshot + "^{tree}"}));
  WorkToSave work{.head = *head,
                  .filesTree = filesTree,
                  .record = {{branchRecord, after(branchPrefix, branch).value_or("")},
                             {absentRecord, joinWithNul(absent)}}};
  T3_TRY(addIndex(git, entry, work));
  for (const auto& [name, file] : settingRecords) {
    if (pathExists(entry / file)) {
      T3_LET(content, readFile(entry / file, maxSavedIndexBytes));
      work.record[name] = std::move(content);
    }
  }
  return work;
}

} // namespace

Result<> checkCanSave(const OwnWorktree& worktree) {
  if (!pathExists(worktree.path / ".git")) {
    return {};
  }
  T3_LET(owned, Owned::open(worktree));
  T3_TRY(owned.checkIsUnlocked());
  T3_LET(entry, owned.entry());
  return checkNothingIsUnderWay(owned, entry);
}

Result<Removal> saveWorktree(const OwnWorktree& worktree, bool discardIgnored,
                             const Replaceable& replaceable) {
  T3_LET(owned, Owned::open(worktree));
  const Path& path = owned.own.path;
  T3_TRY(owned.awaitOrphans());
  T3_LET(there, owned.hasFolder());
  if (!there) {
    return Removal{};
  }
  T3_TRY(owned.checkIsUnlocked());
  T3_LET(entry, owned.entry());
  syncPrivateFolder(path);
  T3_TRY(checkNothingIsUnderWay(owned, entry));
  const Runner git = runnerFor(path, path).synced();
  T3_LET(earlier, readSavedWork(git, worktree.savedRef));
  if (earlier && earlier->removed) {
    return invalid(
        "{} was made again by hand, and its saved work was never restored. Move it away, then restore.",
        path.string());
  }
  FileListing listing = FileListing::of(path);
  T3_LET(snapshot, capture(path));
  T3_LET(work, gatherWork(git, entry, snapshot.commit));
  T3_LET(inventory, inventoryOf(git, work.filesTree));
  T3_TRY(surveySubmodules(owned.repository, path, inventory));
  if (replaceable.copiesFrom) {
    addUnchangedCopies(*replaceable.copiesFrom, path, inventory);
  }
  T3_LET(removal, planLeftovers(path, inventory, discardIgnored, replaceable.caches));
  T3_LET(inexact, inexactFiles(path, snapshot.commit));
  removal.inexact = std::move(inexact);
  for (const std::string& discarded : removal.discarded) {
    listing.giveUp(discarded);
  }
  removal.listing = listing.text();
  T3_TRY(writeSavedWork(git, worktree.savedRef, work));
  return removal;
}

} // namespace t3::git
