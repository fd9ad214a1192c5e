// Moves a branch that may be checked out. The order is: lock the index, swap the files, move the ref, replace
// the index. After a kill, the ref says whether to keep the files or to put them back. The lock keeps the
// user's git from committing an index that lacks what the branch has gained.

#include "../folders.hpp"
#include "../index_file.hpp"
#include "../names.hpp"
#include "../processes.hpp"
#include "../repository.hpp"
#include "../sandbox/commands.hpp"
#include "../swap_plan.hpp"
#include "../workbench.hpp"
#include "mark.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/git/confinement.hpp"
#include "t3/git/landing.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace t3::git {
namespace {

/// git compares each of these with every entry of the index.
constexpr std::size_t maxRefreshedByName = 32;
constexpr Duration indexLockWait = 10s;

/// One move in one checkout.
struct CheckoutMove {
  BranchMove move;
  Path top;

  [[nodiscard]] std::string name() const { return "t3-" + move.record.filename().string(); }
  [[nodiscard]] Path gitDir() const { return gitFoldersOf(top).value_or(GitFolders{}).own; }
  [[nodiscard]] Path nextIndex() const { return gitDir() / name(); }
  [[nodiscard]] Swap swap() const { return {top, move.record.string() + "-files"}; }
  [[nodiscard]] Runner git() const {
    return {.folder = top, .variables = {{landingMark, move.record.string()}}};
  }

  [[nodiscard]] bool holdsLock() const {
    std::error_code ignored;
    return fs::read_symlink(gitDir() / "index.lock", ignored) == name();
  }
};

/// Where the branch is checked out. Fails while someone is in the middle of something with it.
Result<std::optional<Path>> checkoutOfBranch(const Repository& repository, const std::string& branch) {
  const Path& commonDir = repository.checkout().commonDir;
  const auto isBusy = [&](const Path& where) {
    return invalid("A merge or a rebase of {} is under way, in {}. Finish it, then land again.",
                   shown(branch), where.string());
  };
  std::vector<WorktreeEntry> entries = worktreeEntries(commonDir);
  entries.push_back({commonDir, commonDir.parent_path()});
  for (const auto& [folder, worktree] : entries) {
    for (const char* file : {"rebase-merge/head-name", "rebase-apply/head-name"}) {
      if (trim(readFile(folder / file, 8192).value_or("")) == branchPrefix + branch) {
        return isBusy(worktree.value_or(folder));
      }
    }
  }
  const Checkout& own = repository.checkout();
  T3_LET(listed, own.branch == branch
                     ? own.top.string()
                     : Runner{.folder = own.top}.text(
                           {"for-each-ref", "--count=1", "--format=%(worktreepath)", branchPrefix + branch}));
  const auto folders = listed.empty() ? std::nullopt : gitFoldersOf(listed);
  if (!folders) {
    return std::nullopt;
  }
  // This takes in what a sandbox has done there.
  if (listed != own.top) {
    T3_TRY(Repository::open(listed));
  }
  for (const char* file : {"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"}) {
    if (pathExists(folders->own / file)) {
      return isBusy(listed);
    }
  }
  return realPath(listed);
}

struct Difference {
  SwapPlan plan;
  /// What `from` has at the paths that change.
  FileTable before;
  /// Both sides of every path that changes. The mode 0 stands for none.
  FileTable from;
  FileTable to;
  Names newSubmodules;
};

/// It reads only the paths that differ, so it costs no more in a large checkout.
Result<Difference> differenceOf(const CheckoutMove& site) {
  T3_LET(fields, site.git().fields({"diff-tree", "-r", "-z", "--no-renames", "--no-textconv",
                                    "--ignore-submodules=none", site.move.from.value(), site.move.to}));
  const bool isSparse = pathExists(site.gitDir() / "info/sparse-checkout");
  Difference found;
  // A sparse index lacks the entries outside its cone.
  SwapSection section{
      .top = site.top, .wantedCommit = site.move.to, .index = onlyIf(!isSparse, site.nextIndex())};
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    const Names words = splitLines(fields[at].substr(1), ' ');
    const std::string& path = fields[at + 1];
    const auto fileOf = [&](std::size_t side) {
      return StoredFile{static_cast<std::uint32_t>(std::stoul(words.at(side), nullptr, 8)),
                        words.at(side + 2)};
    };
    const StoredFile old = fileOf(0);
    StoredFile wanted = fileOf(1);
    found.from[path] = old;
    found.to[path] = wanted;
    struct stat status{};
    const bool isThere = isPresentBelow(site.top, path) && lstat((site.top / path).c_str(), &status) == 0;
    if (old.mode != 0 && old.mode != submoduleMode && isThere) {
      found.plan.known.insert(path);
      found.before[path] = old;
    }
    if (wanted.mode == submoduleMode) {
      found.newSubmodules.push_back(path);
    }
    if (wanted.mode == 0 || wanted.mode == submoduleMode) {
      section.removed.insert(section.removed.end(), found.before.contains(path) ? 1 : 0, path);
    } else if (isThere || old.mode == 0 || !isSparse) {
      const bool keepsBits =
          isThere && S_ISREG(status.st_mode) && old.mode == wanted.mode && wanted.isRegular();
      wanted.permissions = onlyIf<std::uint32_t>(keepsBits, status.st_mode & ALLPERMS);
      section.written[path] = std::move(wanted);
    }
    section.changesAttributes = section.changesAttributes || isNamed(path, ".gitattributes");
  }
  found.plan.sections.push_back(std::move(section));
  return found;
}

