#pragma once

#include <string_view>

namespace t3::engine {

/// What a thread's agent is told of t3d's tools. Under 4,000 bytes, which is where Codex cuts.
std::string_view instructionsFor(bool delegated);

} // namespace t3::engine
