#include "t3/workers/hooks.hpp"

#include "t3/base/contained.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/store/automation.hpp"
#include "t3/workers/poller.hpp"
#include "t3/workflows/locks.hpp"
#include "t3/workflows/secret_files.hpp"

namespace t3::workers {
namespace {

using namespace core;

Async<Result<HookAnswer>> receiveAtPath(Workers& workers, HookArrival arrival) {
  const std::string rest =
      arrival.request.path.substr(std::min(hooksPath.size(), arrival.request.path.size()));
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  const ScheduleId id{percentDecode(rest.substr(0, slash))};
  const std::string token = percentDecode(rest.substr(std::min(slash + 1, rest.size())));
  const auto tokenFits = [&]() -> Result<bool> {
    T3_LET(task, store::schedule(workers.services.engine.lookup(), id));
    return task && task->webhook() != nullptr && secretsEqual(task->token, token);
  };
  // A stranger is turned away without a place in the line for the lock.
  T3_CO_LET(fitted, tokenFits());
  Locks::Hold hold;
  if (fitted) {
    hold = co_await workers.services.locks->take(id.value);
  }
  T3_CO_LET(fits, tokenFits());
  if (!fits) {
    co_return HookAnswer{.status = 404, .outcome = "not_found", .error = "hook_not_found"};
  }
  co_return co_await deliverHook(workers, id, std::move(arrival));
}

} // namespace

Async<HookAnswer> receiveHook(Workers& workers, HookRequest request, std::optional<std::string> relayId) {
  if (!workers.services.engine.settings()->policy.webhookTasks) {
    co_return HookAnswer{.status = 403, .outcome = "blocked_by_policy", .error = "blocked_by_policy"};
  }
  HookArrival arrival{std::move(request), std::move(relayId)};
  auto answer = co_await contained("A webhook request", receiveAtPath(workers, std::move(arrival)));
  if (!answer) {
    log::error("A webhook request was not taken. {}", answer.error().message);
  }
  co_return std::move(answer).value_or(
      HookAnswer{.status = 500, .outcome = "error", .error = "internal_error"});
}

Async<Result<HookAnswer>> deliverHook(Workers& workers, ScheduleId id, HookArrival arrival) {
  engine::Engine& engine = workers.services.engine;
  const Time now = currentTime();
  T3_CO_LET(state, store::scheduleState(engine.lookup(), id));
  if (state.task.value().webhook()->signature && !arrival.original) {
    T3_CO_LET(secret, workers.services.secrets->readSigning(state.task->secretFile.value()));
    arrival.signingSecret = std::move(secret);
  }
  arrival.request.path = std::string(hooksPath) + id.value;
  arrival.request.receivedAt = std::min(arrival.request.receivedAt, now);
  arrival.newId = randomUuid();
  arrival.markId = toHex(randomBytes(6));
  T3_CO_LET(decision, decide(state, workers.budgets[id], arrival, now));
  if (decision.isNews) {
    workers.pullRequests.onHook(arrival.request);
  }
  if (decision.changes.delivery) {
    store::Transaction transaction{.automation =
                                       std::make_shared<AutomationChanges>(std::move(decision.changes))};
    T3_CO_TRY(co_await engine.commit(std::move(transaction)));
  }
  co_return std::move(decision.answer);
}

} // namespace t3::workers
