#pragma once

// Making and changing scheduled tasks.

#include "t3/contract/schedules.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

inline constexpr std::string_view hookTokenPrefix = "whk_";

/// A task, as it is now that nobody else can change it.
struct LockedTask {
  std::shared_ptr<void> hold;
  core::Schedule task;
};

/// Refuses an agent that may not change the task or its thread.
Async<Result<LockedTask>> lockToChange(const Context& context, std::string prefix);
/// Stores an edited task, and gives it its new revision.
Async<Result<>> saveEdit(const Context& context, const core::Schedule* before, core::Schedule& task);

struct SavedSchedule {
  core::Schedule task;
  bool hasNewToken = false;
};

Async<Result<SavedSchedule>> saveSchedule(Context& context, const ScheduleTask::Args& args);

} // namespace t3::workflows
