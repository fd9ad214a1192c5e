// `t3 pr create`.

#include "../landing/steps.hpp"
#include "site.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/git/pull_requests.hpp"
#include "t3/workflows/commit.hpp"
#include "t3/workflows/rights.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::workflows {
namespace {

struct Publication {
  Path folder;
  std::string branch;
  std::string target;
  /// Only for a worktree that t3d made.
  std::optional<core::PinnedChange> change;
};

Async<Result<Publication>> planPublication(Context& context, const PullRequestCreate::Args& args,
                                           const store::ThreadRecord& record) {
  engine::Engine& engine = context.engine;
  T3_CO_LET(folder, folderOfThread(engine, record));
  Publication plan{folder};
  if (record.control.worktree) {
    T3_CO_LET(change, co_await pinChange(engine, record,
                                         {.into = args.into, .byPullRequest = true, .force = args.force},
                                         args.expectedChange));
    if (change.size.files == 0) {
      co_return invalid("The thread has no change, so there is nothing to open a pull request for.");
    }
    plan.change = std::move(change);
  } else if (context.caller.ceiling) {
    co_return invalid(
        "The thread works in a checkout whose branch is not its own. Leave its pull request to the user.");
  }
  T3_CO_TRY(co_await engine.loop().runGit(engine::GitPool::Lookups, folder, [&]() -> Result<> {
    T3_LET(checkout, git::locate(folder));
    if (!checkout || !checkout->branch) {
      return invalid("{} is on no branch. Make one with git switch -c <name>.", folder.string());
    }
    T3_LET(target, plan.change ? plan.change->target
                   : args.into ? git::namedBranch(folder, *args.into)
                               : git::targetBranch(folder, std::nullopt));
    plan.branch = *checkout->branch;
    plan.target = target;
    return plan.branch == target
               ? invalid("The thread works on {} itself. Give it a branch with git switch -c <name> first.",
                         target)
               : Result<>();
  }));
  co_return plan;
}

/// Gives the commit that is pushed.
Async<Result<std::string>> commitAndPush(Context& context, const PullRequestCreate::Args& args,
                                         const Publication& plan, bool isOwn) {
  if (isOwn) {
    // Its turn is running, and nothing is committed under a running turn.
    T3_CO_LET(tree, co_await context.engine.loop().runGit(engine::GitPool::Lookups, plan.folder,
                                                          [&] { return git::treeAt(plan.folder, "HEAD"); }));
    if (tree != plan.change.value().id) {
      co_return invalid("Your worktree has edits that are not committed. Commit them, then call this again.");
    }
    T3_CO_LET(result, co_await pushThread(context, {}));
    co_return result.pushed.commit;
  }
  const ThreadCommit::Args order{.message = args.title,
                                 .expectedChange = plan.change ? plan.change->id : args.expectedChange,
                                 .push = true,
                                 .force = args.force};
  T3_CO_LET(result, co_await commitThread(context, order));
  std::ranges::move(result.warnings, std::back_inserter(context.warnings));
  if (!result.leftOut.empty()) {
    context.warnings.push_back(
        fmt::format("Not committed, as too large, ignored before, or a repository of its own: {}.",
                    listOfNames(result.leftOut)));
  }
  co_return result.pushed->commit;
}

} // namespace

Reply<PullRequestCreate> createPullRequest(Context& context, const PullRequestCreate::Args& args) {
  engine::Engine& engine = context.engine;
  T3_CO_LET(id, context.threadId());
  const bool isOwn = id == context.caller.threadId;
  if (!isOwn) {
    T3_CO_TRY(co_await engine::awaitCheckpoints(engine, id));
  }
  T3_CO_LET(record, engine.lookup().thread(id));
  T3_CO_TRY(checkMayPublish(context, record.thread, args.force));
  if (record.thread.state == core::WorkState::Landing) {
    co_return invalid("The thread is being landed. `t3 land list` shows how far that is.");
  }
  T3_CO_LET(plan, co_await planPublication(context, args, record));
  // The host is asked first, so that nothing is committed or pushed if it cannot be reached.
  T3_CO_LET(draft, co_await planPullRequest(engine, plan.folder, plan.target, plan.branch));
  T3_CO_LET(found, co_await findPullRequest(engine, draft));
  T3_CO_TRY(args.into ? checkTarget(found, plan.target) : Result<>());
  if (!found) {
    T3_CO_TRY(co_await engine.loop().runGit(engine::GitPool::Network, plan.folder, [&]() -> Result<> {
      const git::HookGuard hooks(true);
      T3_LET(tip, git::fetchTarget(plan.folder, plan.target));
      return plan.change && !args.force ? checkBaseIsPushed(plan.folder, plan.change->base, tip, plan.target)
                                        : Result<>();
    }));
  }
  T3_CO_LET(commit, co_await commitAndPush(context, args, plan, isOwn));

  if (!found) {
    draft.title = ellipsize(oneLine(args.title.value_or(record.thread.title)), 240);
    draft.body = args.body ? *args.body : describePullRequest(engine, record);
    draft.isDraft = args.draft;
    T3_CO_LET(opened, co_await openPullRequest(engine, draft));
    found = std::move(opened);
  } else if (args.title || args.body || (args.draft && !found->reading.facts.isDraft)) {
    context.warnings.emplace_back(
        "It was open already, so its title, its body and whether it is a draft are as they were.");
  }

  for (const core::Companion& other :
       record.thread.companionOf ? std::span<const core::Companion>() : companionsOf(record.thread)) {
    context.warnings.push_back(
        fmt::format("{} needs a pull request of its own, if it has a change: `t3 pr create {}`.", other.place,
                    other.threadId.value));
  }
  // The host may take a moment to show the push.
  found->reading.headCommit = commit;
  const core::WatchPullRequest watch = watchFromNow(*found);
  const bool watches = !isDelegated(record.thread) && !record.control.paused && !record.thread.archivedAt;
  engine::Command command = context.command(id);
  command.inputs.emplace_back(core::LinkPullRequests{
      {found->id}, context.caller.ceiling ? core::LinkSource::Agent : core::LinkSource::Manual});
  if (watches) {
    command.inputs.emplace_back(watch);
  }
  T3_CO_TRY(co_await engine.dispatch(std::move(command)));
  const core::PullRequestFacts& facts = found->reading.facts;
  co_return PullRequestCreate::Result{id,
                                      {found->id, found->id.url()},
                                      found->isNew,
                                      plan.branch,
                                      facts.baseBranch,
                                      commit,
                                      facts.isDraft,
                                      watches};
}

} // namespace t3::workflows