/// Of these regular files, those whose content is not the committed one.
Result<Names> differingFrom(const CheckoutMove& site, const FileTable& committed, const Names& paths,
                            bool filtered) {
  T3_LET(ids, paths.empty()
                  ? std::string()
                  : site.git().text({"hash-object", filtered ? "--filters" : "--no-filters", "--stdin-paths"},
                                    joined(paths, "\n", inQuotes) + "\n"));
  Names differing;
  for (std::size_t at = 0; const std::string& id : splitLines(ids)) {
    if (const std::string& path = paths.at(at++); id != committed.at(path).id) {
      differing.push_back(path);
    }
  }
  return differing;
}

/// It goes by their content, since git may have been told to overlook an edit.
Result<> checkUnedited(const CheckoutMove& site, const FileTable& committed,
                       const std::vector<FileStep>& steps) {
  Names regular;
  Names edited;
  for (const FileStep& step : steps) {
    const StoredFile* file = fileAt(committed, step.path);
    std::error_code ignored;
    const fs::file_status status = fs::symlink_status(site.top / step.path, ignored);
    if (file != nullptr && fs::is_regular_file(status)) {
      regular.push_back(step.path);
    } else if (file != nullptr &&
               (file->isRegular() || site.git().bytes({"cat-file", "blob", file->id}) !=
                                         fs::read_symlink(site.top / step.path, ignored).string())) {
      edited.push_back(step.path);
    }
  }
  T3_LET(unlikeBlob, differingFrom(site, committed, regular, false));
  T3_LET(changed, differingFrom(site, committed, unlikeBlob, true));
  edited.insert(edited.end(), changed.begin(), changed.end());
  return edited.empty() ? Result<>()
                        : invalid("{} has uncommitted edits in {}. Commit or stash them, then land again.",
                                  site.top.string(), listOfNames(mapped(edited, cleanUtf8)));
}

Result<> lockIndex(const CheckoutMove& site) {
  const Path lock = site.gitDir() / "index.lock";
  // A link is made in one step with its content, which tells a later daemon that it is ours.
  return holdsWithin(indexLockWait, [&] { return symlink(site.name().c_str(), lock.c_str()) == 0; })
             ? Result<>()
             : invalid("Another git is working in {}. If none is, delete {}. Then land again.",
                       site.top.string(), lock.string());
}

Runner onIndexFile(const CheckoutMove& site, const Path& index) {
  Runner git = site.git().quiet();
  git.variables["GIT_INDEX_FILE"] = index.string();
  return git;
}

Result<> advanceIndex(const CheckoutMove& site, const Path& index) {
  return onIndexFile(site, index)
      .run({"read-tree", "-m", "-i", "--no-recurse-submodules", site.move.from.value(), site.move.to});
}

