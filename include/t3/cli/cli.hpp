#pragma once

#include <span>

namespace t3::cli {

/// Runs the command that a whole command line names, and returns the exit code.
int run(std::span<char*> commandLine);

/// Prints `t3 v<version>`, and returns the exit code.
int printVersion();

} // namespace t3::cli
