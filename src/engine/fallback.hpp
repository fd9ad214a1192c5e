#pragma once

#include "shared.hpp"

namespace t3::engine {

/// The first of `limitFallbacks` that has allowance, and can run this thread.
std::optional<core::ModelSelection> chooseFallback(Shared& shared, const core::Thread& thread,
                                                   const std::vector<std::string>& exhausted);

} // namespace t3::engine
