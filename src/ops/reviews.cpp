#include "handlers.hpp"

#include "t3/engine/checkouts.hpp"
#include "t3/workflows/review.hpp"

namespace t3::ops {
namespace {

Reply<ThreadCommentList> listComments(Call& call) {
  T3_CO_LET(record, call.thread());
  co_return CommentList{record.thread.id, std::move(record.control.comments)};
}

Reply<ThreadComment> commentOnLine(Call& call, const ThreadComment::Args& args) {
  T3_CO_LET(id, co_await addComment(call, args));
  T3_CO_LET(all, co_await listComments(call));
  co_return ThreadComment::Result{std::move(all), std::move(id)};
}

Reply<ThreadCommentRemove> removeComments(Call& call, const ThreadCommentRemove::Args& args) {
  T3_CO_TRY(co_await call.dispatch(RemoveComments{args.commentIds}));
  co_return co_await listComments(call);
}

Result<ReviewView> latestReview(Call& call) {
  T3_LET(record, call.thread());
  const auto& review = record.control.review;
  if (!review) {
    return invalid("The thread has had no review. Start one with `t3 thread review`.");
  }
  const ReviewReport report = review->report.value_or(ReviewReport{});
  const bool blocks = std::ranges::count(report.findings, Severity::Blocking, &Finding::severity) > 0;
  const auto reviewer = call.engine.lookup().thread(review->reviewerId);
  return ReviewView{.threadId = record.thread.id,
                    .reviewerId = review->reviewerId,
                    .status = !review->hasEnded() ? ReviewStatus::Running
                              : review->problem   ? ReviewStatus::Failed
                              : blocks            ? ReviewStatus::Blocked
                                                  : ReviewStatus::Passed,
                    .change = review->change,
                    .summary = onlyIf(review->report.has_value(), report.summary),
                    .findings = report.findings,
                    .problem = review->problem,
                    .sendsBack = review->sendsBack,
                    .needsPerson = !review->hasEnded() && reviewer && reviewer->thread.pendingRuntimeRequest};
}

Reply<ThreadReview> reviewChange(Call& call, const ThreadReview::Args& args) {
  T3_CO_TRY(co_await requestReview(call, args));
  co_return latestReview(call);
}

Reply<ThreadReviewRead> readReview(Call& call, const ThreadReviewRead::Args& args) {
  T3_CO_LET(review, latestReview(call));
  if (review.status != ReviewStatus::Running || !args.timeoutMs) {
    co_return std::move(review);
  }
  // A reviewer is archived in the commit that ends its review.
  const auto isOver = [](const ThreadState& reviewer) {
    const Thread& thread = reviewer.thread;
    return thread.pendingRuntimeRequest || ((thread.archivedAt || thread.deletedAt) && !thread.activeRunId);
  };
  const auto waiting = call.beginWait();
  T3_CO_TRY(co_await engine::awaitThread(call.engine, review.reviewerId, isOver, Duration(*args.timeoutMs)));
  co_return latestReview(call);
}

} // namespace

Handlers reviewHandlers() {
  return {serve<ThreadComment, commentOnLine>(),
          serve<ThreadCommentList, listComments>(),
          serve<ThreadCommentRemove, removeComments>(),
          serve<ThreadCommentSend, sendComments>(),
          serve<ThreadReview, reviewChange>(),
          serve<ThreadReviewRead, readReview>(),
          serve<ThreadCheck, checkAgain>()};
}

} // namespace t3::ops
