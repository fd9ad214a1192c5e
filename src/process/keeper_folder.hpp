#pragma once

// The daemon's ways to reach a keeper through its folder. None of them waits.

#include "t3/process/command.hpp"

namespace t3::process {

/// The lock is taken and the socket listens before the keeper exists, so from the first moment any
/// daemon can see it and connect to it.
Result<> startKeeper(const Path& folder, const Path& keeperProgram, const Command& command);

/// A socket that does not block. Empty if nobody listens.
Descriptor connectToKeeper(const Path& folder);

/// False if no keeper holds the folder, or it has not written down who it is yet.
bool signalKeeper(const Path& folder, int signal);

/// Kills what a keeper that was itself killed left of its agent's tree. False once nothing runs.
bool killStrays(const Path& folder);

} // namespace t3::process
