#include "t3/workflows/workspace.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/moves.hpp"
#include "t3/git/git.hpp"
#include "t3/git/landing.hpp"
#include "t3/workflows/folder_git.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::workflows {
namespace {

using engine::Pool;

struct Site {
  /// With links resolved.
  Path root;
  std::optional<git::Checkout> checkout;
  std::optional<config::ThreadEnvMode> preferredMode;
  std::vector<std::string> warnings;
};

Result<Site> inspect(const core::Project& project) {
  std::error_code problem;
  Path root = fs::canonical(project.workspaceRoot, problem);
  if (problem || !isFolder(root)) {
    return engine::projectIsGone(project);
  }
  T3_LET(checkout, git::locate(root));
  T3_LET(file, config::readProjectFile(root));
  const config::ProjectFile own = file.value_or(config::ProjectFile{});
  for (const config::UnreadKey& unread : own.unreadKeys) {
    if (unread.kind == config::UnreadKey::Kind::Restriction) {
      return invalid("Fix {}: {} It looks like a cap or a right, so no thread starts until it is fixed.",
                     (root / "t3.json").string(), unread.message);
    }
  }
  return Site{std::move(root), std::move(checkout), own.defaultThreadEnvMode,
              config::warningsOf(own.unreadKeys, "t3.json")};
}

/// Puts the plan on its branch, if that exists. Its change is then all that the default branch lacks.
Result<> openBranch(const Path& root, core::WorktreePlan& plan) {
  T3_LET(tip, git::tipOfFreeBranch(root, plan.branch));
  if (tip) {
    const auto target = git::targetBranch(root, std::nullopt);
    plan.opensBranch = true;
    plan.baseRef = target ? std::optional(*target) : std::nullopt;
    plan.baseCommit = tip;
  }
  return {};
}

/// Each commit there would be on the default branch at once, with no check, and the diff would be empty.
Result<> checkIsNoTarget(const Path& root, const core::WorktreePlan& plan) {
  // A taken name is refused anyway, unless the branch is opened.
  const bool isTarget = git::targetBranch(root, std::nullopt) == plan.branch &&
                        (plan.opensBranch || !git::localTip(root, plan.branch).value_or(std::nullopt));
  return isTarget ? invalid("{0} is the branch that work lands on, so no thread's worktree is put on it. "
                            "Start from it with --worktree {0}, and name another branch or none.",
                            plan.branch)
                  : Result<>();
}

Result<git::Checkout> findListed(const Path& repository, const std::string& worktreePath) {
  T3_LET(checkouts, git::listCheckouts(repository));
  for (git::Checkout& checkout : checkouts) {
    if (std::error_code ignored; fs::equivalent(checkout.top, worktreePath, ignored)) {
      return std::move(checkout);
    }
  }
  return invalid("{} is not a worktree of the project. `git worktree list` shows them.", worktreePath);
}

} // namespace

WorkspaceStrategy strategyToWorkIn(const std::optional<std::string>& otherCheckout) {
  return {.type = otherCheckout ? StrategyType::ExistingWorktree : StrategyType::Root,
          .worktreePath = otherCheckout};
}

