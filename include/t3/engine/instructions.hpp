#pragma once

#include "t3/core/thread.hpp"

namespace t3::engine {

/// What a thread's agent is told of t3d's tools. Under 4,000 bytes, which is where Codex cuts.
std::string instructionsFor(const core::Thread& thread);

} // namespace t3::engine
