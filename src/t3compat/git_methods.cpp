// Branches and worktrees of a folder.

#include "handlers.hpp"

#include "t3/git/branches.hpp"
#include "t3/git/switching.hpp"
#include "t3/workflows/folder_git.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::t3compat {
namespace {

T3_RECORD(BranchOfFolder, (string, cwd, trimmed()) (string, refName, trimmed(1024)) (bool, switchRef));
T3_RECORD(FolderAndKind, (string, cwd, trimmed()) (optional<string>, kind, anId));

struct CreateRef : JsonMethod<BranchOfFolder> {
  static constexpr Spec spec = method("vcs.createRef", "Makes a branch at HEAD.", Right::WriteSource);
};

struct SwitchRef : JsonMethod<BranchOfFolder> {
  static constexpr Spec spec = method("vcs.switchRef", "Checks a branch out.", Right::WriteSource);
};

struct PullBranch : JsonMethod<FolderAndKind> {
  static constexpr Spec spec =
      method("vcs.pull", "Fast-forwards a branch to its upstream.", Right::WriteSource);
};

struct InitRepository : JsonMethod<FolderAndKind> {
  static constexpr Spec spec =
      method("vcs.init", "Makes a project's folder a repository.", Right::WriteSource);
};

T3_RECORD(NewWorktree,
  (string, cwd, trimmed()) (string, refName, trimmed(1024)) (optional<string>, newRefName, trimmed(1024))
  (optional<string>, path, trimmed()));

struct CreateWorktree : JsonMethod<NewWorktree> {
  static constexpr Spec spec =
      method("vcs.createWorktree", "Makes a worktree for no thread.", Right::WriteSource);
};

T3_RECORD(WorktreeOfFolder, (string, cwd, trimmed()) (string, path, trimmed()));

struct DropWorktree : JsonMethod<WorktreeOfFolder> {
  static constexpr Spec spec =
      method("vcs.removeWorktree", "Saves a worktree's work, and removes it.", Right::WriteSource);
};

Reply<CreateRef> createRef(Call& call, const BranchOfFolder& args) {
  T3_CO_LET(site, co_await folderSiteOf(call.engine, args.cwd));
  const auto run = args.switchRef ? changeFolder : exchangeFrom;
  T3_CO_TRY(co_await run(call.engine, site,
                         [&] { return git::createBranch(site.checkout.top, args.refName, args.switchRef); }));
  co_return objectWith("refName", args.refName);
}

Reply<SwitchRef> switchRef(Call& call, const BranchOfFolder& args) {
  T3_CO_LET(site, co_await folderSiteOf(call.engine, args.cwd));
  std::string branch;
  T3_CO_TRY(co_await changeFolder(call.engine, site, [&]() -> Result<> {
    T3_LET(local, git::switchBranch(site.checkout.top, args.refName));
    branch = local;
    return {};
  }));
  co_return objectWith("refName", branch);
}

Reply<PullBranch> pullBranch(Call& call, const FolderAndKind& args) {
  T3_CO_LET(site, co_await folderSiteOf(call.engine, args.cwd));
  const Path& top = site.checkout.top;
  git::Upstream upstream;
  T3_CO_TRY(co_await exchangeFrom(call.engine, site, [&]() -> Result<> {
    T3_LET(fetched, git::fetchUpstream(top));
    upstream = fetched;
    return {};
  }));
  if (upstream.isAhead) {
    T3_CO_TRY(co_await changeFolder(
        call.engine, site, [&] { return git::advanceBranch(top, upstream.branch, upstream.commit); }));
  }
  Json result = objectWith("status", upstream.isAhead ? "pulled" : "skipped_up_to_date");
  result["refName"] = upstream.branch;
  result["upstreamRef"] = upstream.name;
  co_return result;
}

Reply<InitRepository> initRepository(Call& call, const FolderAndKind& args) {
  if (args.kind.value_or("git") != "git") {
    co_return invalid("t3d works only with git. Choose that.");
  }
  T3_CO_LET(folder, co_await folderOfProject(call.engine, args.cwd));
  const FolderSite site{{.top = folder}};
  T3_CO_TRY(co_await changeFolder(call.engine, site, [&]() -> Result<> {
    T3_LET(checkout, git::locate(folder));
    if (checkout) {
      return invalid("{} is in the repository {} already.", folder.string(), checkout->top.string());
    }
    T3_LET(problem, git::initRepository(folder));
    return problem ? invalid("The repository is made, but its first commit failed: {}", *problem)
                   : Result<>();
  }));
  co_return Json();
}

Reply<CreateWorktree> createWorktree(Call& call, const NewWorktree& args) {
  T3_CO_LET(site, co_await folderSiteOf(call.engine, args.cwd));
  git::WorktreeRequest request{.path = args.path.value_or(""),
                               .branch = args.newRefName.value_or(args.refName),
                               .use = args.newRefName ? git::BranchUse::New : git::BranchUse::Existing};
  T3_CO_TRY(co_await exchangeFrom(call.engine, site, [&]() -> Result<> {
    T3_LET(tip, args.newRefName ? std::nullopt : git::tipOfFreeBranch(site.checkout.top, args.refName));
    if (!args.newRefName && !tip) {
      return invalid("refName is no local branch. Give newRefName too, for a branch that starts there.");
    }
    T3_LET(base, git::resolveBase(site.checkout.top, {tip.value_or(args.refName)}));
    request.commit = base.commit;
    return {};
  }));
  T3_CO_LET(path, co_await addWorktree(call.engine, site, request));
  Json worktree = objectWith("path", path.string());
  worktree["refName"] = request.branch;
  co_return objectWith("worktree", std::move(worktree));
}

Reply<DropWorktree> dropWorktree(Call& call, const WorktreeOfFolder& args) {
  T3_CO_LET(site, co_await folderSiteOf(call.engine, args.cwd));
  T3_CO_TRY(co_await removeWorktreeAt(call.engine, site, args.path));
  co_return Json();
}

} // namespace

Handlers gitMethods() {
  return {serve<CreateRef, createRef>(),           serve<SwitchRef, switchRef>(),
          serve<PullBranch, pullBranch>(),         serve<InitRepository, initRepository>(),
          serve<CreateWorktree, createWorktree>(), serve<DropWorktree, dropWorktree>()};
}

} // namespace t3::t3compat
