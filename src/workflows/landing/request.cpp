// Asking for landings. A thread that is named refuses the whole request if it cannot land. Under `all` it is
// held instead, so that it does not keep the others back.

#include "steps.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/engine/setup.hpp"
#include "t3/store/landings.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

/// Those that only something outside them has held are tried again.
bool isReadyToLand(const store::ThreadRecord& record) {
  const auto& [thread, control] = record;
  const auto& landing = control.landing;
  const bool wasBlocked = landing && landing->stage == core::LandingStage::Held &&
                          !thread.pendingRuntimeRequest && thread.state == core::WorkState::NeedsYou &&
                          !(landing->change && landing->change->isUndo) &&
                          landing->setback.value_or(core::Setback{}).kind == core::SetbackKind::Obstacle;
  return (thread.state == core::WorkState::Ready || wasBlocked) && !control.worktree->retired &&
         !control.worktree->opensBranch && !isDelegated(thread) && !thread.delegatedFrom &&
         !thread.fromStranger && !(thread.batch && thread.batch->isAlternative);
}

bool isUnderWay(const core::Control& control) {
  return control.landing && !hasEnded(control.landing->stage) && control.landing->change;
}

/// Asking again for what is under way, as after a kill, only waits for it.
bool asksForSame(const ThreadLand::Args& args, const core::Landing& landing) {
  const core::LandingOptions& options = landing.options;
  const core::PinnedChange& change = *landing.change;
  return !change.isUndo && !args.expectedChange && args.into.value_or(change.target) == change.target &&
         (!args.push || options.push) && (!args.pullRequest || options.byPullRequest) &&
         (!args.keep || options.keep) && (!args.reviewer || options.reviewer) &&
         (!args.message || args.message == options.message) &&
         (args.strategy == core::LandStrategy::Squash || args.strategy == options.strategy) &&
         (!args.verify || (change.check && args.verify == change.check->command));
}

/// One that a person asked for.
const core::Landing* heldLanding(const core::Control& control) {
  const auto& landing = control.landing;
  return landing && landing->stage == core::LandingStage::Held && !landing->options.byAgent &&
                 !(landing->change && landing->change->isUndo)
             ? &*landing
             : nullptr;
}

/// Another try must not go elsewhere, or with less proof, only because its flags were not typed again.
void carryOver(const core::LandingOptions& held, core::LandingOptions& options) {
  options.into = options.into ? options.into : held.into;
  options.check = options.check || options.byPullRequest ? options.check : held.check;
  options.reviewer = options.reviewer ? options.reviewer : held.reviewer;
  options.message = options.message ? options.message : held.message;
  options.strategy = options.strategy != core::LandStrategy::Squash ? options.strategy : held.strategy;
  options.keep = options.keep || held.keep;
}

Async<Result<std::vector<core::ThreadId>>> chooseThreads(Context& context, const ThreadLand::Args& args) {
  if (args.all == !args.threadIds.empty()) {
    co_return invalid("Name the threads to land, or give --all for those that are ready.");
  }
  if (args.all && args.force) {
    co_return invalid("--force is for threads that you name. Name them, or leave it out.");
  }
  if (!args.all && args.projectId) {
    co_return invalid("A project is for --all. Leave it out when you name threads.");
  }
  if ((args.all || args.threadIds.size() > 1) && (args.message || args.expectedChange)) {
    co_return invalid("A message or an expected change is for one thread. Name only one.");
  }
  std::vector<core::ThreadId> ids;
  for (const std::string& name : args.threadIds) {
    T3_CO_LET(id, context.threadNamed(name));
    if (std::ranges::count(ids, id) == 0) {
      ids.push_back(std::move(id));
    }
  }
  if (args.all) {
    T3_CO_LET(project, context.project());
    T3_CO_TRY(checkReach(context.caller, project.id));
    T3_CO_LET(open, co_await context.engine.read([&](store::Reader& reader) {
      return store::openWorktreeThreads(reader, project.id);
    }));
    std::int64_t skipped = 0;
    for (const store::ThreadRecord& record : open) {
      const auto& [thread, control] = record;
      const bool joins = isUnderWay(control) && !control.landing->options.byPullRequest &&
                         asksForSame(args, *control.landing);
      if (!checkMayChange(context.engine, context.caller, thread)) {
        continue;
      }
      if (joins || isReadyToLand(record)) {
        ids.push_back(thread.id);
      } else if (thread.state == core::WorkState::Ready && control.worktree->opensBranch) {
        context.warnings.push_back(
            fmt::format("Left out, since all of the branch {} would land: thread {}. Name it to land that.",
                        control.worktree->branch, thread.id.value));
      } else if (thread.changed && !isDelegated(thread) &&
                 (thread.state == core::WorkState::Failed || thread.state == core::WorkState::NeedsYou)) {
        ++skipped;
      }
    }
    if (skipped > 0) {
      context.warnings.push_back(fmt::format(
          "Left out, as failed or in need of you: {}. `t3 ls --state failed,needs_you` lists them.",
          counted(skipped, "thread")));
    }
  }
  if (std::ssize(ids) > maxLandedAtOnce) {
    co_return invalid("{} threads are ready, and at most {} land at once. Name some.", ids.size(),
                      maxLandedAtOnce);
  }
  co_return ids;
}