/// Whether the index has these paths just as they were committed, and nothing where new ones go.
bool hasNothingStaged(const Path& index, const FileTable& committed, std::size_t idBytes) {
  const auto read = parseIndex(readFile(index, maxIndexBytes).value_or(""), idBytes);
  if (!read || read->abridged || std::ranges::any_of(read->entries, &IndexEntry::unsettled)) {
    return false;
  }
  const IndexEntries& entries = read->entries;
  return std::ranges::all_of(committed, [&](const auto& each) {
    const auto& [path, file] = each;
    if (const auto entry = firstFrom(entries, path); entry != entries.end() && entry->path == path) {
      return entry->mode == file.mode && toHex({entry->id.data(), idBytes}) == file.id &&
             !entry->skipWorktree;
    }
    const auto below = firstFrom(entries, path + "/");
    bool isFree = file.mode == 0 && (below == entries.end() || !below->path.starts_with(path + "/"));
    for (Path above = Path(path).parent_path(); isFree && !above.empty(); above = above.parent_path()) {
      isFree = !hasPath(entries, above);
    }
    return isFree;
  });
}

/// `read-tree` looks up the object of every file in the checkout, so it is kept for what needs a merge.
Result<> makeNextIndex(const CheckoutMove& site, const Difference& difference) {
  const Path index = site.nextIndex();
  T3_TRY(copyFile(site.gitDir() / "index", index));
  if (difference.plan.sections.front().index &&
      hasNothingStaged(index, difference.from, site.move.to.size() / 2)) {
    return onIndexFile(site, index).run({"update-index", "-z", "--index-info"}, indexInfo(difference.to));
  }
  const auto advanced = advanceIndex(site, index);
  return advanced ? advanced
                  : invalid("{} has staged changes in the way: {} Commit or stash them, then land again.",
                            site.top.string(), advanced.error().message);
}

/// Or git's plumbing would call them modified.
void refreshWritten(const CheckoutMove& site, const FileTable& written) {
  const bool isFew = written.size() <= maxRefreshedByName;
  Names arguments = isFew ? Names{"--literal-pathspecs", "add", "--refresh", "--"}
                          : Names{"update-index", "-q", "--ignore-submodules", "--refresh"};
  for (auto file = written.begin(); isFew && file != written.end(); ++file) {
    arguments.push_back(file->first);
  }
  std::ignore = written.empty() ? Result<>()
                                : onIndexFile(site, site.nextIndex())
                                      .with({fmt::format("core.preloadIndex={}", !isFew)})
                                      .run(arguments);
}

enum class Pass { Trial, Real };

/// All but the move of the ref.
Result<> moveFiles(const CheckoutMove& site, Pass pass) {
  const BranchMove& move = site.move;
  T3_TRY(makePrivateFolder(move.record.parent_path()));
  T3_TRY(replaceFile(move.record,
                     joinWithNul({site.top, move.branch, move.from.value(), move.to, move.rescueRef})));
  T3_TRY(pass == Pass::Real ? lockIndex(site) : Result<>());
  T3_LET(difference, differenceOf(site));
  T3_TRY(makeNextIndex(site, difference));
  for (const auto& [path, file] : difference.plan.sections.front().written) {
    if (!difference.plan.known.contains(path) && isPresentBelow(site.top, path) &&
        !isRealFolder(site.top / path)) {
      // One that is just as it is to be is no loss.
      difference.plan.known.insert(path);
      difference.before[path] = file;
    }
  }
  T3_TRY(swapPlanned(site.swap(), difference.plan, [&](const std::vector<FileStep>& steps) -> Result<bool> {
    T3_TRY(checkUnedited(site, difference.before, steps));
    return pass == Pass::Real;
  }));
  if (pass == Pass::Trial) {
    return {};
  }
  for (const std::string& path : difference.newSubmodules) {
    std::error_code ignored;
    fs::create_directories(site.top / path, ignored);
  }
  refreshWritten(site, difference.plan.sections.front().written);
  return {};
}

