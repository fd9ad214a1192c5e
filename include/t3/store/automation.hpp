#pragma once

// Scheduled tasks, their history and their deliveries.

#include "t3/core/schedule.hpp"
#include "t3/store/reader.hpp"

namespace t3::store {

/// Of a body or a prompt, the log shows this much.
inline constexpr std::size_t loggedBytes = 64U << 10U;

struct NamedValue {
  std::string name;
  std::string value;
};
T3_FIELDS(NamedValue, name, value)

struct DeliveryDetail {
  std::vector<NamedValue> query;
  std::vector<NamedValue> headers;
  std::optional<std::string> renderedPrompt;
};
T3_FIELDS(DeliveryDetail, query, headers, renderedPrompt)

struct LoggedDelivery {
  core::HookDelivery summary;
  DeliveryDetail detail;
  /// Raw. Only a task's latest large bodies stay whole.
  std::string body;
};

/// Marks a request as one that its task has had.
struct SeenKey {
  core::ScheduleId scheduleId;
  std::string key;
  /// The key is released if this firing cannot be sent.
  std::optional<std::string> firingId;
  Time expiresAt;
};

struct AutomationChanges {
  std::optional<core::Schedule> saved;
  std::optional<core::ScheduleId> removed;
  /// One of a delivery that ends unsent also marks that delivery, and releases its keys.
  std::vector<core::Firing> firings;
  std::optional<LoggedDelivery> delivery;
  std::vector<SeenKey> keys;
};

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
/// Those with a watch, and if asked the unsettled ones with any open pull request.
Result<std::vector<core::ThreadId>> threadsWithPullRequests(Reader& reader, bool unwatchedToo);

Result<std::optional<core::Firing>> firing(Reader& reader, const std::string& id);
/// The one that uses this delivery's request.
Result<std::optional<core::Firing>> firingOfDelivery(Reader& reader, const std::string& deliveryId);
/// Soonest first.
Result<std::vector<core::Firing>> pendingFirings(Reader& reader, const core::ScheduleId& id,
                                                 std::int64_t limit = -1);
Result<std::int64_t> pendingFiringCount(Reader& reader, const core::ScheduleId& id, Time dueBy = Time::max());
Result<std::optional<core::Firing>> openWindow(Reader& reader, const core::ScheduleId& id,
                                               const std::string& key, Time now);
Result<std::vector<core::ThreadId>> threadsWithRunningFirings(Reader& reader);
/// Oldest first.
Result<std::vector<core::Firing>> runningFirings(Reader& reader, const core::ThreadId& id,
                                                 std::int64_t limit);
/// Newest first, of one task or of all.
Result<Page<core::Firing>> history(Reader& reader, const std::optional<core::ScheduleId>& id,
                                   std::optional<std::int64_t> cursor, std::int64_t limit);

Result<bool> hasSeen(Reader& reader, const core::ScheduleId& id, const std::string& key, Time now);
/// Newest first.
Result<Page<core::HookDelivery>> deliveries(Reader& reader, const core::ScheduleId& id,
                                            std::optional<std::int64_t> cursor, std::int64_t limit);
/// By its id or a unique start of it, with or without `delivery:`.
Result<LoggedDelivery> deliveryByPrefix(Reader& reader, const std::string& prefix);

Result<std::optional<core::Request>> secretRequest(Reader& reader, const core::ThreadId& threadId,
                                                   const core::RequestId& id);

} // namespace t3::store
