// When a pull request may be merged, and `t3 pr merge`.

#include "site.hpp"

#include "t3/base/text.hpp"
#include "t3/git/pull_requests.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::workflows {
namespace {

/// How long a commit whose files set up CI may go without a check before it counts as having none.
constexpr Duration firstCheckWait = 15min;

Result<core::PullRequestLink> linkToMerge(const Context& context, const core::Control& control,
                                          const std::optional<std::string>& url) {
  std::vector<core::PullRequestLink> links = control.pullRequests;
  if (url) {
    T3_LET(written, remote::parsePullRequestUrl(*url));
    T3_LET(id, remote::locate(*context.engine.settings(), written));
    std::erase_if(links, [&](const core::PullRequestLink& link) { return link.id != id; });
  } else if (links.size() > 1) {
    std::erase_if(links, [](const core::PullRequestLink& link) { return !link.isOpen(); });
  }
  if (links.size() > 1) {
    return invalid("The thread has {} open pull requests. Give the URL of one; `t3 pr list` shows them.",
                   links.size());
  }
  if (links.empty()) {
    return invalid(
        "The thread has no such pull request. Open one with `t3 pr create`, or add one with `t3 pr link`.");
  }
  return links.front();
}

/// An agent can link anything, and must not merge with the user's token what is not its thread's work.
Async<Result<>> checkIsOwnWork(engine::Engine& engine, const core::Control& control, core::PullRequestId id,
                               core::PullRequestReading reading) {
  if (const auto& plan = control.worktree) {
    T3_CO_LET(draft,
              co_await planPullRequest(engine, plan->repository, reading.facts.baseBranch, plan->branch));
    T3_CO_LET(tip, co_await engine.loop().runGit(engine::GitPool::Lookups, plan->repository, [&] {
      return git::localTip(plan->repository, plan->branch);
    }));
    if (draft.base == remote::RepositoryId{id.host, id.repository} &&
        reading.facts.headBranch == plan->branch && tip == reading.headCommit) {
      co_return Result<>();
    }
  }
  co_return fail(ErrorCode::CapabilityDenied,
                 "{} is not what the thread's own branch has now. Leave it to the user.", id.url());
}

} // namespace

MergeGate mergeGateOf(const core::PullRequestReading& reading, Time seenAt, bool expectsCi, Time now) {
  const core::PullRequestActivity& activity = reading.activity.value();
  const bool hasRequired = std::ranges::any_of(activity.checks, &core::HostCheck::required);
  std::vector<std::string> running;
  std::vector<std::string> failed;
  for (const core::HostCheck& check : activity.checks) {
    const std::string name = ellipsize(oneLine(check.name), 80);
    if (check.result == core::CheckResult::Failed && (check.required || !hasRequired)) {
      failed.push_back(name);
    } else if (check.result < core::CheckResult::Passed) {
      running.push_back(name);
    }
  }
  if (reading.facts.isDraft) {
    return {MergeGate::Shut, "is a draft"};
  }
  if (!running.empty()) {
    return {MergeGate::Waits, "has checks that have not ended: " + listOfNames(running)};
  }
  if (!failed.empty()) {
    return {MergeGate::Shut, "has checks that failed: " + listOfNames(failed)};
  }
  if (activity.checks.empty() && expectsCi && now < seenAt + firstCheckWait) {
    return {MergeGate::Waits, "has no check yet"};
  }
  if (activity.awaitsReview) {
    return {MergeGate::Waits, "waits for a review, or for another rule of its base branch"};
  }
  return {};
}

Async<Result<core::PullRequestFacts>> mergeAndRecord(engine::Engine& engine, core::ThreadId id,
                                                     remote::MergeOrder order) {
  const auto outcome = co_await askHost(engine, order.id.url(), [&](const config::Settings& settings) {
    return remote::codeHosts().merge(settings, order);
  });
  // Also after a failure, since the answer may have been lost, or someone else have been quicker.
  const auto reading = co_await readPullRequest(engine, order.id, ReadDepth::Facts);
  if (reading && reading->facts.state == core::PullRequestState::Merged) {
    core::PullRequestsRead news{{{order.id, reading, true}}};
    T3_CO_TRY(co_await engine.give(std::move(id), std::move(news)));
    co_return reading->facts;
  }
  T3_CO_TRY(outcome);
  co_return core::PullRequestFacts{*outcome == remote::MergeOutcome::Merged ? core::PullRequestState::Merged
                                                                            : core::PullRequestState::Open};
}

Reply<PullRequestMerge> mergePullRequest(Context& context, const PullRequestMerge::Args& args) {
  engine::Engine& engine = context.engine;
  T3_CO_LET(record, context.thread());
  T3_CO_TRY(checkMayPublish(context, record.thread, args.force));
  T3_CO_LET(link, linkToMerge(context, record.control, args.url));
  const std::string url = link.id.url();
  const Time now = currentTime();
  T3_CO_LET(reading, co_await readPullRequest(engine, link.id, ReadDepth::Activity));
  PullRequestMerge::Result result{record.thread.id, {link.id, url}, true, reading.facts.mergeCommit};
  if (reading.facts.state == core::PullRequestState::Merged) {
    co_return result;
  }
  if (!reading.activity) {
    co_return invalid("{} is closed. Reopen it first.", url);
  }
  const core::HeadMemory seen = link.watch.value_or(core::Watch{}).head;
  if (!reading.headCommit.starts_with(args.headCommit.value_or(seen.commit))) {
    co_return invalid(
        "{0} has moved on to {1:.10}, so it was not merged. Look at it, then add --head {1:.10}.", url,
        reading.headCommit);
  }
  if (context.caller.ceiling) {
    T3_CO_TRY(co_await checkIsOwnWork(engine, record.control, link.id, reading));
  }
  if (reading.conflicting) {
    co_return invalid("{} conflicts with its base branch. `t3 land --pr` sends that back to its agent.", url);
  }
  T3_CO_LET(project, projectByPrefix(engine, record.thread.projectId.value));
  const auto expectsCi = co_await engine.loop().runGit(engine::GitPool::Lookups, project.workspaceRoot, [&] {
    return git::configuresCi(project.workspaceRoot, reading.headCommit);
  });

  if (const MergeGate gate = mergeGateOf(reading, seen.commit == reading.headCommit ? seen.seenAt : now,
                                         expectsCi.value_or(false), now);
      gate.state != MergeGate::Open && !args.force) {
    co_return fail(ErrorCode::NeedsForce, "{} {}. {}, or add --force.", url, gate.reason,
                   gate.state == MergeGate::Waits ? "Let `t3 land --pr` wait for that" : "See to that");
  }
  const remote::MergeOrder order{link.id, reading.headCommit, args.strategy};
  T3_CO_LET(facts, co_await mergeAndRecord(engine, record.thread.id, order));
  result.merged = facts.state == core::PullRequestState::Merged;
  result.mergeCommit = facts.mergeCommit;
  co_return result;
}

} // namespace t3::workflows
