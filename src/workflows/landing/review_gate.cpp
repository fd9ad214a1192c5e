// What a landing has to do with reviewers.

#include "steps.hpp"

#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/workflows/review.hpp"

namespace t3::workflows {

Async<Result<>> reviewPinned(engine::Engine& engine, store::ThreadRecord record) {
  const core::Landing& landing = record.control.landing.value();
  const core::PinnedChange& change = landing.change.value();
  ReviewOrder order{.review = {.change = change.id, .ticket = landing.ticket},
                    .change = {record.control.worktree.value().repository, {{change.base, change.files}}},
                    .model = landing.options.reviewer.value()};
  T3_CO_LET(holders, engine::companionRecords(engine.lookup(), record.thread));
  for (std::size_t at = 0; at < change.companions.size(); ++at) {
    order.change.companions.push_back({.folder = holders.at(at).control.worktree->repository,
                                       .change = {{change.companions[at].base, change.companions[at].files}},
                                       .prefix = engine::prefixOf(record.thread, at)});
  }
  const auto started = co_await startReviewer(engine, record, order);
  if (started || started.error().code == ErrorCode::Unavailable) {
    co_return started ? Result<>() : std::unexpected(started.error());
  }
  co_return fail(started.error().code, "Its review could not begin. {}", started.error().message);
}

Async<Result<>> endReviewer(engine::Engine& engine, const store::ThreadRecord& record) {
  const auto& review = record.control.review;
  const core::ThreadState* live = review ? engine.liveThread(review->reviewerId) : nullptr;
  if (live == nullptr) {
    co_return Result<>();
  }
  if (!live->thread.archivedAt && !live->thread.deletedAt) {
    T3_CO_TRY(co_await engine.give(review->reviewerId, core::Organize{core::Arrangement::Archive}));
  }
  // If it is still there after that, the step says so when it is refused the checkout.
  const auto isGone = [](const core::ThreadState& state) { return !state.control.agent; };
  T3_CO_TRY(co_await engine::awaitThread(engine, review->reviewerId, isGone, std::chrono::seconds(30)));
  co_return Result<>();
}

} // namespace t3::workflows
