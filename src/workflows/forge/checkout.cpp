// Opening a pull request in a new worktree. Git alone is enough for that; its host adds what git cannot tell.

#include "site.hpp"

#include "t3/git/landing.hpp"
#include "t3/git/pull_requests.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::workflows {
namespace {

/// A local branch of that name may be behind the pull request or ahead of it.
Result<> checkBranchFits(const Path& root, const std::string& branch, const std::string& head) {
  T3_LET(tip, git::tipOfFreeBranch(root, branch));
  if (!tip) {
    return git::checkNewBranch(root, branch);
  }
  T3_LET(isBehind, git::isAncestor(root, *tip, head));
  T3_LET(isAhead, git::isAncestor(root, head, *tip));
  return isBehind || isAhead
             ? Result<>()
             : invalid("The local branch {} and the pull request have diverged. Name another with --branch.",
                       branch);
}

} // namespace

Async<Result<Workspace>> planPullRequestWorkspace(engine::Engine& engine, core::Project project,
                                                  std::int64_t number, std::optional<std::string> branch) {
  const Path root = project.workspaceRoot;
  std::string target;
  T3_CO_LET(route, co_await engine.loop().runGit(engine::GitPool::Lookups, root, [&]() -> Result<git::Route> {
    T3_LET(usual, git::targetBranch(root, std::nullopt));
    target = usual;
    return git::routeOf(root, target, std::nullopt);
  }));

  std::vector<std::string> warnings;
  std::optional<core::PullRequestId> id;
  std::optional<core::PullRequestFacts> facts;
  if (const auto forge = remote::repositoryAt(*engine.settings(), route.base)) {
    T3_CO_LET(located,
              remote::locate(*engine.settings(), core::PullRequestId{forge->host, forge->name, number}));
    const auto reading = co_await readPullRequest(engine, located, ReadDepth::Facts);
    if (reading) {
      id = located;
      facts = reading->facts;
    } else {
      warnings.push_back(
          fmt::format("The pull request is taken to go into {}. {}", target, reading.error().message));
    }
  }
  if (facts && facts->state != core::PullRequestState::Open) {
    warnings.push_back(fmt::format("{} is {}.", id->url(), nameOf(facts->state)));
    // Linking it would settle the thread.
    id.reset();
  }

  if (branch == target || (facts && branch == facts->baseBranch)) {
    co_return invalid("{} is a branch that work lands on, and would get the pull request's commits with no "
                      "check. Leave --branch out, or name another.",
                      *branch);
  }

  T3_CO_LET(pull, co_await engine.loop().runGit(
                      engine::GitPool::Network, root, root.string(), [&]() -> Result<git::FetchedPull> {
                        T3_LET(fetched, git::fetchPullRequest(
                                            root, number, target,
                                            facts ? std::optional(facts->baseBranch) : std::nullopt,
                                            facts ? std::optional(facts->headBranch) : std::nullopt));
                        branch = branch.value_or(fetched.branch.value_or(fmt::format("pr/{}", number)));
                        T3_TRY(checkBranchFits(root, *branch, fetched.commit));
                        return fetched;
                      }));
  if (branch != pull.branch) {
    warnings.push_back(
        fmt::format("The pull request does not come from {}, so a push does not add to it.", *branch));
  }

  const WorkspaceStrategy strategy{.type = StrategyType::Worktree, .branch = branch, .baseRef = pull.baseRef};
  T3_CO_LET(workspace, co_await planWorkspace(engine, std::move(project), strategy, "", BaseCheck::Later));
  workspace.plan->opensBranch = workspace.plan->fetched = true;
  workspace.plan->baseCommit = pull.commit;
  workspace.pullRequest = id;
  std::ranges::move(warnings, std::back_inserter(workspace.warnings));
  co_return std::move(workspace);
}

} // namespace t3::workflows
