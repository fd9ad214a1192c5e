#pragma once

#include "t3/base/time.hpp"

#include <string>

namespace t3 {

/// What a clock on the wall shows.
using LocalTime = std::chrono::local_time<std::chrono::minutes>;

/// The IANA name of this machine's time zone, or "UTC".
std::string localZoneName();

bool isZone(const std::string& name);

// A zone that the machine has ceased to know counts as UTC.

LocalTime toLocal(Time time, const std::string& zone);
/// A time that comes twice is taken at its first coming, and one that is skipped at the change.
Time toInstant(LocalTime local, const std::string& zone);

} // namespace t3
