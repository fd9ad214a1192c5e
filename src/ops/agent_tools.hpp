#pragma once

#include "table.hpp"

namespace t3::ops {

/// Turns a retired name into today's, with the action that it stood for.
void resolveAlias(std::string& name, Json& arguments);

/// Whether an agent may call this operation at all, before its arguments are looked at.
Result<> checkOffered(const auth::Caller& caller, std::string_view name);

/// Whether it takes `environmentId`, to be done on a linked machine.
bool isForwardable(std::string_view name);

} // namespace t3::ops
