#pragma once

namespace t3::git {

/// In the environment of a git that moves a branch, it names the record of that move.
inline constexpr const char* landingMark = "T3_LANDING";

} // namespace t3::git
