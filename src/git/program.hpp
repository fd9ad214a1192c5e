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

/// What a command needs besides its arguments.
struct GitCall {
  /// Each is "name=value", and overrides the user's configuration.
  Names settings;
  process::Environment variables;
  process::RunOptions run;
};

Result<process::Finished> runGitWith(const Path& folder, const Names& arguments, const GitCall& call);

/// As `gitOutput`. Output that fills `call.run.maxOutputBytes` is TooLarge.
Result<std::string> gitOutputWith(const Path& folder, const Names& arguments, const GitCall& call);

/// For work that the user's tools are not to notice: no hook or file monitor runs, and no reflog is started.
GitCall quietCall();

/// The fields of `-z` output.
Names splitAtNul(std::string_view text);
/// Input for `-z --stdin`.
std::string joinWithNul(const Names& fields);

} // namespace t3::git
