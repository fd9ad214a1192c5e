// Pausing, resuming, retrying and stopping a batch, and picking an alternative.

#include "steps.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/variables.hpp"
#include "t3/workflows/landing.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

Result<core::Batch> batchToChange(const Context& context, const std::string& name) {
  T3_LET(batch, findBatch(context, name));
  T3_TRY(checkMayChangeBatch(context, batch));
  return std::move(batch);
}

/// Refuses a first budget in dollars if the batch's provider reports no cost.
Async<Result<core::BatchLimits>> readLimits(Context& context, core::Batch batch, BatchCaps caps) {
  if (!batch.budgetUsd && !batch.eachUsd && (caps.budgetUsd || caps.eachUsd)) {
    T3_CO_LET(items, store::batchItems(context.engine.lookup(), batch.id, 0,
                                       batch.hasAlternatives ? maxAlternatives : 1));
    for (core::BatchItem& item : items) {
      item.site.reset();
      T3_CO_LET(given, itemLaunchOf(context.engine, batch, item));
      T3_CO_LET(launch, co_await launchOf(context.engine, callerOf(batch), std::move(given)));
      launch.needsCost = true;
      launch.baseCheck = BaseCheck::Later;
      launch.variables = engine::loadVariables(context.engine.layout(), batch.id.value);
      T3_CO_TRY(co_await planLaunch(context.engine, std::move(launch)));
    }
  }
  co_return core::BatchLimits{caps.jobs, caps.budgetUsd, caps.eachUsd};
}

/// The worker does the winding up, so that it is finished also after a kill. This only waits for it.
Async<Result<core::Batch>> awaitWindUp(Context& context, core::BatchId id) {
  engine::CommitWaiter commits(context.engine.feed(), context.engine.loop(), std::nullopt,
                               engine::CommitWaiter::Text::Ignored, 40s);
  for (bool inTime = true;; inTime = co_await commits.next()) {
    T3_CO_LET(batch, store::batchNamed(context.engine.lookup(), id.value));
    if (!inTime && batch.isWindingUp) {
      context.warnings.emplace_back(
          "Its threads are still being stopped. `t3 batch wait` returns when they are.");
    }
    if (!inTime || (!batch.isWindingUp && (batch.picked || batch.tally.running.empty()))) {
      co_return std::move(batch);
    }
  }
}

/// A narrow table shows an item's thread, and not its key.
Result<std::vector<std::string>> keysOfItems(store::Reader& reader, const core::Batch& batch,
                                             std::vector<std::string> names) {
  const core::BatchState state = store::batchState(reader, batch);
  for (std::string& name : names) {
    T3_LET(byKey, state.item(name));
    T3_LET(byThread, byKey || name.size() < 4 ? std::nullopt : store::itemOfThread(reader, name));
    if (byThread && byThread->batch.id == batch.id) {
      name = byThread->item.key;
    }
  }
  return names;
}

} // namespace

Async<Result<>> putAwayAttempts(Services& services, core::Batch batch,
                                std::vector<core::BatchItem> attempts) {
  for (const core::BatchItem& item : attempts) {
    if (item.site && item.isOpen()) {
      std::ignore = co_await stopRemoteItem(services, batch, item);
    } else if (!item.site) {
      // It may have been deleted.
      std::ignore = co_await services.engine.dispatch(
          {item.threadId.value(), {core::Organize{core::Arrangement::Archive}}});
    }
  }
  co_return Result<>();
}

void warnOfOldCaps(Context& context, const core::Batch& before, const BatchCaps& caps) {
  const Int started = std::ssize(before.tally.running) + before.tally.midway;
  if (caps.eachUsd && caps.eachUsd != before.eachUsd && started > 0) {
    context.warnings.push_back(fmt::format("--each {:g} is for items that start from now on. It does not "
                                           "reach {} under way. To start one again with it, "
                                           "stop its thread, and use `t3 batch retry`.",
                                           *caps.eachUsd,
                                           counted(static_cast<std::size_t>(started), "item")));
  }
}

Reply<BatchPause> pauseBatch(Context& context, const BatchPause::Args& args) {
  T3_CO_LET(batch, batchToChange(context, args.batchId));
  T3_CO_LET(paused, co_await changeBatch(context.services, batch.id, core::PauseBatch{}));
  co_return batchView(paused);
}

