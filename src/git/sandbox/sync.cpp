// When to sync, and how objects come in.

#include "../folders.hpp"
#include "../names.hpp"
#include "private_folder.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/git/confinement.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace t3::git {
namespace {

/// Each object gets the id of its content on the way, and is checked as a stranger's would be. Old histories
/// have the harmless faults that are let through.
constexpr const char* takeInAlias =
    "alias.take-in=!GIT_ALTERNATE_OBJECT_DIRECTORIES=$T3_PRIVATE_OBJECTS git -c core.commitGraph=false "
    "-c core.multiPackIndex=false -c pack.useBitmaps=false pack-objects --revs --stdout --quiet --window=0 | "
    "git unpack-objects -q --strict=zeroPaddedFilemode=ignore,badFilemode=ignore,zeroPaddedDate=ignore,"
    "badDate=ignore,badTimezone=ignore,badEmail=ignore,missingEmail=ignore,missingNameBeforeEmail=ignore,"
    "missingSpaceBeforeEmail=ignore,missingSpaceBeforeDate=ignore";

bool hasDigest(const Path& file, const std::string& digest) {
  std::error_code problem;
  const std::size_t size = fs::file_size(file, problem);
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  void* bytes =
      problem || size == 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, opened.get(), 0);
  if (bytes == MAP_FAILED) {
    return false;
  }
  const bool matches = toHex(sha256({static_cast<const char*>(bytes), size})) == digest;
  munmap(bytes, size);
  return matches;
}

Result<> takeInLargeFiles(const PrivateFolder& folder) {
  for (const Path path : folder.inside.files("lfs/objects", 1'000'000)) {
    const std::string digest = path.filename();
    if (digest.size() != 64 || !isObjectId(digest)) {
      continue;
    }
    const Path place = Path("lfs/objects") / digest.substr(0, 2) / digest.substr(2, 2) / digest;
    const ScratchFile copy(folder.home / "large-file");
    if (!pathExists(folder.shared / place) && process::copyOpenFile(folder.inside.open(path), copy.path()) &&
        hasDigest(copy.path(), digest)) {
      T3_TRY(makeParents(folder.shared, place));
      T3_TRY(movePath(copy.path(), folder.shared / place));
    }
  }
  return {};
}

/// Changes whenever the refs, the index or the settings in these folders do. A time that is too recent to
/// tell the next change from is marked.
std::string stampOfFolders(const Path& own, const Path& shared) {
  constexpr std::size_t maxFolders = 5000;
  std::vector<Path> paths{
      own / "HEAD",      own / "index",       own / "reftable",          shared / "packed-refs",
      shared / "config", shared / "reftable", shared / "logs/refs/stash"};
  for (const char* name : operationFiles) {
    paths.push_back(own / name);
  }
  std::size_t unseen = paths.size();
  for (const char* name : {"refs/heads", "refs/tags", "refs/remotes"}) {
    paths.push_back(shared / name);
  }
  std::error_code ignored;
  for (; unseen < paths.size() && paths.size() < maxFolders; ++unseen) {
    for (fs::directory_iterator at(paths[unseen], ignored); at != fs::directory_iterator();
         at.increment(ignored)) {
      if (!at->is_symlink(ignored) && at->is_directory(ignored)) {
        paths.push_back(at->path());
      }
    }
  }
  const auto now = fs::file_time_type::clock::now();
  std::string stamps;
  for (const Path& path : paths) {
    const auto time = fs::last_write_time(path, ignored);
    const bool isRecent = time > now - std::chrono::milliseconds(20) && time <= now;
    stamps += process::stampOf(path) + (isRecent ? fmt::format("?{}", now.time_since_epoch().count()) : ",");
  }
  return toHex(sha256(stamps));
}

/// What has changed since the last sync.
struct Changes {
  explicit Changes(const PrivateFolder& folder)
      : stamps(stampOfFolders(folder.inside.top(), folder.inside.top())) {
    const std::string last = readFile(folder.home / "stamps", 4096).value_or("");
    inside = !last.starts_with(stamps);
    stamps += stampOfFolders(folder.own, folder.shared);
    anywhere = !last.starts_with(stamps);
    hasFailed = last.ends_with('!');
  }

  std::string stamps;
  bool inside = false;
  bool anywhere = false;
  bool hasFailed = false;
};

