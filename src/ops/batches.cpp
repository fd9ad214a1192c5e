#include "t3/workflows/batches.hpp"

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/store/batches.hpp"

namespace t3::ops {
namespace {

BatchItemView batchItemView(const Batch& batch, const BatchItem& item) {
  const ItemProgress& progress = item.progress;
  const bool isCalledOff = !item.startedAt && batch.mode == BatchMode::Stopped;
  const std::string reason = isCalledOff ? "The batch was stopped before it started."
                             : !item.startedAt && item.unmet > 0
                                 ? fmt::format("It comes after {}.", listOfNames(item.after))
                                 : progress.reason;
  BatchItemView view{.key = item.key,
                     .title = item.title,
                     .threadId = item.threadId,
                     .state = isCalledOff ? WorkState::Closed : progress.state,
                     .reason = onlyIf(!reason.empty(), reason),
                     .costUsd = item.costUsd(),
                     .usage = progress.usage,
                     .after = item.after,
                     .attempts = item.attempts,
                     .isDone = item.wasDone,
                     .checkVerdict = progress.checkVerdict,
                     .changed = progress.changed,
                     .commit = progress.commit,
                     .startedAt = item.startedAt};
  if (progress.model) {
    view.providerInstanceId = progress.model->instanceId;
    view.model = progress.model->model;
  }
  if (item.startedAt && progress.finishedAt) {
    view.durationMs = std::max(*progress.finishedAt - *item.startedAt, 0ms).count();
  }
  if (item.site) {
    view.environmentId = item.site->environmentId;
    view.environmentLabel = item.site->label;
  }
  return view;
}

Reply<BatchList> listBatches(Call& call, const BatchList::Args& args) {
  T3_CO_LET(projectId, call.projectToRead());
  T3_CO_LET(page, co_await call.engine.read([&](Reader& reader) {
    return store::batches(reader, projectId, args.cursor, args.limit);
  }));
  co_return BatchList::Result{mapped(page.rows, batchView), page.nextCursor};
}

Reply<BatchShow> showBatch(Call& call, const BatchShow::Args& args) {
  T3_CO_LET(named, findBatch(call, args.batchId));
  T3_CO_TRY(co_await catchUpBatch(call.services, named.id));
  co_return co_await call.engine.read([&](Reader& reader) -> Result<BatchShow::Result> {
    T3_LET(batch, store::batchNamed(reader, named.id.value));
    T3_LET(items, store::batchItems(reader, batch.id, args.cursor.value_or(0), args.limit));
    const Int last = items.empty() ? batch.tally.total : items.back().number;
    return BatchShow::Result{batchView(batch),
                             mapped(items, [&](const BatchItem& item) { return batchItemView(batch, item); }),
                             onlyIf(last < batch.tally.total, last)};
  });
}

Reply<BatchWait> waitForBatch(Call& call, const BatchWait::Args& args) {
  T3_CO_LET(named, findBatch(call, args.batchId));
  const auto waiting = call.beginWait();
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), std::nullopt,
                               engine::CommitWaiter::Text::Ignored, Duration(args.timeoutMs));
  for (bool inTime = true;; inTime = co_await commits.next()) {
    auto batch = store::batchNamed(call.engine.lookup(), named.id.value);
    // A thread may just have been given an answer.
    if (batch && batch->endedAt) {
      batch = co_await catchUpBatch(call.services, named.id);
    }
    T3_CO_TRY(batch);
    if (!inTime || (args.changedSince ? batch->updatedAt > *args.changedSince : batch->endedAt.has_value())) {
      co_return batchView(*batch);
    }
  }
}

} // namespace

Handlers batchHandlers() {
  return {
      serve<BatchStart, startBatch>(),     serve<BatchAdd, addToBatch>(),    serve<BatchList, listBatches>(),
      serve<BatchShow, showBatch>(),       serve<BatchWait, waitForBatch>(), serve<BatchPause, pauseBatch>(),
      serve<BatchResume, resumeBatch>(),   serve<BatchRetry, retryBatch>(),  serve<BatchStop, stopBatch>(),
      serve<BatchPick, pickAlternative>(), serve<LinkItem, hostItem>()};
}

} // namespace t3::ops
