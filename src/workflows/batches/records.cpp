// Reading, locking and committing a batch.

#include "steps.hpp"

#include "t3/engine/notifications.hpp"
#include "t3/workflows/locks.hpp"
#include "t3/workflows/overview.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {

namespace {

/// The batch's report. Like every notification it has titles and states, and nothing that an agent has said.
Result<Json> endNoticeOf(store::Reader& reader, const core::Batch& batch) {
  T3_LET(report, makeReport(reader, {.filter = {.batchId = batch.id}, .withRequests = false}));
  Json notice = encode(report);
  for (Json& list : notice) {
    for (std::size_t at = 0; list.is_array() && at < list.size(); ++at) {
      const Json line = std::exchange(list[at], Json::object());
      for (const char* name : {"threadId", "title", "state", "costUsd"}) {
        list[at][name] = member(line, name);
      }
    }
  }
  // Its own counts also have the items that have no thread here.
  notice.update(encode(batchView(batch)));
  notice.erase("reason");
  notice.erase("halted");
  return notice;
}

Json endPushOf(const core::Batch& batch) {
  std::string counts;
  for (const auto& [state, count] : countsOf(batch)) {
    if (count > 0) {
      counts += fmt::format("{} {} {}", counts.empty() ? ":" : ",", count, state);
    }
  }
  std::ranges::replace(counts, '_', ' ');
  Json message = engine::pushMessage(batch.title, "Batch ended" + counts);
  message["batchId"] = batch.id.value;
  return message;
}

} // namespace

BatchView batchView(const core::Batch& batch) {
  const ItemSetup setup = decodeText<ItemSetup>(batch.launch).value_or(ItemSetup{});
  return {.batchId = batch.id,
          .title = batch.title,
          .projectId = batch.projectId,
          .state = batch.mode == core::BatchMode::Paused                     ? BatchStatus::Paused
                   : batch.mode == core::BatchMode::Stopped && !batch.picked ? BatchStatus::Stopped
                   : batch.endedAt                                           ? BatchStatus::Ended
                                                                             : BatchStatus::Running,
          .outcome = outcomeOf(batch),
          .reason = obstacleOf(batch, currentTime()),
          .total = batch.tally.total,
          .counts = countsOf(batch),
          .unstarted = batch.tally.unstarted,
          .costUsd = batch.tally.costUsd,
          .costIsEstimate = batch.tally.costIsEstimate,
          .isOverBudget = batch.isOverBudget(),
          .jobs = batch.jobs,
          .budgetUsd = batch.budgetUsd,
          .eachUsd = batch.eachUsd,
          .lands = setup.landing.land || setup.landing.push,
          .hasWorktrees = !setup.workspaceStrategy || setup.workspaceStrategy->type == StrategyType::Worktree,
          .hasAlternatives = batch.hasAlternatives,
          .picked = batch.picked,
          .createdAt = batch.createdAt,
          .updatedAt = batch.updatedAt,
          .endedAt = batch.endedAt};
}

Result<core::Batch> findBatch(const Context& context, const std::string& name) {
  const auto& reach = context.caller.reach;
  T3_LET(batch, store::batchNamed(context.engine.lookup(), name,
                                  reach ? std::optional(reach->projectId) : std::nullopt));
  T3_TRY(checkReach(context.caller, batch.projectId));
  return std::move(batch);
}

Result<> checkMayChangeBatch(const Context& context, const core::Batch& batch) {
  const auth::Caller& caller = context.caller;
  if (!caller.ceiling) {
    return {};
  }
  const auto machineOf = [](const std::optional<core::LinkOrigin>& origin) {
    return origin.value_or(core::LinkOrigin{}).environmentId;
  };
  const auto& maker = batch.maker;
  if (!maker || maker->threadId != caller.threadId ||
      machineOf(maker->linkOrigin) != machineOf(caller.linkOrigin) ||
      (caller.reach && maker->reach.value_or(core::Reach{}).threadId != caller.reach->threadId)) {
    return fail(ErrorCode::CapabilityDenied,
                "You may change only the batches that you started. Ask the user.");
  }
  return checkWithin(maker->powers(), caller);
}

auth::Caller callerOf(const core::Batch& batch) {
  auth::Caller caller = auth::Caller::owner();
  if (const auto& maker = batch.maker) {
    caller.ceiling = maker->powers();
    caller.threadId = maker->threadId;
    caller.reach = maker->reach;
    caller.linkOrigin = maker->linkOrigin;
  }
  return caller;
}

Async<std::shared_ptr<void>> takeBatchLock(Services& services, const core::BatchId& id) {
  return services.locks->take("batch " + id.value);
}

Result<core::BatchChanges> decideBatch(engine::Engine& engine, const core::Batch& batch,
                                       core::BatchInput input) {
  // Each change has a time of its own, so that a client can tell whether it has seen the last.
  return decide(store::batchState(engine.lookup(), batch), std::move(input),
                std::max(currentTime(), batch.updatedAt + 1ms));
}

Async<Result<>> commitBatch(engine::Engine& engine, core::BatchChanges changes, store::Transaction more,
                            std::optional<engine::IdempotencyKey> key) {
  if (const auto settings = engine.settings(); changes.hasJustEnded && !settings->notifications.empty()) {
    T3_CO_LET(notice, co_await engine.read(
                          [&](store::Reader& reader) { return endNoticeOf(reader, changes.batch); }));
    engine::addNotification(more, config::NotificationEvent::BatchEnded, notice, changes.batch.updatedAt,
                            *settings);
  }
  if (changes.hasJustEnded) {
    engine::addPush(more, endPushOf(changes.batch), changes.batch.updatedAt, engine.layout());
  }
  // A repeat of the key learns how many items were changed.
  std::string count = std::to_string(changes.items.size());
  more.batch = std::make_shared<core::BatchChanges>(std::move(changes));
  co_return co_await engine.commit(std::move(more), std::move(key), std::move(count));
}

Async<Result<LockedBatch>> lockBatch(Services& services, core::BatchId id) {
  engine::Engine& engine = services.engine;
  auto hold = co_await takeBatchLock(services, id);
  T3_CO_LET(batch, store::batchNamed(engine.lookup(), id.value));
  T3_CO_LET(news, store::itemNews(engine.lookup(), id));
  if (!news.empty()) {
    T3_CO_LET(changes, decideBatch(engine, batch, core::HearItems{std::move(news)}));
    batch = changes.batch;
    T3_CO_TRY(co_await commitBatch(engine, std::move(changes)));
  }
  co_return LockedBatch{std::move(hold), std::move(batch)};
}

Async<Result<core::Batch>> catchUpBatch(Services& services, core::BatchId id) {
  T3_CO_LET(locked, co_await lockBatch(services, std::move(id)));
  co_return std::move(locked.batch);
}

Async<Result<core::Batch>> changeBatch(Services& services, core::BatchId id, core::BatchInput input) {
  T3_CO_LET(locked, co_await lockBatch(services, std::move(id)));
  T3_CO_LET(changes, decideBatch(services.engine, locked.batch, std::move(input)));
  core::Batch changed = changes.batch;
  T3_CO_TRY(co_await commitBatch(services.engine, std::move(changes)));
  co_return changed;
}

} // namespace t3::workflows