/// The sandbox has run `git init`.
Result<> createRepository(const PrivateFolder& folder, SyncState& state) {
  const auto branch = after(symbolicPrefix + branchPrefix, entryIn(folder.privateRefs(), "HEAD"));
  if (!branch) {
    return {};
  }
  Runner git = folder.git;
  git.variables["GIT_DIR"] = folder.own.string();
  T3_TRY(git.run({"init", "--quiet", "--initial-branch=" + *branch}));
  state.givenBranch = branchPrefix + *branch;
  state.refs = {{"HEAD", symbolicPrefix + state.givenBranch}};
  state.realConfig = process::stampOf(folder.shared / "config");
  T3_LET(config, readFile(folder.shared / "config", 1U << 20U));
  return replaceFile(folder.seenConfig(), config, Durability::Unsynced);
}

} // namespace

Result<> takeInObjects(const PrivateFolder& folder, const SyncState& state, const Names& ids) {
  std::string revisions;
  for (const std::string& id : ids) {
    revisions += id.empty() ? "" : id + "\n";
  }
  if (revisions.empty()) {
    return {};
  }
  T3_LET(known, folder.git.text({"for-each-ref", "--format=^%(objectname)", "refs/heads/", "refs/remotes/"}));
  revisions += known.empty() ? "" : known + "\n";
  revisions += headIn(state.refs).empty() ? "" : "^" + headIn(state.refs) + "\n";
  T3_TRY(takeInLargeFiles(folder));
  Runner git = folder.git.with({takeInAlias});
  git.variables["T3_PRIVATE_OBJECTS"] = inQuotes((folder.inside.top() / "objects").string());
  T3_TRY(git.run({"take-in"}, revisions));
  // An object that was stored under another's id has not arrived.
  return folder.git.run({"rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin"},
                        revisions);
}

Result<> syncNow(const PrivateFolder& folder, SyncState& state) {
  T3_TRY(folder.hasRepository() ? Result<>() : createRepository(folder, state));
  if (!folder.hasRepository()) {
    return {};
  }
  T3_TRY(noteChangedSettings(folder));
  if (state.realConfig != process::stampOf(folder.shared / "config") || !folder.inside.open("config")) {
    T3_TRY(refreshSettings(folder, state));
  }
  T3_TRY(folder.inside.makeFolder("refs"));
  T3_TRY(syncRefs(folder, state));
  T3_TRY(syncIndex(folder, state));
  return syncOperations(folder, state);
}

bool isTakenIn(const PrivateFolder& folder) {
  const Changes changes(folder);
  return !changes.inside && !changes.hasFailed;
}

void syncPrivateFolder(const Path& top) {
  const PrivateFolder folder = PrivateFolder::of(top);
  if (!folder.exists()) {
    return;
  }
  const Descriptor lock = folder.lock();
  const Changes changes(folder);
  if (!lock || !changes.anywhere || (!changes.inside && !folder.isInUse())) {
    return;
  }
  SyncState state = folder.load();
  const auto synced = syncNow(folder, state);
  if (!synced) {
    folder.note("What git did in the sandbox has not reached the repository, though the files have. " +
                synced.error().message);
  }
  // After a failure the next change, or the next sandbox, tries again.
  std::ignore = folder.save(state);
  std::ignore =
      replaceFile(folder.home / "stamps", changes.stamps + (synced ? "" : "!"), Durability::Unsynced);
}

std::vector<std::string> takeSyncNotices(const Path& top) {
  const PrivateFolder folder = PrivateFolder::of(top);
  if (!folder.exists()) {
    return {};
  }
  const Descriptor lock = folder.lock();
  Names notices = splitAtNul(readFile(folder.home / "notices", 1U << 20U).value_or(""));
  std::ignore = removeTree(folder.home / "notices");
  SyncState state = folder.load();
  for (auto& [id, told] : state.stashes) {
    if (std::exchange(told, "told").empty()) {
      notices.push_back(fmt::format(
          "Changes were left in the sandbox's own stash. `git stash apply {:.12}` brings them back.", id));
      std::ignore = folder.save(state);
    }
  }
  // Only now, since a worktree for a quick look is soon removed.
  for (const Path file : folder.inside.files("worktrees", 1000)) {
    const std::string link = file.filename() == "gitdir" ? folder.inside.read(file, 4096).value_or("") : "";
    const std::string path = Path(trim(link)).parent_path();
    if (!path.empty() && trim(link) != folder.shared.native() &&
        state.told.emplace("worktree " + path, "").second) {
      notices.push_back(
          fmt::format("The worktree {} is known only in the sandbox, until the agent's process ends. "
                      "Commits on a new branch are kept. To keep a worktree, start a thread in a new one.",
                      shown(path)));
      std::ignore = folder.save(state);
    }
  }
  return notices;
}

} // namespace t3::git
