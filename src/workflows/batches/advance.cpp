// What a batch's worker does.

#include "steps.hpp"

#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/variables.hpp"

namespace t3::workflows {
namespace {

/// How long to wait for a remote or a provider that has not said when it will be back.
constexpr Duration batchPause = 30s;

/// When to ask again, if the instance is at its usage limit.
std::optional<Time> limitedUntil(engine::Engine& engine, const core::Batch& batch,
                                 const std::string& instanceId) {
  if (batch.limit && batch.limit->instanceId == instanceId && batch.limit->until > currentTime()) {
    return batch.limit->until;
  }
  return onlyIf(engine.isAtLimit(instanceId), currentTime() + batchPause);
}

/// How many more agents of this instance could start at once. Those that are about to take a place count.
Result<std::int64_t> freeAgentPlaces(engine::Engine& engine, const std::string& instanceId) {
  T3_LET(active, engine.lookup().activeThreads());
  std::size_t taken = 0;
  std::size_t takenHere = 0;
  for (const core::ThreadId& id : active) {
    const core::ThreadState* state = engine.liveThread(id);
    if (state == nullptr || state->control.remote || !state->pendingRequests.empty() ||
        engine.isBlockedOnWait(id)) {
      continue;
    }
    const bool isHere = state->thread.providerInstanceId == instanceId;
    if (state->activeRun || state->control.preparing ||
        (isHere && state->thread.waitsFor == core::Awaited::Place)) {
      ++taken;
      takenHere += isHere ? 1 : 0;
    }
  }
  const auto settings = engine.settings();
  const auto leftOf = [](std::size_t most, std::size_t used) { return most - std::min(most, used); };
  std::size_t left = leftOf(settings->limits.workingAgents, taken);
  if (const auto* instance = findBy(settings->providerInstances, instanceId, &config::ProviderInstance::id)) {
    left = std::min(left, leftOf(instance->maxConcurrent, takenHere));
  }
  return static_cast<std::int64_t>(left);
}

/// An item's deadline runs from its start, so it must not start only to wait for a place. The end of one of
/// the batch's own items cuts this short.
core::PostponeBatch awaitPlace(const std::string& instanceId) {
  return {currentTime() + 5s, "Its next item has a deadline, and waits for an agent's place to be free.",
          instanceId};
}

bool hasDeadline(const PlannedLaunch& planned) {
  const auto& budget = planned.command.inputs.front().as<core::CreateThread>()->budget;
  return budget && budget->deadline;
}

/// While its provider is at its limit, it takes the first fallback that is not.
Async<Result<PlannedLaunch>> planItem(engine::Engine& engine, const core::Batch& batch,
                                      const core::BatchItem& item) {
  T3_CO_LET(given, itemLaunchOf(engine, batch, item));
  T3_CO_LET(launch, co_await launchOf(engine, callerOf(batch), std::move(given)));
  launch.variables = engine::loadVariables(engine.layout(), batch.id.value);
  T3_CO_LET(planned, co_await planLaunch(engine, launch));
  if (!batch.hasAlternatives && limitedUntil(engine, batch, planned.thread.modelSelection.instanceId)) {
    for (const auto settings = engine.settings();
         const core::ModelSelection& model : settings->limitFallbacks) {
      if (!limitedUntil(engine, batch, model.instanceId)) {
        launch.model = {model.instanceId, model.model, model.options};
        if (auto other = co_await planLaunch(engine, launch)) {
          co_return other;
        }
      }
    }
  }
  co_return std::move(planned);
}

/// An item that runs elsewhere is launched by its follower.
Async<Result<PlannedLaunch>> planElsewhere() {
  co_return PlannedLaunch{.thread = {.id = {randomUuid()}}};
}

core::BatchInput inputAfter(const Error& refusal, const std::string& key) {
  return refusal.code == ErrorCode::Unavailable
             ? core::BatchInput(core::PostponeBatch{currentTime() + batchPause, refusal.message})
             : core::RefuseItem{key, refusal.message};
}

/// The item's thread and its change are one commit, so it starts once.
Async<Result<>> beginItem(Services& services, core::BatchId id, core::BatchItem item,
                          std::optional<core::ItemSite> site, Result<PlannedLaunch> planned) {
  engine::Engine& engine = services.engine;
  T3_CO_LET(locked, co_await lockBatch(services, std::move(id)));
  const core::Batch& batch = locked.batch;
  const std::string& key = item.key;
  // A later backlog may have edited or ticked it while its launch was planned.
  T3_CO_LET(current, store::batchState(engine.lookup(), batch).item(key));
  if (!engine.isOnline() || batch.freePlaces() == 0 || !current || !current->canStart() ||
      current->edits != item.edits) {
    co_return Result<>();
  }
  core::BatchInput input =
      planned ? core::StartItem{key, planned->thread.id, site} : inputAfter(planned.error(), key);
  if (planned && !site) {
    const std::string& instanceId = planned->thread.modelSelection.instanceId;
    T3_CO_LET(room, hasDeadline(*planned) ? freeAgentPlaces(engine, instanceId) : 1);
    if (const auto until = batch.hasAlternatives ? std::nullopt : limitedUntil(engine, batch, instanceId)) {
      input = core::PostponeBatch{batch.place ? std::min(*until, currentTime() + batchPause) : *until,
                                  instanceId + " is at its usage limit."};
    } else if (room == 0) {
      input = awaitPlace(instanceId);
    } else {
      T3_CO_LET(changes, decideBatch(engine, batch, input));
      planned->command.batch = std::make_shared<core::BatchChanges>(std::move(changes));
      // It asks whether the caller's turn is still running, and a batch outlasts that.
      planned->command.guard = nullptr;
      const auto accepted = co_await engine.dispatch(std::move(planned->command));
      if (accepted || !engine.isOnline()) {
        co_return Result<>();
      }
      input = inputAfter(accepted.error(), key);
    }
  }
  T3_CO_LET(changes, decideBatch(engine, batch, std::move(input)));
  co_return co_await commitBatch(engine, std::move(changes));
}

/// How many items to plan. Planning may fetch, so none is planned only to wait for an agent's place again.
Async<Result<std::int64_t>> countToStart(Services& services, const core::Batch& batch) {
  // They share a fetch. More would start from a tip that has moved on.
  const std::int64_t count = std::min<std::int64_t>(batch.freePlaces(), 16);
  if (!batch.crowdedInstance || batch.place) {
    co_return count;
  }
  T3_CO_LET(locked, co_await lockBatch(services, batch.id));
  T3_CO_LET(room, freeAgentPlaces(services.engine, *batch.crowdedInstance));
  if (room == 0) {
    T3_CO_LET(changes, decideBatch(services.engine, locked.batch, awaitPlace(*batch.crowdedInstance)));
    T3_CO_TRY(co_await commitBatch(services.engine, std::move(changes)));
  }
  co_return std::min(count, room);
}

Async<Result<>> startItems(Services& services, const core::Batch& batch) {
  engine::Engine& engine = services.engine;
  T3_CO_LET(count, co_await countToStart(services, batch));
  T3_CO_LET(items, store::startableItems(engine.lookup(), batch.id, count));
  const auto sites = co_await chooseItemSites(services, batch, items.size());
  if (!sites) {
    T3_CO_TRY(co_await changeBatch(services, batch.id,
                                   core::PostponeBatch{currentTime() + batchPause, sites.error().message}));
    co_return Result<>();
  }
  std::vector<Async<Result<PlannedLaunch>>> planning;
  planning.reserve(items.size());
  for (std::size_t at = 0; at < items.size(); ++at) {
    planning.push_back((*sites)[at] ? planElsewhere() : planItem(engine, batch, items[at]));
  }
  auto planned = co_await gather(std::move(planning));
  for (std::size_t at = 0; at < items.size(); ++at) {
    T3_CO_TRY(co_await beginItem(services, batch.id, items[at], (*sites)[at], std::move(planned[at])));
  }
  co_return Result<>();
}

/// Archives it, and removes its worktree and its branch. `t3 worktree restore` brings both back.
Async<Result<>> discardAlternative(engine::Engine& engine, core::ThreadId id) {
  T3_CO_TRY(engine.lookup().thread(id));
  T3_CO_TRY(co_await engine.give(id, core::Organize{core::Arrangement::Archive}));
  T3_CO_LET(record,
            co_await engine::awaitThread(
                engine, id,
                [](const core::ThreadState& state) { return !state.isBusy() && !state.activeRun; }, 30s));
  if (!record) {
    co_return fail(ErrorCode::Unavailable, "Thread {} has not stopped yet.", id.value);
  }
  const auto& plan = record->control.worktree;
  if (!plan || !plan->baseCommit) {
    co_return Result<>();
  }
  // A worktree that is being made as its thread stops is made all the same. This waits for that.
  T3_CO_LET(isThere, co_await engine.loop().runGit(engine::GitPool::Files, plan->repository, plan->repository,
                                                   [&]() -> Result<bool> { return isFolder(plan->path); }));
  if (isThere) {
    T3_CO_TRY(co_await engine::removeWorktree(engine, *record, {.discardCaches = true}));
  }
  T3_CO_LET(removed, engine.lookup().thread(id));
  const git::OwnWorktree worktree = engine::ownWorktree(id, removed.control.worktree.value());
  co_return co_await engine.loop().runGit(engine::GitPool::Files, plan->repository, plan->repository,
                                          [&] { return git::dropSavedBranch(worktree); });
}

Async<Result<>> windUpItem(Services& services, const core::Batch& batch, const core::BatchItem& item) {
  if (item.site) {
    return stopRemoteItem(services, batch, item);
  }
  return batch.picked
             ? discardAlternative(services.engine, *item.threadId)
             : services.engine.give(*item.threadId,
                                    core::Interrupt{.reason = "Its batch was stopped.", .holdQueue = true});
}

Async<Result<>> windUp(Services& services, const core::Batch& batch) {
  store::Reader& reader = services.engine.lookup();
  T3_CO_LET(items, batch.picked ? store::batchItems(reader, batch.id, 0, maxAlternatives)
                                : store::openBatchItems(reader, batch.id));
  std::erase_if(items,
                [&](const core::BatchItem& item) { return !item.threadId || item.key == batch.picked; });
  auto steps = mapped(items, [&](const core::BatchItem& item) { return windUpItem(services, batch, item); });
  const auto results = co_await gather(std::move(steps));
  for (const Result<>& result : results) {
    if (!result && result.error().code == ErrorCode::Unavailable) {
      co_return result;
    }
    if (!result) {
      log::warning("A thread of batch {} was not wound up. {}", batch.id.value, result.error().message);
    }
  }
  T3_CO_LET(locked, co_await lockBatch(services, batch.id));
  // A pick that came meanwhile leaves more to do.
  if (locked.batch.picked == batch.picked) {
    T3_CO_LET(changes, decideBatch(services.engine, locked.batch, core::BatchWoundUp{}));
    T3_CO_TRY(co_await commitBatch(services.engine, std::move(changes)));
  }
  co_return Result<>();
}

} // namespace

Async<Result<>> advanceBatch(Services& services, core::BatchId id) {
  T3_CO_LET(batch, co_await catchUpBatch(services, std::move(id)));
  if (batch.isWindingUp) {
    co_return co_await windUp(services, batch);
  }
  if (batch.dueAt().value_or(Time::max()) <= currentTime()) {
    co_return co_await startItems(services, batch);
  }
  co_return Result<>();
}

} // namespace t3::workflows
