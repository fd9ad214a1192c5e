#pragma once

#include "../table.hpp"

#include "t3/core/schedule.hpp"

namespace t3::ops {

enum class Url { Hidden, Shown };

Json scheduleView(const Services& services, const core::Schedule& task, Url url = Url::Hidden);

schema::Property scheduledTaskId(bool isRequired);

/// A task, as it is now that nobody else can change it.
struct LockedTask {
  std::shared_ptr<void> hold;
  core::Schedule task;
};

/// Refuses an agent that may not change the task or its thread.
Task<Result<LockedTask>> lockToChange(const Call& call, std::string prefix);

/// Stores an edited task, and drops the pending firings that the edit has made void.
Task<Result<>> saveEdit(const Call& call, const core::Schedule* before, core::Schedule& task);

/// The whole of `schedule_task`.
Reply scheduleTask(Call& call);
Json scheduleTaskArguments();

/// The entries of the inbox for prechecks that await approval.
Result<Json> precheckEntries(store::Reader& reader);
/// Null if the call names none of those.
Reply respondToPrecheck(const Call& call);

/// Null for an operation that is not about automation.
Json automationResultSchema(std::string_view operation);

} // namespace t3::ops