Result<std::optional<store::ThreadRecord>> callingThread(const Context& context) {
  return context.caller.threadId ? Result<std::optional<store::ThreadRecord>>(context.ownThread())
                                 : std::nullopt;
}

Result<std::optional<core::Check>> givenCheck(const Context& context, const core::Thread& thread,
                                              const std::optional<std::string>& command) {
  T3_LET(project, projectByPrefix(context.engine, thread.projectId.value));
  return command.transform([&](const std::string& text) {
    return core::Check{.command = text,
                       .approved = needsNoApproval(context.engine, project, context.caller, text)};
  });
}

Result<core::LandingOptions> optionsFor(const Context& context, const ThreadLand::Args& args,
                                        const core::Thread& thread) {
  if (args.pullRequest && args.verify) {
    return invalid("A pull request is checked by its host's CI. Leave out --verify or --pr.");
  }
  T3_LET(check, givenCheck(context, thread, args.verify));
  core::LandingOptions options{args.into, args.strategy, args.push, args.pullRequest,
                               args.keep, args.force,    check,     args.message};
  if (args.reviewer) {
    const auto providers = context.engine.providers();
    T3_LET(provider, providers->find(providers->idOf(*args.reviewer)));
    options.reviewer = core::ModelRequest{provider.instance.id};
  }
  return options;
}

Result<> checkLandable(const store::ThreadRecord& record, bool force) {
  const auto& [thread, control] = record;
  if (!control.worktree) {
    return invalid(
        "The thread works in a shared checkout, not in a worktree of its own. Commit its change with "
        "`t3 thread commit {}`.",
        thread.id.value);
  }
  if (thread.state == core::WorkState::Landing) {
    return invalid("The thread is being landed already. `t3 land list` shows how far that is.");
  }
  if (thread.activeRunId || thread.waitsFor) {
    return invalid("The thread is still working. Wait for it with `t3 thread wait`, or stop it.");
  }
  if (thread.checkVerdict == core::Verdict::Failed && !force) {
    return fail(ErrorCode::NeedsForce,
                "The thread's check failed. Have the agent fix that, or name it with --force.");
  }
  return {};
}

