#pragma once

#include "../saved_state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

/// Detached: the call has returned, and the end of its task will close its item.
enum class TaskStage { Started, Detached, Ended };
T3_ENUM_NAMES(TaskStage, "started", "detached", "ended")

struct ToolCall {
  std::string key;
  std::string name;
  /// What its result does not repeat: a command, or a task's new subject. Empty if it is long.
  std::string argument;
  /// The call of the subagent that made it, if one did.
  std::optional<std::string> parent;
  /// Of the subagent or job that it has started in the background, if any.
  std::optional<TaskStage> task;
};
T3_FIELDS(ToolCall, key, name, argument, parent, task)

/// Tool calls and the to-do list.
struct Tools {
  std::vector<ToolCall> running;
  /// The task tools change one step at a time, while an item always has the whole list.
  std::vector<core::TodoStep> tasks;

  void onCalls(const Json& frame, Output& out);
  void onResults(const Json& frame, Output& out);
  void onTaskStarted(const Json& frame, Output& out);
  void onTaskEnded(const Json& frame, Output& out);

private:
  void updateTodos(const ToolCall& call, const Json& details, Output& out);
};
T3_FIELDS(Tools, running, tasks)

bool changesFile(std::string_view tool);

/// The path and the diff that the input of such a tool asks for.
std::pair<std::string, std::string> requestedChange(const Json& input);

} // namespace t3::drivers::claude
