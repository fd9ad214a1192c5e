#pragma once

#include "parser.hpp"
#include "run_watcher.hpp"

namespace t3::cli {

/// How a command waits for a run.
struct Waiting {
  /// Show the turn as it happens, not only its reply.
  bool follow = false;
  std::optional<Duration> timeout;
};

/// `--wait`, `--follow` and `--timeout`, as typed.
struct WaitOptions {
  bool wait = false;
  bool follow = false;
  std::optional<std::string> timeout;

  void declare(Parser& parser);
  void declareTimeout(Parser& parser);
  /// Nothing if the command is not to wait.
  [[nodiscard]] Result<std::optional<Waiting>> check() const;
};

/// Waits until the run ends, needs a person or outlasts the timeout, and prints which.
Result<ExitCode> waitForRun(const Context& context, const WatchTarget& target, const Waiting& waiting);

} // namespace t3::cli