/// Nothing if it is being landed already.
Async<Result<std::optional<core::RequestLanding>>> planLanding(Context& context, const ThreadLand::Args& args,
                                                               core::ThreadId id,
                                                               const std::vector<core::ThreadId>& together) {
  T3_CO_TRY(co_await engine::awaitCheckpoints(context.engine, id));
  T3_CO_LET(record, context.engine.lookup().thread(id));
  T3_CO_TRY(checkMayChange(context.engine, context.caller, record.thread));
  T3_CO_TRY(engine::checkIsNoCompanion(record.thread));
  if (isUnderWay(record.control) && id != context.caller.threadId &&
      asksForSame(args, *record.control.landing)) {
    co_return std::nullopt;
  }
  T3_CO_LET(own, callingThread(context));
  T3_CO_LET(options, optionsFor(context, args, record.thread));
  const core::Landing* held = heldLanding(record.control);
  if (held != nullptr) {
    carryOver(held->options, options);
  }
  if (const auto count = std::ssize(record.control.comments); count > 0) {
    context.warnings.push_back(
        fmt::format("Thread {} has {} that you have not sent.", id.value, counted(count, "line comment")));
  }
  limitToCaller(options, context.caller, own);
  core::RequestLanding request{options};
  request.options.needsApproval = options.byAgent && (options.needsApproval || held != nullptr);
  if (id == context.caller.threadId && record.control.worktree && !args.expectedChange) {
    request.options.standing = true;
    co_return request;
  }
  const auto landable = checkLandable(record, args.force);
  Result<core::PinnedChange> change = std::unexpected(landable ? Error{} : landable.error());
  if (landable) {
    change = co_await pinChange(context.engine, record, options, args.expectedChange, together);
  }
  if (!change && args.all && (change.error().detail & badOptions) == 0) {
    request.options.needsApproval = options.byAgent;
    request.obstacle = change.error().message;
    co_return request;
  }
  T3_CO_TRY(change);
  request.options.needsApproval =
      options.byAgent &&
      (held != nullptr ||
       !mayLandUnasked(context.caller, own, options, onlyIf(change->companions.empty(), change->target)));
  request.change = std::move(*change);
  co_return request;
}

using Requests = std::map<core::ThreadId, core::RequestLanding>;

/// Numbers them in the order asked, but each after the one that it builds on.
void number(Requests& requests, const std::vector<core::ThreadId>& ids) {
  std::set<core::ThreadId> seen;
  std::int64_t position = 0;
  for (const core::ThreadId& id : ids) {
    std::vector<core::RequestLanding*> chain;
    for (std::optional next = id; next && requests.contains(*next) && seen.insert(*next).second;) {
      const auto& change = chain.emplace_back(&requests.at(*next))->change;
      next = change ? change->below : std::nullopt;
    }
    for (; !chain.empty(); chain.pop_back()) {
      chain.back()->position = position++;
    }
  }
}

/// One repository's part of taking a landing back. Its project's check comes before the one that it landed
/// with.
Async<Result<core::PinnedChange>> reversalOf(engine::Engine& engine, core::ProjectId projectId,
                                             const std::string& title, const core::LandedChange& landed) {
  T3_CO_LET(project, projectByPrefix(engine, projectId.value));
  const config::ThreadDefaults defaults = engine.settings()->defaultsFor(project.id);
  T3_CO_LET(usual, co_await engine.loop().runGit(engine::GitPool::Lookups, project.workspaceRoot, [&] {
    return engine::projectCheck(defaults, project.workspaceRoot, landed.target);
  }));
  const core::CommitSpan& span = landed.commits;
  co_return core::PinnedChange{
      .id = span.before,
      .target = landed.target,
      .base = span.commit,
      .files = span.before,
      .head = span.commit,
      .size = {landed.size.files, landed.size.deletions, landed.size.additions},
      .check = usual ? usual : landed.check,
      .message = fmt::format("Revert \"{}\"\n\nThis reverts commit {}.", title, span.commit),
      .isUndo = true};
}

} // namespace

bool mayLandUnasked(const auth::Caller& caller, const std::optional<store::ThreadRecord>& own,
                    const core::LandingOptions& options, const std::optional<std::string>& target) {
  if (!caller.ceiling) {
    return true;
  }
  // These two choose what proves the change, which no grant leaves to an agent.
  if (!own || options.force || options.check) {
    return false;
  }
  const bool pushes = options.push || options.byPullRequest;
  const auto& plan = own->control.worktree;
  const bool isOwnBranch = plan && !plan->branchWasNamed && target == plan->madeBranch.value_or(plan->branch);
  return own->thread.grant >= (pushes ? core::LandingGrant::Push : core::LandingGrant::Land) ||
         (isOwnBranch && !pushes);
}

