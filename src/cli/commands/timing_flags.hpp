#pragma once

// The flags that say when a task runs.

#include "../context.hpp"

namespace t3::cli {

T3_RECORD(TimingFlags,
  (optional<Int>, every,
    flag("--every DURATION", "At this interval, like 30m or 2h; a minute at least").as(Typed::Duration))
  (optional<string>, at, flag("--at TIME", "At this time of day, like 9:00"))
  (optional<string>, days, flag("--days DAYS", "With --at: like mon-fri or sat,sun; daily by default"))
  (optional<string>, once, flag("--once WHEN", "Once: after 2h, at the next 9:00, or at an ISO 8601 time"))
  (optional<string>, cron, flag("--cron LINE", "By five cron fields, like */15 9-17 * * mon-fri"))
  (optional<string>, zone, flag("--tz ZONE", "Like Europe/Oslo. Default: the task's zone, else yours")));

/// Gives the argument `schedule`, or null to keep `before`, which is null for a new task.
Result<Json> readTiming(const TimingFlags& flags, const Json& before);

} // namespace t3::cli
