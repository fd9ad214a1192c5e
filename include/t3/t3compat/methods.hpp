#pragma once

#include "t3/ops/operations.hpp"

namespace t3::t3compat {

/// The operations, and T3's methods over them.
const ops::Table& table();

/// The arguments of each type of `orchestration.dispatchCommand`.
Json commandSchemas();

// What anyone may know, before signing in.
Json environmentDescriptor(const workflows::Services& services);
Json authInfo(const workflows::Services& services);
std::string sessionCookieName(const workflows::Services& services);

} // namespace t3::t3compat
