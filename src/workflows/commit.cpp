// Committing a thread's change, and pushing its branch.

#include "t3/workflows/commit.hpp"

#include "landing/steps.hpp"

#include "t3/base/ranges.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/engine/intents.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/git/branches.hpp"
#include "t3/git/confinement.hpp"
#include "t3/git/hooks.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::workflows {
namespace {

using engine::GitPool;

struct CommitSite {
  store::ThreadRecord record;
  git::Checkout checkout;
};

Async<Result<CommitSite>> commitSiteOf(Context& context, core::ThreadId id) {
  T3_CO_TRY(co_await engine::awaitCheckpoints(context.engine, id));
  T3_CO_LET(record, context.engine.lookup().thread(id));
  T3_CO_LET(folder, folderOfThread(context.engine, record));
  T3_CO_LET(checkout, co_await context.engine.loop().runGit(GitPool::Lookups, folder,
                                                            [&] { return git::locate(folder); }));
  // A worktree that lost its .git file must not pass for part of a repository further up.
  if (!checkout || (record.thread.worktreePath && !liesIn(checkout->top, *record.thread.worktreePath) &&
                    record.control.worktree)) {
    co_return invalid("{} is not in a git repository. Run `git init` there first.", folder.string());
  }
  if (checkout->top == checkout->commonDir) {
    co_return invalid("{} is a bare repository, with no files of its own. Use one of its worktrees.",
                      folder.string());
  }
  if (const core::Project* project = context.engine.findProject(record.thread.projectId);
      project != nullptr && record.control.worktree) {
    // Hooks may have been installed since the worktree was made.
    const Path root = project->workspaceRoot;
    T3_CO_TRY(co_await context.engine.loop().runGit(
        GitPool::Files, checkout->top, checkout->top.string(), [&]() -> Result<> {
          T3_LET(source, git::locate(root));
          return source ? git::provideHooks(source->top, checkout->top) : Result<>();
        }));
  }
  co_return CommitSite{std::move(record), std::move(*checkout)};
}

/// Only a person's command runs the hooks of a worktree that was made for someone who may not run scripts.
bool skipsHooks(const Context& context, const core::Control& control) {
  return context.caller.ceiling && control.worktree && !control.worktree->trusted;
}

Async<Result<>> checkMayPush(Context& context, core::Thread thread, bool force) {
  T3_CO_LET(runs, co_await context.engine.read(
                      [&](store::Reader& reader) { return reader.recentRuns(thread.id, thread.runCount); }));
  const auto checked =
      std::ranges::find_if(runs, [](const core::Run& run) { return run.verification && !run.rollBack; });
  if (checked != runs.end() && checked->verification->status == core::Verdict::Failed && !force) {
    co_return fail(
        ErrorCode::NeedsForce,
        "The thread's check failed, so it is not pushed. Have the agent fix that, or add --force.");
  }
  co_return Result<>();
}

Async<Result<Pushed>> pushFrom(Context& context, const CommitSite& site, bool force) {
  const Path& top = site.checkout.top;
  const auto& plan = site.record.control.worktree;
  const bool mayJoin =
      !plan || force ||
      (plan->opensBranch && site.checkout.branch == plan->madeBranch.value_or(plan->branch)) ||
      ("/" + plan->baseRef.value_or("")).ends_with("/" + site.checkout.branch.value_or(""));
  const auto newSince = mayJoin ? std::nullopt : plan->baseCommit;
  const auto sandbox = hookSandboxFor(context.engine, site.record.thread);
  T3_CO_LET(pushed, co_await context.engine.loop().runGit(GitPool::Network, top, top.string(), [&] {
    const git::HookGuard hooks(skipsHooks(context, site.record.control), sandbox);
    return git::push(top, newSince);
  }));
  context.engine.feed().publishCheckout(top);
  co_return Pushed{pushed.remote, pushed.branch, pushed.commit};
}

/// Blocks. Fills in the commit, and what it leaves out.
Result<> commitReviewed(const std::optional<std::string>& expected, const engine::ChangeSource& source,
                        git::CommitRequest request, ThreadCommit::Result& answer,
                        std::vector<engine::CurrentChange>& companions) {
  // A thread that has had no turn in this checkout has changed nothing in it.
  if (!source.worktree && (!source.last || source.last->checkout != request.top) && !expected) {
    return {};
  }
  T3_LET(current, engine::readChange(source));
  T3_LET(id, engine::idOf(current));
  if (current.folder != request.top || (expected && !id.starts_with(*expected))) {
    return invalid("The thread's change has moved since it was reviewed, so nothing was committed. Look at "
                   "its diff again.");
  }
  if (current.doubt && !expected && !request.force) {
    return fail(ErrorCode::NeedsForce, "{} Look at its diff, then add --force.", *current.doubt);
  }
  request.change = current.change;
  T3_LET(made, git::commitChange(request));
  answer.commit = made;
  answer.change = id;
  answer.leftOut = current.leftOut;
  companions = std::move(current.companions);
  return {};
}

/// The commit is an intent of the site's thread, and its hooks have that thread's rights.
Async<Result<>> commitIn(Context& context, const CommitSite& site, const ThreadCommit::Args& args,
                         std::function<Result<>(git::CommitRequest)> commit) {
  const core::Thread& thread = site.record.thread;
  const Path& top = site.checkout.top;
  const auto sandbox = hookSandboxFor(context.engine, thread);
  const engine::IntentWork work = [&](const core::Intent&, const Path& file) -> Result<engine::Command> {
    const git::HookGuard hooks(skipsHooks(context, site.record.control), sandbox);
    T3_TRY(commit(
        {.top = top, .message = args.message.value_or(thread.title), .force = args.force, .record = file}));
    return engine::Command{};
  };
  const core::Intent intent{.kind = core::IntentKind::Commit,
                            .checkout = top.string(),
                            .repository = site.checkout.commonDir.string()};
  T3_CO_TRY(co_await engine::carryOutIntent(context.engine, thread.id, intent, work));
  context.engine.feed().publishCheckout(top);
  co_return Result<>();
}

Async<Result<std::vector<CommitSite>>> companionSitesOf(Context& context, const core::Thread& thread) {
  std::vector<CommitSite> sites;
  T3_CO_LET(holders, engine::companionRecords(context.engine.lookup(), thread));
  for (const store::ThreadRecord& holder : holders) {
    T3_CO_LET(site, co_await commitSiteOf(context, holder.thread.id));
    site.record.thread.title = thread.title;
    sites.push_back(std::move(site));
  }
  co_return sites;
}

std::vector<CompanionCommit> blankCommits(const core::Thread& thread, const std::vector<CommitSite>& sites) {
  std::vector<CompanionCommit> commits;
  commits.reserve(sites.size());
  for (const CommitSite& site : sites) {
    commits.push_back({.place = companionsOf(thread)[commits.size()].place, .branch = site.checkout.branch});
  }
  return commits;
}

/// Leaves out those whose branch is where it began.
Async<Result<>> pushCompanions(Context& context, const std::vector<CommitSite>& sites,
                               std::vector<CompanionCommit>& commits, bool force) {
  for (std::size_t at = 0; at < sites.size(); ++at) {
    const auto& [thread, control] = sites[at].record;
    T3_CO_LET(state, co_await context.engine.loop().runGit(GitPool::Files, sites[at].checkout.top, [&] {
      return git::inspectWorktree(engine::ownWorktree(thread.id, control.worktree.value()));
    }));
    if (state.hasCommits) {
      auto pushed = co_await pushFrom(context, sites[at], force);
      if (!pushed) {
        co_return fail(pushed.error().code, "Its own branch is pushed, but not that of {}. {}",
                       commits[at].place, pushed.error().message);
      }
      commits[at].pushed = std::move(*pushed);
    }
  }
  co_return Result<>();
}

} // namespace

