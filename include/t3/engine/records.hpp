#pragma once
// Deciding and committing for the records that are not threads.

#include "t3/core/automation.hpp"
#include "t3/core/project_rules.hpp"
#include "t3/engine/engine.hpp"

namespace t3::engine {

// Neither looks for an earlier use of the key.

Async<Result<core::Project>> changeProject(Engine& engine, core::ProjectInput input,
                                           std::optional<IdempotencyKey> key = {});

/// The caller holds the task's lock. Gives what was stored, which may be nothing.
Async<Result<core::AutomationChanges>> changeSchedule(Engine& engine, core::ScheduleId id,
                                                      core::ScheduleInput input,
                                                      std::optional<IdempotencyKey> key = {});

} // namespace t3::engine