Async<Result<Workspace>> planWorkspace(engine::Engine& engine, core::Project project,
                                       std::optional<WorkspaceStrategy> strategy, std::string title,
                                       BaseCheck check, std::optional<std::string> startedIn,
                                       TakenBranch taken) {
  const auto settings = engine.settings();
  const config::ThreadDefaults& defaults = settings->defaultsFor(project.id);
  T3_CO_LET(site, co_await engine.loop().runGit(engine::GitPool::Lookups, project.workspaceRoot,
                                                [&] { return inspect(project); }));
  const Path& root = site.root;
  if (!strategy) {
    const auto mode = defaults.defaultThreadEnvMode ? defaults.defaultThreadEnvMode : site.preferredMode;
    const bool isolates = mode == config::ThreadEnvMode::Worktree && site.checkout;
    strategy = isolates ? WorkspaceStrategy{.type = StrategyType::Worktree} : strategyToWorkIn(startedIn);
  }
  if (strategy->type == StrategyType::Root) {
    co_return Workspace{.branch =
                            strategy->branch || !site.checkout ? strategy->branch : site.checkout->branch,
                        .warnings = site.warnings};
  }
  if (!site.checkout) {
    co_return invalid(
        "{} is not in a git repository, so it has no worktrees. Run `git init` and commit, or work in the "
        "folder itself.",
        project.workspaceRoot);
  }

  // A bare repository is somewhere in or beside the project's folder, and says nothing of its files.
  const Path top = site.checkout->top == site.checkout->commonDir ? root : site.checkout->top;
  const Path inside = root.lexically_relative(top);
  Workspace workspace{.subdirectory = inside == "." ? "" : inside.string(), .warnings = site.warnings};
  if (strategy->type == StrategyType::ExistingWorktree) {
    if (!strategy->worktreePath) {
      co_return invalid("workspaceStrategy.worktreePath is missing. Name the worktree's folder.");
    }
    T3_CO_LET(listed, co_await engine.loop().runGit(engine::GitPool::Lookups, root, [&] {
      return findListed(root, *strategy->worktreePath);
    }));
    workspace.worktreePath = listed.top.string();
    workspace.branch = strategy->branch ? strategy->branch : listed.branch;
    co_return workspace;
  }

  const std::string name = uniqueName(strategy->branch.value_or(title));
  // Git names checkouts by their real paths, and they are compared with this one.
  T3_CO_LET(folder, co_await engine.loop().offload(Pool::Chores, {}, [&]() -> Result<Path> {
    return realPath(settings->worktreesDirectory.value_or(engine.layout().worktrees()));
  }));
  core::WorktreePlan& plan = workspace.plan.emplace(core::WorktreePlan{
      .repository = site.checkout->commonDir.string(),
      .path = (folder / top.filename() / name).string(),
      .branch = strategy->branch.value_or(defaults.branchNamePrefix + "/" + name),
      .baseRef = strategy->baseRef,
      .startFromOrigin =
          strategy->startFromOrigin.value_or(!strategy->baseRef && defaults.newWorktreesStartFromOrigin),
      .branchWasNamed = strategy->branch.has_value()});
  if (strategy->branch) {
    const bool mayOpen =
        taken == TakenBranch::Opened && strategy->baseRef.value_or(plan.branch) == plan.branch;
    T3_CO_TRY(co_await engine.loop().runGit(engine::GitPool::Lookups, root, [&]() -> Result<> {
      T3_TRY(mayOpen ? openBranch(root, plan) : Result<>());
      return checkIsNoTarget(root, plan);
    }));
  }
  if (plan.opensBranch && strategy->startFromOrigin == true) {
    workspace.warnings.push_back(
        fmt::format("{} exists, so it is opened as it is, and not fetched.", plan.branch));
  }
  if (check == BaseCheck::Now && !plan.opensBranch) {
    T3_CO_LET(base, co_await engine.resolvePlan(startedIn.value_or(root), plan));
    plan.baseRef = base.ref;
    plan.baseCommit = base.commit;
    plan.fetched = base.fetched;
    if (base.warning) {
      workspace.warnings.push_back(*base.warning);
    }
  }
  co_return workspace;
}

Async<Result<std::optional<std::string>>> currentBranch(engine::Engine& engine, core::Thread thread) {
  if (!thread.worktreePath) {
    co_return thread.branch.optional();
  }
  co_return co_await engine.loop().runGit(engine::GitPool::Lookups, *thread.worktreePath,
                                          [&]() -> Result<std::optional<std::string>> {
                                            const auto branch = engine::branchAt(*thread.worktreePath);
                                            return branch ? branch : thread.branch.optional();
                                          });
}

Result<Path> existingFolderOf(engine::Engine& engine, const store::ThreadRecord& record) {
  Path folder = engine.folderOf(record);
  if (!isFolder(folder)) {
    return engine::folderIsGone(record.thread, folder.string());
  }
  return folder;
}

Result<Path> folderOfThread(engine::Engine& engine, const store::ThreadRecord& record) {
  T3_TRY(projectByPrefix(engine, record.thread.projectId.value));
  if (record.control.worktree && !record.thread.worktreePath) {
    return invalid("The thread's worktree is not there. Make it with `t3 worktree restore`.");
  }
  return existingFolderOf(engine, record);
}

} // namespace t3::workflows