Reply<BatchResume> resumeBatch(Context& context, const BatchResume::Args& args) {
  T3_CO_LET(batch, batchToChange(context, args.batchId));
  T3_CO_LET(limits, co_await readLimits(context, batch, args.caps));
  T3_CO_LET(before, co_await catchUpBatch(context.services, batch.id));
  T3_CO_LET(resumed, co_await changeBatch(context.services, batch.id, core::ResumeBatch{limits}));
  warnOfOldCaps(context, before, args.caps);
  co_return batchView(resumed);
}

Reply<BatchRetry> retryBatch(Context& context, const BatchRetry::Args& args) {
  engine::Engine& engine = context.engine;
  T3_CO_LET(batch, batchToChange(context, args.batchId));
  T3_CO_LET(limits, co_await readLimits(context, batch, args.caps));
  T3_CO_LET(locked, co_await lockBatch(context.services, batch.id));
  T3_CO_LET(earlier, co_await engine.recall(context.key()));
  if (earlier) {
    co_return BatchRetry::Result{batchView(locked.batch),
                                 asNumber<Int>(earlier->receipt.subjectId).value_or(0)};
  }
  T3_CO_LET(keys, keysOfItems(engine.lookup(), locked.batch, args.keys));
  T3_CO_LET(changes, decideBatch(engine, locked.batch, core::RetryItems{std::move(keys), limits}));
  warnOfOldCaps(context, locked.batch, args.caps);
  auto abandoned = std::move(changes.abandoned);
  const BatchRetry::Result result{batchView(changes.batch), std::ssize(changes.items)};
  T3_CO_TRY(co_await commitBatch(engine, std::move(changes), {}, context.key()));
  locked.hold.reset();
  T3_CO_TRY(co_await putAwayAttempts(context.services, batch, std::move(abandoned)));
  co_return result;
}

Reply<BatchStop> stopBatch(Context& context, const BatchStop::Args& args) {
  T3_CO_LET(batch, batchToChange(context, args.batchId));
  // The others are gone, and winding up again would remove one that a person has brought back.
  if (batch.picked) {
    co_return invalid(
        "One of the batch's alternatives was picked, so it is over. `t3 thread stop` stops that one.");
  }
  T3_CO_TRY(co_await changeBatch(context.services, batch.id, core::StopBatch{}));
  T3_CO_LET(stopped, co_await awaitWindUp(context, batch.id));
  co_return batchView(stopped);
}

Reply<BatchPick> pickAlternative(Context& context, const BatchPick::Args& args) {
  engine::Engine& engine = context.engine;
  if (args.force && !args.land && !args.push) {
    co_return invalid("--force is for landing. Add --land, or leave it out.");
  }
  T3_CO_LET(record, context.thread());
  const core::Thread& thread = record.thread;
  T3_CO_LET(placed, store::itemOfThread(engine.lookup(), thread.id.value));
  if (!placed) {
    co_return invalid("The thread is no alternative of a batch. `t3 batch show` lists those.");
  }
  const auto& [batch, item] = *placed;
  T3_CO_TRY(checkMayChangeBatch(context, batch));
  // Before anything is discarded, so that a refusal changes nothing.
  T3_CO_TRY(decideBatch(engine, batch, core::PickItem{item.key}));
  if (args.land || args.push) {
    const ThreadLand::Args landing{.threadIds = {thread.id.value}, .push = args.push, .force = args.force};
    T3_CO_TRY(co_await requestLandings(context, landing));
  }
  T3_CO_LET(locked, co_await lockBatch(context.services, batch.id));
  T3_CO_LET(changes, decideBatch(engine, locked.batch, core::PickItem{item.key}));
  engine::Command command{.threadId = thread.id,
                          .inputs = {core::PickAlternative{}},
                          .batch = std::make_shared<core::BatchChanges>(std::move(changes))};
  T3_CO_TRY(co_await engine.dispatch(std::move(command)));
  locked.hold.reset();
  T3_CO_LET(picked, co_await awaitWindUp(context, batch.id));
  T3_CO_LET(items, store::batchItems(engine.lookup(), batch.id, 0, maxAlternatives));
  for (const core::BatchItem& other : items) {
    const auto left = engine.lookup().thread(other.threadId.value_or(core::ThreadId{}));
    if (other.key != item.key && left && left->thread.worktreePath && isFolder(*left->thread.worktreePath)) {
      context.warnings.push_back(fmt::format(
          "The worktree of {} is still there. `t3 worktree remove {}` removes it, or says why not.",
          other.key, left->thread.id.value));
    }
  }
  co_return BatchPick::Result{batchView(picked), thread.id};
}

} // namespace t3::workflows