void limitToCaller(core::LandingOptions& options, const auth::Caller& caller,
                   const std::optional<store::ThreadRecord>& own) {
  options.byAgent = caller.ceiling.has_value();
  options.needsApproval = !mayLandUnasked(caller, own, options, std::nullopt);
  options.agentsCheck = own && own->thread.grant ? own->control.check : std::nullopt;
}

Async<Result<std::vector<core::ThreadId>>> requestLandings(Context& context, const ThreadLand::Args& args) {
  T3_CO_LET(earlier, co_await context.engine.recall(context.key()));
  if (earlier) {
    std::vector<core::ThreadId> ids = earlier->receipt.otherIds;
    ids.insert(ids.begin(), {earlier->receipt.subjectId});
    co_return ids;
  }
  T3_CO_LET(ids, co_await chooseThreads(context, args));
  if (ids.empty()) {
    co_return ids;
  }
  // As many as git works on at once in one repository.
  constexpr std::size_t atOnce = 4;
  Requests requests;
  for (std::size_t first = 0; first < ids.size(); first += atOnce) {
    std::vector<Async<Result<std::optional<core::RequestLanding>>>> planning;
    for (std::size_t at = first; at < std::min(first + atOnce, ids.size()); ++at) {
      planning.push_back(planLanding(context, args, ids[at], ids));
    }
    auto planned = co_await gather(std::move(planning));
    for (std::size_t at = first; auto& request : planned) {
      const core::ThreadId& id = ids[at++];
      if (!request) {
        co_return fail(request.error().code, "{}{}",
                       ids.size() > 1 ? fmt::format("Thread {}: ", id.value) : "", request.error().message);
      }
      if (*request) {
        requests[id] = std::move(**request);
      }
    }
  }
  number(requests, ids);
  engine::Command command = context.command(ids.front());
  for (const core::ThreadId& id : ids) {
    auto& inputs = id == ids.front() ? command.inputs
                                     : command.others.emplace_back(id, std::vector<core::Input>()).second;
    // A tick changes nothing, and puts the thread in the receipt.
    inputs.push_back(requests.contains(id) ? core::Input(std::move(requests.at(id)))
                                           : core::Input(core::Tick{}));
  }
  T3_CO_TRY(co_await context.engine.dispatch(std::move(command)));
  co_return std::move(ids);
}

Async<Result<>> requestUndo(Context& context, const LandUndo::Args& args) {
  T3_CO_LET(earlier, co_await context.engine.recall(context.key()));
  if (earlier) {
    co_return Result<>();
  }
  T3_CO_LET(record, context.thread());
  const auto& landed = record.control.landed;
  if (!landed) {
    co_return invalid("The thread has no landing to undo. `t3 land cancel` stops one that is under way.");
  }
  T3_CO_LET(own, callingThread(context));
  T3_CO_LET(given, givenCheck(context, record.thread, args.verify));
  T3_CO_LET(change,
            co_await reversalOf(context.engine, record.thread.projectId, record.thread.title, *landed));
  change.check = given ? given : change.check;
  for (std::size_t at = 0; at < landed->companions.size(); ++at) {
    T3_CO_LET(part, co_await reversalOf(context.engine, companionsOf(record.thread)[at].projectId,
                                        record.thread.title, landed->companions[at]));
    change.companions.push_back(std::move(part));
  }
  const bool byPullRequest =
      std::ranges::any_of(record.control.pullRequests, [&](const core::PullRequestLink& link) {
        return link.facts && link.facts->mergeCommit == landed->commits.commit;
      });
  if (byPullRequest && given) {
    co_return invalid(
        "It landed through a pull request, so its host's CI checks the undo. Leave out --verify.");
  }
  core::LandingOptions options{.push = (landed->pushed || args.push) && !byPullRequest,
                               .byPullRequest = byPullRequest,
                               .check = given};
  options.needsApproval =
      !mayLandUnasked(context.caller, own, options, onlyIf(landed->companions.empty(), landed->target));
  options.byAgent = context.caller.ceiling.has_value();
  T3_CO_TRY(co_await context.dispatch(core::RequestLanding{options, change}));
  co_return Result<>();
}

} // namespace t3::workflows
