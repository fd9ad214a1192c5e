#pragma once

#include "../table.hpp"

namespace t3::ops::protocol {

Opened subscribeThread(const Call& call, Backlog backlog);

} // namespace t3::ops::protocol
