#pragma once

// A program that has the user's terminal, and what a daemon needs to look after it.

#include "t3/process/command.hpp"

namespace t3::process {

/// Runs a command on this process's terminal until it ends, and puts the terminal back. It is in a session of
/// its own, so it cannot type into the terminal. Signals and changes of size are passed on.
Result<ExitStatus> runInForeground(const Command& command);

/// Makes the file. The lock lasts until the result is destroyed or this process ends.
Result<Descriptor> holdLock(const Path& file);
bool isLockHeld(const Path& file);

/// Signals the processes whose environment has this entry, like "NAME=value". False if there is none. Blocks.
bool signalThoseWith(const std::string& variable, int signal);

} // namespace t3::process
