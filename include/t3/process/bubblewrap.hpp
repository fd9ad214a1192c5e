#pragma once

// Runs a command under bubblewrap, with processes of its own and no privileges. The network is shared.

#include "t3/process/command.hpp"
#include "t3/process/mounts.hpp"

#include <span>

namespace t3::process {

/// Says why bubblewrap cannot make a sandbox here, if it cannot. Blocks.
Result<> probeBubblewrap();

/// Runs the command with this process's standard streams, and waits for it. From then on this process
/// takes no signal that can be blocked: one that is meant for the command is sent to the whole tree.
Result<ExitStatus> runInBubblewrap(const Mounts& mounts, const Command& command);

/// The whole of `t3 confined`, the command's parent in the sandbox. It passes on the exit status, in which
/// bubblewrap would not tell a signal from a code.
int runConfined(std::span<char*> arguments);

/// Ends this process by the signal, if there is one, and gives the code otherwise.
int endAs(ExitStatus status);

/// Prints why a sandboxed command did not start, and gives the exit code for that.
int refuseToStart(const Error& error);

} // namespace t3::process
