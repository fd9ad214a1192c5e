// What a sandbox sees of a repository.

#include "t3/git/confinement.hpp"

#include "../folders.hpp"
#include "../names.hpp"
#include "../stored_files.hpp"
#include "../submodules.hpp"
#include "../workbench.hpp"
#include "private_folder.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

namespace t3::git {
namespace {

using process::Mounts;
using Access = Mounts::Access;

constexpr int maxSandboxedDepth = 16;

/// Whether starting the private folder anew would lose something that only it has.
bool holdsPrivateWork(const PrivateFolder& folder, const SyncState& state) {
  const auto isUnderWay = [&](const char* name) { return isPresent(folder.inside.top() / name); };
  const auto isOwnTag = [&](const auto& ref) {
    return ref.first.starts_with("refs/tags/") && ref.second != entryIn(state.refs, ref.first);
  };
  return !state.stashes.empty() || std::ranges::any_of(operationFiles, isUnderWay) ||
         isUnderWay("BISECT_LOG") || std::ranges::any_of(folder.privateRefs(), isOwnTag);
}

/// No sandbox has the folder now, so its locks are those of a git that was killed.
Result<> prepareUnused(const PrivateFolder& folder, SyncState& state) {
  if (!folder.exists() || (isTakenIn(folder) && !holdsPrivateWork(folder, state))) {
    return createPrivateFolder(folder, state);
  }
  Names files = folder.inside.files("refs", 200'000);
  files.insert(files.end(), {"HEAD.lock", "index.lock", "packed-refs.lock", "config.lock"});
  for (const std::string& file : files) {
    if (file.ends_with(".lock")) {
      folder.inside.remove(file);
    }
  }
  if (const auto synced = syncNow(folder, state); !synced) {
    const Path aside = folder.home / fmt::format("unsynced-{}", std::time(nullptr));
    T3_TRY(movePath(folder.inside.top(), aside));
    folder.note(fmt::format("The sandbox's git folder could not be synced, and is now {}. {}", aside.string(),
                            synced.error().message));
    state.stashes.clear();
  } else if (folder.hasRepository() && holdsPrivateWork(folder, state)) {
    return refreshSettings(folder, state);
  }
  return createPrivateFolder(folder, state);
}

/// Whatever leads git outside from the private objects to others is a mount, which the sandbox cannot
/// replace.
Result<> mountPrivateFolder(Mounts& mounts, const PrivateFolder& folder, bool isFirst) {
  const process::UntrustedFolder& inside = folder.inside;
  if (isFirst) {
    for (const char* name : {"objects/info", "t3-shared/objects", "t3-shared/lfs", "modules"}) {
      T3_TRY(inside.makeFolder(name));
    }
    // Git LFS looks beside an alternate for its files too, but only if its path is absolute.
    const std::string forLargeFiles =
        isFolder(folder.shared / "lfs") ? (folder.own / "t3-shared/objects\n").string() : "";
    T3_TRY(inside.write("objects/info/alternates", "../t3-shared/objects\n" + forLargeFiles));
  }
  T3_TRY(makeParents(folder.shared, "objects/info"));
  mounts.substitute(folder.own, inside.top(), Access::Writable);
  for (const char* name : {"objects", "objects/info"}) {
    mounts.substitute(folder.own / name, inside.top() / name, Access::Writable);
  }
  for (const char* name : {"objects/info/alternates", "t3-shared", "modules"}) {
    mounts.substitute(folder.own / name, inside.top() / name, Access::ReadOnly);
  }
  for (const char* name : {"objects", "lfs"}) {
    if (isFolder(folder.shared / name)) {
      mounts.substitute(folder.own / "t3-shared" / name, folder.shared / name, Access::ReadOnly);
    }
  }
  mounts.show(folder.own / "modules");
  return {};
}

/// Husky writes its own folder again at each install, so the sandbox gets a copy of that.
Result<> lendHuskyFolder(Mounts& mounts, const PrivateFolder& folder, const Path& hooks) {
  const Path generated = hooks.filename() == "_" ? hooks : hooks / "_";
  if (!isRealFolder(generated)) {
    return {};
  }
  const Path copy = folder.home / "husky";
  T3_TRY(makePrivateFolder(copy));
  T3_LET(children, childrenOf(generated));
  for (const Path& child : children) {
    std::ignore = process::UntrustedFolder(copy).copyIn(child, child.filename());
  }
  mounts.substitute(generated, copy, Access::Writable);
  return {};
}

std::optional<GitFolders> gitFoldersAround(Path folder) {
  while (folder.has_relative_path() && !gitFoldersOf(folder)) {
    folder = folder.parent_path();
  }
  return gitFoldersOf(folder);
}

/// Starting the git library is a fifth of a sandbox's start, and a checkout's top does not need it.
Result<std::optional<Checkout>> checkoutAround(const Path& cwd) {
  const auto folders = gitFoldersOf(cwd);
  return folders ? std::optional(Checkout{.top = realPath(cwd), .commonDir = realPath(folders->shared)})
                 : locate(cwd);
}

} // namespace

std::string sharedSettingsOf(const Path& folder) {
  const auto folders = gitFoldersAround(folder);
  return folders ? readFile(folders->shared / "config", 1U << 20U).value_or("") : "";
}

bool revealRepository(Mounts& mounts, const Path& folder) {
  const auto folders = gitFoldersAround(folder);
  if (folders) {
    mounts.reveal(folders->shared);
    mounts.show(folders->shared);
    for (const std::string& line :
         splitLines(readFile(folders->shared / "objects/info/alternates", 65536).value_or(""))) {
      mounts.reveal(folders->shared / "objects" / line);
    }
  }
  return folders.has_value();
}

bool isAsStaged(const Path& file) {
  // The repository may be a sandbox's work, so git must not fetch what it lacks.
  const Runner git{.folder = file.parent_path(),
                   .variables = {{"GIT_ALLOW_PROTOCOL", ""}},
                   .timeout = std::chrono::seconds(10)};
  const auto staged = git.quiet().bytes({"cat-file", "blob", ":./" + file.filename().string()});
  return staged && process::UntrustedFolder(git.folder).read(file.filename(), staged->size()) == *staged;
}

Result<SandboxedCheckout> SandboxedCheckout::open(Mounts& mounts, const Path& cwd, const SandboxEntry& entry,
                                                  TrackedHooks hooks) {
  SandboxedCheckout opened;
  opened.hooks_ = hooks;
  T3_LET(checkout, checkoutAround(cwd));
  const Path top = checkout ? checkout->top : realPath(cwd);
  if (checkout) {
    mounts.guard(checkout->commonDir);
  }
  if (checkout && top == checkout->commonDir) {
    return opened;
  }
  // A repository that was made on the way to `cwd` would take the place of this one.
  for (Path folder = realPath(cwd); folder != top && mounts.isWritable(folder);
       folder = folder.parent_path()) {
    T3_TRY(opened.reserve(mounts, folder / ".git"));
  }
  for (const WorktreeEntry& other :
       checkout ? worktreeEntries(checkout->commonDir) : std::vector<WorktreeEntry>()) {
    if (other.worktree && *other.worktree != top) {
      mounts.guard(*other.worktree);
    }
  }
  T3_TRY(opened.enter(mounts, top, entry, maxSandboxedDepth));
  return opened;
}

/// Only what exists can be guarded, and git takes no notice of an empty folder.
Result<> SandboxedCheckout::reserve(Mounts& mounts, const Path& path) {
  if (std::error_code problem;
      mounts.isWritable(path) && (!pathExists(path) || fs::is_empty(path, problem))) {
    fs::create_directories(reserved_.emplace_back(realPath(path)), problem);
    if (!isPresent(path)) {
      return invalid("Cannot make {}: {}. Correct its rights.", path.string(), problem.message());
    }
  }
  mounts.guard(path);
  return {};
}

Result<> SandboxedCheckout::guardHooks(Mounts& mounts, const Path& top, const Path& hooks) {
  const auto staysWritable = [&](const Path& folder) {
    return hooks_ == TrackedHooks::Writable &&
           !quietlyIn(top).text({"ls-files", "--", ":(literal)" + folder.string()}).value_or("").empty();
  };
  const Path real = realPath(hooks);
  T3_TRY(staysWritable(real) ? Result<>() : reserve(mounts, hooks));
  // Husky's hooks call the scripts in the folder above.
  if (real.filename() == "_" && real.parent_path() != top && !staysWritable(real.parent_path())) {
    mounts.guard(real.parent_path());
  }
  return {};
}

Result<> SandboxedCheckout::enter(Mounts& mounts, const Path& top, const SandboxEntry& entry, int depth) {
  const PrivateFolder folder = PrivateFolder::of(top);
  Descriptor lock;
  // The last sandbox to leave a folder with no repository takes this one away.
  for (int attempt = 0; attempt < 3 && !(lock && pathExists(folder.home / "syncing")); ++attempt) {
    T3_TRY(makePrivateFolder(folder.home));
    lock.reset();
    lock = folder.lock();
  }
  const bool isFirst = !folder.isInUse();
  const bool hasSubmodules = folder.hasRepository() && isPresent(top / ".gitmodules");
  SyncState state = folder.load();
  T3_TRY(replaceFile(folder.entryFile(), joinWithNul({entry.argv.begin() + 1, entry.argv.end()}),
                     Durability::Unsynced));
  T3_LET(entries, hasSubmodules ? indexEntries(folder.git) : std::vector<ListedEntry>());
  std::erase_if(entries, [](const ListedEntry& each) { return !each.isSubmodule; });
  for (const ListedEntry& each : folder.exists() ? std::vector<ListedEntry>() : entries) {
    if (isRealFolder(top / each.path / ".git")) {
      state.embedded.emplace(each.path, "");
    }
  }
  T3_TRY(isFirst ? prepareUnused(folder, state) : Result<>());
  T3_TRY(folder.save(state));
  T3_TRY(refreshHooks(folder));
  entered_.emplace_back(top, folder.use());

  mounts.guard(top / ".git");
  if (folder.hasRepository()) {
    // The configuration may include files of the checkout, and name a folder of it for hooks.
    T3_LET(config, folder.config());
    std::set<std::string> origins;
    for (const ConfigEntry& each : config) {
      if (origins.insert(each.origin).second) {
        mounts.guard(top / after("file:", each.origin).value_or(".git"));
      }
      const auto hooks = after("core.hookspath\n", each.text);
      if (hooks && !hooks->starts_with('~') && mounts.isWritable(top / *hooks) &&
          realPath(top / *hooks) != top) {
        T3_TRY(guardHooks(mounts, top, top / *hooks));
        T3_TRY(lendHuskyFolder(mounts, folder, realPath(top / *hooks)));
      }
    }
  }
  T3_TRY(mountPrivateFolder(mounts, folder, isFirst));
  if (!pathExists(folder.own / "modules")) {
    awaited_.push_back(folder.own / "modules");
  }
  // `git status` runs git in every submodule, with the configuration that it finds there.
  for (const ListedEntry& each : entries) {
    const auto inner =
        depth > 0 && mounts.isWritable(top / each.path) ? submoduleAt(top, each.path) : std::nullopt;
    if (inner) {
      T3_TRY(enter(mounts, *inner, entry, depth - 1));
    } else {
      T3_TRY(reserve(mounts, top / each.path));
    }
  }
  return {};
}

void SandboxedCheckout::sync() const {
  for (const auto& [top, use] : entered_) {
    syncPrivateFolder(top);
  }
}

void SandboxedCheckout::ignore(const Path& file) const {
  for (const auto& [top, use] : entered_) {
    const process::UntrustedFolder inside = PrivateFolder::of(top).inside;
    const std::string text = inside.read("info/exclude", 1U << 20U).value_or("");
    const std::string line = fmt::format("\n/{}\n", file.lexically_relative(top).string());
    if (liesIn(file, top) && !text.contains(line)) {
      std::ignore = inside.write("info/exclude", text + line);
    }
  }
}

void SandboxedCheckout::showNewSubmodules(const process::Bubblewrap& running) {
  if (const auto made = std::ranges::find_if(awaited_, isRealFolder); made != awaited_.end()) {
    running.show(*made);
    awaited_.erase(made);
  }
}

SandboxedCheckout::~SandboxedCheckout() {
  sync();
  if (entered_.empty()) {
    return;
  }
  const PrivateFolder folder = PrivateFolder::of(entered_.front().first);
  const Descriptor lock = folder.lock();
  entered_.clear();
  // Removing a folder would undo another sandbox's mount on it.
  if (!lock || folder.isInUse()) {
    return;
  }
  for (const Path& path : reserved_) {
    if (path.filename() == ".git") {
      rmdir(path.c_str());
    }
  }
  if (!folder.hasRepository()) {
    std::ignore = removeTree(folder.home);
    rmdir((folder.own / "objects").c_str());
    rmdir(folder.own.c_str());
  }
}

} // namespace t3::git
