#pragma once

#include "t3/base/files.hpp"

namespace t3::process {

/// Readable each time that the wall clock is set or the machine wakes, until `clearClockChange`.
Descriptor watchClock();
void clearClockChange(int watch);

} // namespace t3::process
