#include "t3/git/confinement.hpp"

#include "folders.hpp"
#include "names.hpp"
#include "submodules.hpp"

#include <unistd.h>

namespace t3::git {
namespace {

using process::Mounts;

constexpr int maxSubmoduleDepth = 16;

bool& hooksAreOff() {
  thread_local bool off = false;
  return off;
}

Result<> makeFolder(const Path& folder) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  return problem ? invalid("Cannot make {}: {}. Correct its rights.", folder.string(), problem.message())
                 : Result<>();
}

/// Only what exists can be guarded, and git takes no notice of an empty folder.
Result<> guardOrReserve(Mounts& mounts, const Path& path) {
  T3_TRY(mounts.isWritable(path) && !pathExists(path) ? makeFolder(realPath(path)) : Result<>());
  mounts.guard(path);
  return {};
}

/// The configuration may include files of the checkout, and name a folder of it for hooks.
Result<> guardSettings(Mounts& mounts, const Runner& git) {
  T3_LET(hooks, git.text({"rev-parse", "--git-path", "hooks"}));
  T3_TRY(guardOrReserve(mounts, git.folder / hooks));
  T3_LET(fields, git.fields({"config", "--list", "--show-origin", "--name-only", "-z"}));
  for (const std::string& field : fields) {
    if (const auto file = after("file:", field)) {
      mounts.guard(git.folder / *file);
    }
  }
  return {};
}

/// `git status` runs git in every submodule, with the configuration that it finds there.
Result<> guardCheckout(Mounts& mounts, const Path& top, int depth) {
  const Runner git{.folder = top, .settings = {"core.fsmonitor=false"}};
  mounts.guard(top / ".git");
  T3_TRY(guardSettings(mounts, git));
  T3_LET(entries, indexEntries(git));
  for (const ListedEntry& entry : entries) {
    const Path folder = top / entry.path;
    if (entry.isSubmodule && depth > 0 && isRealFolder(folder) && pathExists(folder / ".git")) {
      T3_TRY(guardCheckout(mounts, folder, depth - 1));
    } else if (entry.isSubmodule) {
      mounts.guard(folder);
    }
  }
  return {};
}

/// Gives the file that keeps `git pack-refs` from removing the branch's folder from under its mount.
Result<Path> allowCommits(Mounts& mounts, const Checkout& checkout) {
  const Path folder = Path(branchPrefix + checkout.branch.value_or("")).parent_path();
  if (!checkout.linked || !checkout.branch || !checkout.branch->contains('/') ||
      folder.filename() != checkout.top.filename() || isPresent(checkout.commonDir / "reftable")) {
    return Path();
  }
  T3_LET(gitDir, Runner{.folder = checkout.top}.gitDir());
  const Path& common = checkout.commonDir;
  for (const Path& path :
       {gitDir, common / "objects", common / "lfs", common / folder, common / "logs" / folder}) {
    T3_TRY(makeFolder(path));
    mounts.allowWriting(path);
  }
  T3_TRY(isPresent(gitDir / "config.worktree") ? Result<>() : replaceFile(gitDir / "config.worktree", ""));
  for (const char* name : {"HEAD", "commondir", "gitdir", "config.worktree"}) {
    mounts.guard(gitDir / name);
  }
  for (const Path& path : {gitDir / "modules", common / "objects/info", common / "objects/pack"}) {
    T3_TRY(guardOrReserve(mounts, path));
  }
  // No name that ends so is a ref.
  Path keeper = common / folder / fmt::format("t3-sandbox-{}.lock", getpid());
  T3_TRY(replaceFile(keeper, "", Durability::Unsynced));
  return keeper;
}

} // namespace

WithoutHooks::WithoutHooks(bool wanted) : before_(std::exchange(hooksAreOff(), wanted)) {}

WithoutHooks::~WithoutHooks() {
  hooksAreOff() = before_;
}

bool WithoutHooks::inForce() {
  return hooksAreOff();
}

std::string branchInOwnFolder(const std::string& stem) {
  return stem + "/work";
}

Result<Path> confineRepository(Mounts& mounts, const Path& cwd, bool writes) {
  T3_LET(checkout, locate(cwd));
  // A repository that was made on the way to `cwd` would take the place of this one.
  for (Path folder = realPath(cwd); folder.has_relative_path() && mounts.isWritable(folder);
       folder = folder.parent_path()) {
    T3_TRY(guardOrReserve(mounts, folder / ".git"));
    if (!checkout || folder == checkout->top) {
      break;
    }
  }
  if (!checkout) {
    return Path();
  }
  mounts.reveal(checkout->commonDir);
  mounts.show(checkout->commonDir);
  if (!writes || checkout->top == checkout->commonDir) {
    return Path();
  }
  T3_LET(all, listCheckouts(cwd));
  for (const Checkout& other : all) {
    if (other.top != checkout->top) {
      mounts.guard(other.top);
    }
  }
  T3_TRY(guardCheckout(mounts, checkout->top, maxSubmoduleDepth));
  return allowCommits(mounts, *checkout);
}

} // namespace t3::git
