#pragma once

#include "t3/base/id.hpp"

#include <cstdint>

namespace t3::core {

using ProjectId = Id<struct ProjectTag>;
using ThreadId = Id<struct ThreadTag>;
using RunId = Id<struct RunTag>;
using MessageId = Id<struct MessageTag>;
using TaskId = Id<struct TaskTag>;
using RequestId = Id<struct RequestTag>;
using ProviderThreadId = Id<struct ProviderThreadTag>;
using ScheduleId = Id<struct ScheduleTag>;
using BatchId = Id<struct BatchTag>;
/// One launch of an agent process.
using AgentId = Id<struct AgentTag>;

/// A position in the daemon-wide order of events.
using Sequence = std::int64_t;

} // namespace t3::core
