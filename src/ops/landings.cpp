#include "t3/store/landings.hpp"

#include "handlers.hpp"

#include "t3/engine/checkouts.hpp"
#include "t3/workflows/landing.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::ops {
namespace {

bool isStalled(const Thread& thread) {
  return thread.state == WorkState::NeedsYou || thread.state == WorkState::Failed ||
         (thread.state == WorkState::Limited && !thread.waitsFor && !resumeTime(thread));
}

LandingStatus landingStatus(LandingStage stage) {
  return hasLanded(stage) || stage == LandingStage::Undone ? LandingStatus::Landed
         : stage == LandingStage::Empty                    ? LandingStatus::Empty
         : hasEnded(stage)                                 ? LandingStatus::Held
                                                           : LandingStatus::Queued;
}

/// A later message ends the record of a landing, and what has landed stays known.
Landing landingOf(const Control& control) {
  if (control.landing) {
    return *control.landing;
  }
  if (const auto& landed = control.landed) {
    return {.stage = LandingStage::Landed,
            .options = {.push = landed->pushed},
            .change = PinnedChange{.target = landed->target, .check = landed->check},
            .commit = landed->commits.commit};
  }
  return {.stage = LandingStage::Cancelled, .reason = "The thread is not being landed."};
}

LandingView landingView(const ThreadRecord& record) {
  const Landing landing = landingOf(record.control);
  const PinnedChange change = landing.change.value_or(PinnedChange{});
  const LandingStatus status = landingStatus(landing.stage);
  const bool isBack =
      landing.setback && (landing.stage == LandingStage::Waiting || landing.stage == LandingStage::Returning);
  const std::string& reason = isBack ? landing.setback->reason : landing.reason;
  return {.threadId = record.thread.id,
          .status = status,
          .commit = status == LandingStatus::Landed ? landing.commit : std::nullopt,
          .reason = onlyIf(!reason.empty(), reason),
          .attempts = landing.attempts,
          .title = record.thread.title,
          .stage = landing.stage,
          .target = landing.change ? change.target : landing.options.into,
          .isUndo = change.isUndo,
          .pushed =
              status == LandingStatus::Landed && (landing.options.push || landing.options.byPullRequest),
          .pushes = landing.options.push,
          .check = change.check.transform([](const Check& check) { return check.command; }),
          .pullRequestUrl = landing.pullRequest.transform([](const PullRequestId& id) { return id.url(); }),
          .needsPerson = !hasEnded(landing.stage) && isStalled(record.thread)};
}

Async<Result<std::vector<LandingView>>> readLandings(Call& call, const std::vector<ThreadId>& ids) {
  return call.engine.read([&ids](Reader& reader) -> Result<std::vector<LandingView>> {
    std::vector<LandingView> views;
    for (const ThreadId& id : ids) {
      const auto record = reader.thread(id);
      if (!record && record.error().code != ErrorCode::ThreadNotFound) {
        return std::unexpected(record.error());
      }
      views.push_back(record ? landingView(*record)
                             : LandingView{.threadId = id,
                                           .status = LandingStatus::Held,
                                           .reason = "The thread was deleted.",
                                           .stage = LandingStage::Cancelled});
      if (record && views.back().stage == LandingStage::Review && record->control.review) {
        const auto reviewer = reader.thread(record->control.review->reviewerId);
        views.back().needsPerson |= reviewer && reviewer->thread.pendingRuntimeRequest;
      }
    }
    return views;
  });
}

Reply<ThreadLand> land(Call& call, const ThreadLand::Args& args) {
  T3_CO_LET(ids, co_await requestLandings(call, args));
  T3_CO_LET(views, co_await readLandings(call, ids));
  co_return Landings{std::move(views)};
}

Reply<LandList> listLandings(Call& call) {
  T3_CO_LET(projectId, call.projectToRead());
  T3_CO_LET(records, co_await call.engine.read([&](Reader& reader) {
    return store::threadsLanding(reader, projectId, maxLandedAtOnce);
  }));
  co_return Landings{mapped(records, landingView)};
}

Reply<LandWait> waitForLandings(Call& call, const LandWait::Args& args) {
  std::vector<ThreadId> ids;
  for (const std::string& name : args.threadIds) {
    const auto id = call.threadNamed(name);
    // One that was deleted during the wait is shown as such.
    T3_CO_TRY(id || (args.untilChange && id.error().code == ErrorCode::ThreadNotFound)
                  ? Result<>()
                  : std::unexpected(id.error()));
    const auto record = currentThread(call.engine, ids.emplace_back(id.value_or(ThreadId{name})));
    T3_CO_TRY(record ? checkReach(call.engine, call.caller, record->thread) : Result<>());
  }
  const auto goesOn = [](const LandingView& view) { return !hasEnded(view.stage) && !view.needsPerson; };
  const auto deadline = Clock::now() + Duration(args.timeoutMs);
  const auto waiting = call.beginWait();
  for (bool isOver = false;;) {
    T3_CO_LET(views, co_await readLandings(call, ids));
    const auto first = std::ranges::find_if(views, goesOn);
    if (first == views.end() || isOver) {
      const bool finished = first == views.end();
      co_return LandWait::Result{std::move(views), finished};
    }
    // Only one is watched, so that a commit does not cost a read of them all.
    T3_CO_LET(moved, co_await engine::awaitThread(
                         call.engine, first->threadId,
                         [&](const ThreadState& state) {
                           const LandingView now = landingView({state.thread, state.control});
                           return state.thread.deletedAt || !goesOn(now) ||
                                  (args.untilChange && now.stage != first->stage);
                         },
                         std::chrono::ceil<Duration>(deadline - Clock::now())));
    isOver = !moved || args.untilChange;
  }
}

Reply<LandCancel> cancelLanding(Call& call) {
  T3_CO_LET(before, call.thread());
  if (const auto& landing = before.control.landing;
      call.caller.ceiling && landing && !landing->options.byAgent) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "The user asked for that landing, so only they can cancel it.");
  }
  T3_CO_TRY(co_await call.dispatch(CancelLanding{}));
  T3_CO_LET(record, call.thread());
  co_return landingView(record);
}

Reply<LandUndo> undoLanding(Call& call, const LandUndo::Args& args) {
  T3_CO_TRY(co_await requestUndo(call, args));
  T3_CO_LET(record, call.thread());
  co_return landingView(record);
}

} // namespace

Handlers landingHandlers() {
  return {serve<ThreadLand, land>(), serve<LandList, listLandings>(), serve<LandWait, waitForLandings>(),
          serve<LandCancel, cancelLanding>(), serve<LandUndo, undoLanding>()};
}

} // namespace t3::ops
