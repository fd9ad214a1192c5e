#pragma once

#include "../saved_state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

struct Task {
  std::string key;
  /// By which the result of a turn names the task that caused it.
  std::string runId;
  std::string description;
  std::string type;
  bool ended = false;
};
T3_FIELDS(Task, key, runId, description, type, ended)

/// Subagents and jobs that run beside the turns. The CLI may start a turn to read an ended one's
/// result, so that one stays listed until the turn is over or the CLI has come to rest.
struct Background {
  std::vector<Task> tasks;

  /// From `background_tasks_changed`, which has all that are running.
  void onChanged(const Json& frame, Output& out);
  /// Drops the task that caused the result's turn.
  void onResult(const Json& result, Output& out);
  void dropEnded(Output& out);
  [[nodiscard]] bool hasEnded() const;
  /// A subagent's report does, and the end of the main agent's own job unless it was stopped.
  [[nodiscard]] bool causesTurn(const Json& notification) const;

private:
  void report(Output& out) const;
};
T3_FIELDS(Background, tasks)

} // namespace t3::drivers::claude
