#pragma once

#include "t3/base/time.hpp"

#include <optional>
#include <string>

namespace t3 {

/// What a clock on the wall shows.
using LocalTime = std::chrono::local_time<std::chrono::minutes>;

/// The IANA name of this machine's time zone, or "UTC".
std::string localZoneName();

/// This machine's name for a zone that is written in any case, or by a name that it once had.
std::optional<std::string> findZone(std::string_view name);

// A zone that the machine has ceased to know counts as UTC.

LocalTime toLocal(Time time, const std::string& zone);
/// A time that comes twice is taken at its first coming, and one that is skipped at the change.
Time toInstant(LocalTime local, const std::string& zone);

} // namespace t3
