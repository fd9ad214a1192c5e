#pragma once

#include "run_watcher.hpp"
#include "selection.hpp"

namespace t3::cli {

inline constexpr Rules timeoutFlag =
    flag("--timeout DURATION", "Stop waiting after, say, 90s or 15m (exit 3); the work goes on")
        .as(Typed::Duration);

T3_RECORD(WaitFlags,
  (bool, wait, flag("--wait", "Wait for the run, and print its reply"))
  (bool, follow, flag("--follow", "Wait, and show the turn as it happens"))
  (optional<Int>, timeout, timeoutFlag));

/// Whether the command is to wait.
Result<bool> asksToWait(const WaitFlags& flags);

Deadline deadlineIn(optional<Int> timeoutMs);

/// Waits until the run ends, needs a person or outlasts the timeout, and prints which.
Exit waitForRun(const Context& context, const WatchTarget& target, const WaitFlags& waiting);

/// The same for one of several. It prints nothing, and the outcome's line is its status.
Result<ActOutcome> awaitOutcome(const Context& context, const WatchTarget& target, optional<Int> timeoutMs);

} // namespace t3::cli
