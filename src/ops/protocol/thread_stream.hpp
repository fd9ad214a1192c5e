#pragma once

#include "../table.hpp"

namespace t3::ops::protocol {

Opened subscribeThread(const Call& call, const Backlog& backlog);

} // namespace t3::ops::protocol
