#pragma once

// Scheduled tasks, their history and their deliveries.

#include "t3/core/automation.hpp"
#include "t3/store/reader.hpp"

namespace t3::store {

template <class T>
struct Page {
  std::vector<T> rows;
  std::optional<std::int64_t> nextCursor;
};

struct Due {
  std::string id;
  Time at;
};

Result<std::optional<core::Schedule>> schedule(Reader& reader, const core::ScheduleId& id);
/// It keeps the reader.
Result<core::ScheduleState> scheduleState(Reader& reader, const core::ScheduleId& id);
/// The one with this id, or the only one whose id starts so.
Result<core::Schedule> scheduleByPrefix(Reader& reader, const std::string& prefix);
/// Oldest first.
Result<Page<core::Schedule>> schedules(Reader& reader, const std::optional<core::ProjectId>& projectId,
                                       std::int64_t cursor, std::int64_t limit);
Result<std::int64_t> scheduleCount(Reader& reader);
Result<std::vector<core::Schedule>> schedulesAwaitingApproval(Reader& reader);
/// The tasks that next have a slot or a pending firing, soonest first. One may be named twice.
Result<std::vector<Due>> dueSchedules(Reader& reader, std::int64_t limit);
/// The threads that are set to go on after a usage limit, soonest first.
Result<std::vector<Due>> dueResumes(Reader& reader, std::int64_t limit);
/// The threads that may settle by themselves once they have been idle for so long, soonest first.
Result<std::vector<Due>> dueToSettle(Reader& reader, Duration after, std::int64_t limit);
/// Those with a watch, and if asked the unsettled ones with any open pull request.
Result<std::vector<core::ThreadId>> threadsWithPullRequests(Reader& reader, bool unwatchedToo);

Result<std::optional<core::Firing>> firing(Reader& reader, const std::string& id);
/// The one that uses this delivery's request.
Result<std::optional<core::Firing>> firingOfDelivery(Reader& reader, const std::string& deliveryId);
/// Soonest first.
Result<std::vector<core::Firing>> pendingFirings(Reader& reader, const core::ScheduleId& id,
                                                 std::int64_t limit = -1);
Result<std::vector<core::ThreadId>> threadsWithRunningFirings(Reader& reader);
/// Oldest first.
Result<std::vector<core::Firing>> runningFirings(Reader& reader, const core::ThreadId& id,
                                                 std::int64_t limit);
/// Newest first, of one task or of all.
Result<Page<core::Firing>> history(Reader& reader, const std::optional<core::ScheduleId>& id,
                                   std::optional<std::int64_t> cursor, std::int64_t limit);

/// Newest first.
Result<Page<core::HookDelivery>> deliveries(Reader& reader, const core::ScheduleId& id,
                                            std::optional<std::int64_t> cursor, std::int64_t limit);
/// By its id or a unique start of it, with or without `delivery:`.
Result<core::LoggedDelivery> deliveryByPrefix(Reader& reader, const std::string& prefix);

Result<std::optional<core::Request>> secretRequest(Reader& reader, const core::ThreadId& threadId,
                                                   const core::RequestId& id);

} // namespace t3::store
