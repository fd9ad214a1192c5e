// A landing that waits for its pull request: merging that, or finding out that it cannot be.

#include "../forge/site.hpp"
#include "steps.hpp"

#include "t3/base/text.hpp"
#include "t3/git/pull_requests.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

using NextLook = std::optional<Time>;

/// One quick check may have passed before the others are even listed.
constexpr Duration checksAppearTime = 1min;
/// How long a fault that may pass is tried again.
constexpr Duration longestFault = 15min;

/// What git says of the pull request's head. Blocks.
Result<std::optional<core::Setback>> setbackOf(const core::Control& control,
                                               const core::PullRequestReading& reading) {
  const git::HookGuard hooks(true);
  const Path repository = control.worktree.value().repository;
  const core::PinnedChange& change = control.landing->change.value();
  const std::string& commit = control.landing->commit.value();
  T3_LET(tip, git::fetchTarget(repository, change.target));
  T3_LET(isCurrent, git::isAncestor(repository, tip, commit));
  T3_LET(fit, isCurrent ? git::Fit{} : git::fitOn(repository, tip, {change.base, change.files}));
  return onlyIf(!isCurrent && (!fit.conflicts.empty() || reading.conflicting || reading.needsRebase),
                conflictWith(change.target, tip, fit.conflicts));
}

/// The thread, if its landing still waits for the same commit.
Result<std::optional<store::ThreadRecord>> stillWaiting(engine::Engine& engine, const core::ThreadId& id,
                                                        std::int64_t ticket) {
  T3_LET(record, currentThread(engine, id));
  return onlyIf(awaitedPullRequest(record.control) && record.control.landing->ticket == ticket, record);
}

Async<Result<>> checkHead(engine::Engine& engine, const core::Control& control,
                          const core::PullRequestReading& reading) {
  const core::Landing& landing = *control.landing;
  const std::string url = landing.pullRequest->url();
  T3_CO_TRY(checkTarget(FoundPullRequest{*landing.pullRequest, reading}, landing.change->target));
  if (reading.headCommit == landing.commit) {
    co_return Result<>();
  }
  const Path repository = control.worktree.value().repository;
  const auto pushed = co_await engine.loop().runGit(engine::GitPool::Network, repository, [&] {
    return git::pushedTip(repository, reading.facts.headBranch);
  });
  if (!pushed || *pushed == landing.commit) {
    co_return fail(ErrorCode::Unavailable,
                   "{} does not show the commit that was pushed to it. Look at it there.", url);
  }
  co_return invalid(
      "Someone else has pushed to {}, so t3d does not merge it. Look at it, then use `t3 pr merge`.", url);
}

Async<Result<NextLook>> tend(engine::Engine& engine, core::ThreadId id, core::Landing landing) {
  const core::PullRequestId& pull = *landing.pullRequest;
  // However long a read takes, it may lack a check that appeared after it began.
  const Time askedAt = currentTime();
  T3_CO_LET(reading, co_await readPullRequest(engine, pull, ReadDepth::Activity));
  // First, so that a comment or a failure goes to the agent, and the landing waits for that.
  core::PullRequestsRead news{{{pull, reading}}};
  T3_CO_TRY(co_await engine.give(id, std::move(news)));
  T3_CO_LET(record, stillWaiting(engine, id, landing.ticket));
  if (!record || !reading.activity || core::awaitsAllowance(record->thread, currentTime())) {
    co_return std::nullopt;
  }
  const core::Control& control = record->control;
  T3_CO_TRY(co_await checkHead(engine, control, reading));
  const Path repository = control.worktree.value().repository;
  T3_CO_LET(expectsCi, co_await engine.loop().runGit(engine::GitPool::Lookups, repository, [&] {
    return git::configuresCi(repository, *landing.commit);
  }));
  const Time seenAt = findBy(control.pullRequests, pull, &core::PullRequestLink::id)->watch->head.seenAt;
  const MergeGate gate = mergeGateOf(reading, seenAt, expectsCi, askedAt);
  if (gate.state == MergeGate::Shut) {
    co_return invalid("{} {}. See to that, then land it again with --pr.", pull.url(), gate.reason);
  }
  const bool isEarly = askedAt < seenAt + checksAppearTime;
  const bool isReady = gate.state == MergeGate::Open && !isEarly;
  if (isReady || reading.conflicting || reading.needsRebase) {
    T3_CO_LET(setback, co_await engine.loop().runGit(engine::GitPool::Network, repository,
                                                     [&] { return setbackOf(control, reading); }));
    if (setback) {
      core::LandingFailed failed{landing.ticket, std::move(*setback)};
      T3_CO_TRY(co_await engine.give(id, std::move(failed)));
      co_return std::nullopt;
    }
  }
  T3_CO_LET(latest, stillWaiting(engine, id, landing.ticket));
  if (isReady && latest) {
    const remote::MergeOrder order{pull, *landing.commit, landing.options.strategy, landing.options.message};
    T3_CO_TRY(co_await mergeAndRecord(engine, id, order));
  }
  co_return onlyIf(isEarly, seenAt + checksAppearTime);
}

} // namespace

std::optional<core::PullRequestId> awaitedPullRequest(const core::Control& control) {
  if (!control.landing || control.landing->stage != core::LandingStage::PullRequest) {
    return std::nullopt;
  }
  const core::PullRequestLink* link =
      findBy(control.pullRequests, control.landing->pullRequest, &core::PullRequestLink::id);
  return link != nullptr && link->watch ? control.landing->pullRequest : std::nullopt;
}

Async<Result<NextLook>> tendLanding(engine::Engine& engine, core::ThreadId id,
                                    std::optional<Clock::time_point>& failingSince) {
  const auto earlier = std::exchange(failingSince, std::nullopt);
  const auto record = currentThread(engine, id);
  if (!record || !awaitedPullRequest(record->control)) {
    co_return std::nullopt;
  }
  const auto next = co_await tend(engine, id, *record->control.landing);
  if (next || !engine.isOnline()) {
    co_return next;
  }
  const Error& error = next.error();
  // The time that the machine sleeps does not count.
  const auto now = Clock::now();
  if (error.code == ErrorCode::RateLimited) {
    co_return std::nullopt;
  }
  if (error.code != ErrorCode::InvalidRequest && now < earlier.value_or(now) + longestFault) {
    failingSince = earlier.value_or(now);
    co_return currentTime() + std::max<Duration>(std::chrono::ceil<Duration>(now - *failingSince), 2s);
  }
  core::LandingFailed failed{record->control.landing->ticket, {.reason = error.message}};
  const auto told = co_await engine.give(std::move(id), std::move(failed));
  // A refusal means that the landing has moved on.
  T3_CO_TRY(told || told.error().code == ErrorCode::InvalidRequest ? Result<>() : told);
  co_return std::nullopt;
}

} // namespace t3::workflows
