#pragma once

#include "t3/process/command.hpp"

namespace t3::process {

inline constexpr std::string_view farFlag = "--far";

/// What a far keeper must find first on its stdin.
std::string farPreamble(const Command& command);

/// The whole of `t3 keep --far`.
int runFarKeeper();

} // namespace t3::process
