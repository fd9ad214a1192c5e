#pragma once

#include "t3/drivers/driver.hpp"

namespace t3::drivers {

/// For a conversation that a new daemon has restored. An ACP agent connects to the tools once, as it opens
/// its session, and does not say if that failed. It has had no prompt then, so another can be started.
bool mayHaveMissedTools(const Driver& driver, const Conversation& conversation);

} // namespace t3::drivers
