#pragma once

#include "t3/ops/operations.hpp"

namespace t3::t3compat {

/// The operations, and T3's methods over them.
const ops::Table& table();

/// A stream of T3's that t3d does not have. Its client would retry one that fails, so it stays silent.
bool isSilentStream(std::string_view method);

/// The arguments of each type of `orchestration.dispatchCommand`.
Json commandSchemas();

// What anyone may know, before signing in.
Json environmentDescriptor(const workflows::Services& services);
Json authInfo(const workflows::Services& services);
std::string sessionCookieName(const workflows::Services& services);

} // namespace t3::t3compat
