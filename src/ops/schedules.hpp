#pragma once

#include "handlers.hpp"

#include "t3/contract/requests.hpp"
#include "t3/workflows/schedules.hpp"

namespace t3::ops {

enum class Url { Hidden, Shown };

ScheduleView scheduleView(const Call& call, const core::Schedule& task, Url url = Url::Hidden);

/// The entries of the inbox for prechecks that await approval.
Result<std::vector<InboxEntry>> precheckEntries(store::Reader& reader);
/// Nothing if the call names none of those.
Async<Result<std::optional<InboxRespond::Result>>> respondToPrecheck(const Call& call,
                                                                     const InboxRespond::Args& args);

} // namespace t3::ops