Result<std::string> finishMove(const CheckoutMove& site, bool hasMoved) {
  const auto end =
      finishSwap(site.swap(), hasMoved ? SwapOutcome::Keep : SwapOutcome::Undo, site.move.rescueRef);
  const Path index = site.gitDir() / "index";
  if (hasMoved && isPresent(site.nextIndex()) && site.holdsLock()) {
    T3_TRY(movePath(site.nextIndex(), index));
  } else if (hasMoved && isPresent(site.nextIndex())) {
    // Someone has deleted the lock, so the index may have changed since it was copied.
    std::ignore = advanceIndex(site, index);
  }
  removeAll(site.nextIndex());
  removeAll(site.nextIndex().string() + ".lock");
  if (site.holdsLock()) {
    removeAll(site.gitDir() / "index.lock");
  }
  T3_TRY(end);
  T3_TRY(removeRecord(site.move.record));
  std::string note;
  if (!end->kept.empty()) {
    note += fmt::format(
        "In {} these were edited just after a move that was taken back, so they have its change: {}. ",
        site.top.string(), listOfNames(end->kept));
  }
  if (!end->rescued.empty()) {
    note += fmt::format("In {} these were written to just as they were replaced: {}. That content is in {}.",
                        site.top.string(), listOfNames(end->rescued), site.move.rescueRef);
  }
  return std::string(trim(note));
}

bool hasLeft(const Repository& repository, const BranchMove& move) {
  return repository.ask(&Backend::commitOf, branchPrefix + move.branch).value_or(move.from) != move.from;
}

/// Nothing if the branch is checked out nowhere.
Result<std::optional<CheckoutMove>> siteOf(const Repository& repository, const BranchMove& move) {
  T3_LET(top, move.from ? checkoutOfBranch(repository, move.branch) : std::nullopt);
  return top ? std::optional(CheckoutMove{move, *top}) : std::nullopt;
}

} // namespace

Result<> checkCanFastForward(const BranchMove& move) {
  T3_LET(repository, Repository::open(move.repository));
  T3_LET(site, siteOf(repository, move));
  if (!site) {
    return {};
  }
  const auto tried = moveFiles(*site, Pass::Trial);
  T3_TRY(finishMove(*site, false));
  // What seems to be in the way may be a commit that was made meanwhile, which the real move finds.
  return tried || hasLeft(repository, move) ? Result<>() : tried;
}

Result<FastForwarded> fastForward(const BranchMove& move) {
  T3_LET(repository, Repository::open(move.repository));
  const std::string ref = branchPrefix + move.branch;
  if (hasLeft(repository, move)) {
    return FastForwarded{};
  }
  T3_LET(site, siteOf(repository, move));
  Result<> done = site ? moveFiles(*site, Pass::Real) : Result<>();
  // With the lock held, no one can switch that checkout any more. Until then they could.
  const bool hasSwitched =
      site && done && locate(site->top).value_or(std::nullopt).value_or(Checkout{}).branch != move.branch;
  if (done && !hasSwitched) {
    const Runner git = CheckoutMove{move, site ? site->top : repository.checkout().top}.git().synced();
    done = patiently([&] {
      return hasLeft(repository, move)
                 ? invalid("It has moved.")
                 : git.run({"update-ref", "-m", "merge by t3 land", ref, move.to, move.from.value_or("")});
    });
  }
  T3_LET(moved, done && !hasSwitched ? true : branchHas(move, Reach::Local));
  T3_LET(note, site ? finishMove(*site, moved) : std::string());
  if (!moved && !done && !hasLeft(repository, move)) {
    return fail(done.error().code, "{}", trim(done.error().message + " " + note));
  }
  return FastForwarded{moved, site ? std::optional(site->top) : std::nullopt, std::move(note)};
}

Result<std::string> finishFastForward(const Path& record) {
  T3_TRY(endMarkedProcesses(landingMark, record.string()));
  const Names fields = splitAtNul(readFile(record, 1U << 20U).value_or(""));
  if (fields.size() != 5 || !gitFoldersOf(fields[0])) {
    removeAll(record);
    return "";
  }

  const CheckoutMove site{{fields[0], fields[1], fields[2], fields[3], record, fields[4]}, fields[0]};
  T3_LET(moved, branchHas(site.move, Reach::Local));
  return finishMove(site, moved);
}

void runPostMergeHook(const Path& top) {
  // It would run what an agent wrote, and in a sandbox it could write the user's checkout.
  if (!HookGuard::inForce()) {
    std::ignore = runHook(top, "post-merge", {"0"});
  }
}

} // namespace t3::git
