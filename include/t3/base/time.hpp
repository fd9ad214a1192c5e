#pragma once

#include "t3/base/result.hpp"

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace t3 {

using namespace std::chrono_literals;

/// For how long something takes. `Time` is the wall clock's.
using Clock = std::chrono::steady_clock;
using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

/// The wall clock. For tests it is moved by the milliseconds in the file that T3_TEST_CLOCK names.
Time currentTime();
bool hasTestClock();

/// Like 2026-11-01T10:00:00.000Z.
std::string formatTime(Time time);

/// ISO 8601 with `Z` or an offset.
Result<Time> parseTime(std::string_view text);

/// A whole number and a unit: "500ms", "30m", "2 weeks".
Result<Duration> parseDuration(std::string_view text);

/// Blocks until the condition holds, or the time is up.
bool holdsWithin(Duration limit, const std::function<bool()>& condition);

} // namespace t3
