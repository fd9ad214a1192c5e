#pragma once

#include "t3/ops/handler.hpp"
#include "t3/t3compat/methods.hpp"

namespace t3::t3compat {

using namespace ops;
using namespace core;
using store::Reader;

[[gnu::cold]] Handlers commandMethods();
[[gnu::cold]] Handlers configMethods();
[[gnu::cold]] Handlers shellMethods();
[[gnu::cold]] Handlers threadMethods();
[[gnu::cold]] Handlers vcsMethods();

} // namespace t3::t3compat
