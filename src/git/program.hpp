#pragma once

#include "backend.hpp"

#include "t3/process/command.hpp"

namespace t3::git {

inline constexpr Duration localTimeout = std::chrono::minutes(1);

/// Runs `git` on the repository that holds `folder`, with no way to prompt. Fails only if it cannot
/// be started or runs out of time.
Result<process::Finished> runGit(const Path& folder, const Names& arguments, Duration timeout = localTimeout);

/// What a failed command said, on one line and without credentials.
std::unexpected<Error> gitFailure(const process::Finished& finished);

/// The output of a command that must succeed, less the last line end.
Result<std::string> gitOutput(const Path& folder, const Names& arguments, Duration timeout = localTimeout);

} // namespace t3::git
