#include "t3/engine/records.hpp"

#include "t3/store/automation.hpp"

namespace t3::engine {

Async<Result<core::Project>> changeProject(Engine& engine, core::ProjectInput input,
                                           std::optional<IdempotencyKey> key) {
  T3_CO_LET(project, core::decide(engine.projects(), std::move(input), currentTime()));
  store::Transaction transaction;
  transaction.events.push_back({.occurredAt = project.updatedAt, .change = core::ProjectEvent{project}});
  T3_CO_TRY(co_await engine.commit(std::move(transaction), std::move(key), project.id.value));
  co_return std::move(project);
}

Async<Result<core::AutomationChanges>> changeSchedule(Engine& engine, core::ScheduleId id,
                                                      core::ScheduleInput input,
                                                      std::optional<IdempotencyKey> key) {
  T3_CO_LET(state, store::scheduleState(engine.lookup(), id));
  T3_CO_LET(changes, core::decide(state, std::move(input), currentTime()));
  if (changes.saved || changes.removed || !changes.firings.empty()) {
    store::Transaction transaction{.automation = std::make_shared<core::AutomationChanges>(changes)};
    T3_CO_TRY(co_await engine.commit(std::move(transaction), std::move(key), id.value));
  }
  co_return std::move(changes);
}

} // namespace t3::engine
