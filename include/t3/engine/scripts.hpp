#pragma once

// What scripts get and leave: their shell, their ports and their logs.

#include "t3/config/layout.hpp"
#include "t3/core/workspace.hpp"

namespace t3::engine {

/// What runs a command. All but the first use bash where there is one.
enum class Shell {
  Sh,
  Bash,
  /// What it leaves running lives on, and it has ended when all of that has.
  Service,
  /// The same, but its success is reported without waiting for that.
  Setup,
};

/// The first of the checkout's `core::portsPerWorktree` ports, which it is given at the first call and then
/// keeps. Nothing if none is left.
std::optional<int> firstPortOf(const config::Layout& layout, const std::string& checkout);

/// The end of what the run has printed.
std::string readScriptLog(const config::Layout& layout, const core::ThreadId& threadId,
                          const core::ScriptRun& run);

/// For a command that runs the daemon inside itself, which then starts a lasting one.
inline std::unexpected<Error> scriptsNeedDaemon() {
  return fail(ErrorCode::Unavailable,
              "The thread has scripts to run or to end, and no daemon. Start one with `t3 restart`.");
}

} // namespace t3::engine
