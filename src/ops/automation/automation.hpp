#pragma once

#include "hook_budgets.hpp"
#include "outcomes.hpp"
#include "scheduler.hpp"
#include "secret_files.hpp"

namespace t3::ops {

/// All that scheduled and webhook tasks keep in memory.
struct Automation {
  explicit Automation(engine::Engine& engine)
      : locks(engine.loop()), scheduler(engine, locks), outcomes(engine, locks), secrets(engine) {}

  TaskLocks locks;
  Scheduler scheduler;
  Outcomes outcomes;
  SecretFiles secrets;
  std::map<core::ScheduleId, HookBudgets> budgets;
};

} // namespace t3::ops