Reply<ThreadCommit> commitThread(Context& context, const ThreadCommit::Args& args) {
  T3_CO_LET(id, context.threadId());
  T3_CO_LET(site, co_await commitSiteOf(context, id));
  const core::Thread& thread = site.record.thread;
  T3_CO_LET(others, co_await companionSitesOf(context, thread));
  if (args.push) {
    T3_CO_TRY(co_await checkMayPush(context, thread, args.force));
  }
  T3_CO_LET(hold, context.engine.holdCheckout(id, site.checkout.top.string()));
  T3_CO_LET(holds, engine::holdCompanions(context.engine, thread));
  T3_CO_LET(record, context.engine.lookup().thread(id));
  T3_CO_LET(source, co_await context.engine.read(
                        [&](store::Reader& reader) { return engine::changeSourceOf(reader, record); }));
  ThreadCommit::Result answer{
      .threadId = id, .branch = site.checkout.branch, .warnings = source.neighbours.warnings};
  std::vector<engine::CurrentChange> parts;
  T3_CO_TRY(co_await commitIn(context, site, args, [&](git::CommitRequest request) {
    return commitReviewed(args.expectedChange, source, std::move(request), answer, parts);
  }));
  std::vector<CompanionCommit> commits = blankCommits(thread, others);
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const auto made =
        co_await commitIn(context, others[at], args, [&](git::CommitRequest request) -> Result<> {
          request.change = parts[at].change;
          T3_LET(commit, git::commitChange(request));
          commits[at].commit = commit;
          return {};
        });
    if (!made) {
      co_return fail(made.error().code, "{} is not committed, and what came before it is. {}",
                     commits[at].place, made.error().message);
    }
  }
  hold.reset();
  holds.clear();

  if (args.push) {
    auto pushed = co_await pushFrom(context, site, args.force);
    if (!pushed) {
      co_return fail(pushed.error().code, "{}{}", answer.commit ? "The commit is made. " : "",
                     pushed.error().message);
    }
    answer.pushed = std::move(*pushed);
    T3_CO_TRY(co_await pushCompanions(context, others, commits, args.force));
  }
  answer.companions = onlyIf(!commits.empty(), commits);
  co_return answer;
}

Reply<ThreadPush> pushThread(Context& context, const ThreadPush::Args& args) {
  T3_CO_LET(id, context.threadId());
  T3_CO_LET(site, co_await commitSiteOf(context, id));
  T3_CO_LET(others, co_await companionSitesOf(context, site.record.thread));
  T3_CO_TRY(co_await checkMayPush(context, site.record.thread, args.force));
  T3_CO_LET(pushed, co_await pushFrom(context, site, args.force));
  std::vector<CompanionCommit> commits = blankCommits(site.record.thread, others);
  T3_CO_TRY(co_await pushCompanions(context, others, commits, args.force));
  co_return ThreadPush::Result{id, pushed, onlyIf(!commits.empty(), commits)};
}

} // namespace t3::workflows
