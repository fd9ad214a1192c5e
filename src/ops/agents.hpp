#pragma once

#include "handlers.hpp"

namespace t3::ops {

/// Whether this caller may use the operation at all, before its arguments are looked at.
Result<> checkOffered(const auth::Caller& caller, const Spec& operation);

} // namespace t3::ops
