#include "steps.hpp"

#include "t3/core/landing_queue.hpp"

namespace t3::workflows {
namespace {

Async<Result<>> pinWork(engine::Engine& engine, store::ThreadRecord record) {
  const core::Landing& landing = record.control.landing.value();
  T3_CO_LET(change, co_await pinChange(engine, record, landing.options));
  co_return co_await engine.give(record.thread.id, core::ChangePinned{landing.ticket, std::move(change)});
}

Async<Result<>> takeStep(Services& services, const store::ThreadRecord& record) {
  engine::Engine& engine = services.engine;
  switch (record.control.landing->stage) {
  case core::LandingStage::Pinning:
    co_return co_await pinWork(engine, record);
  case core::LandingStage::Review:
    co_return co_await reviewPinned(engine, record);
  case core::LandingStage::Returning:
    T3_CO_TRY(co_await endReviewer(engine, record));
    co_return co_await returnChange(engine, record);
  case core::LandingStage::Publishing:
    co_return co_await publishChange(services, record);
  case core::LandingStage::PullRequest:
    co_return co_await concludePullRequest(services, record);
  case core::LandingStage::Cleaning:
    T3_CO_TRY(co_await endReviewer(engine, record));
    co_return co_await cleanUpLanded(engine, record);
  default:
    co_return invalid("This t3 cannot take that step of a landing.");
  }
}

} // namespace

Async<Result<>> advanceLanding(Services& services, core::ThreadId id) {
  engine::Engine& engine = services.engine;
  T3_CO_LET(stored, engine.lookup().loadThread(id));
  if (!stored || !core::landingIsDue(stored->state.thread, stored->state.control)) {
    co_return Result<>();
  }
  const store::ThreadRecord record{std::move(stored->state.thread), std::move(stored->state.control)};
  const auto taken = co_await takeStep(services, record);
  if (taken || taken.error().code == ErrorCode::Unavailable) {
    co_return taken;
  }
  const bool isForAgent = (taken.error().detail & leftMarkers) != 0;
  const core::LandingFailed failed{
      record.control.landing->ticket,
      {isForAgent ? core::SetbackKind::Conflict : core::SetbackKind::Obstacle, taken.error().message}};
  const auto told = co_await engine.give(id, failed);
  // A refusal means that the landing has moved on, which is also why the step failed.
  co_return told || told.error().code != ErrorCode::InvalidRequest ? told : Result<>();
}

} // namespace t3::workflows
