#pragma once

#include "../saved_state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

struct ToolCall {
  std::string key;
  std::string name;
  /// What its result does not repeat: a command, or a task's new subject. Empty if it is long.
  std::string argument;
};
T3_FIELDS(ToolCall, key, name, argument)

/// Tool calls and the to-do list.
struct Tools {
  std::vector<ToolCall> running;
  /// The task tools change one step at a time, while an item always has the whole list.
  std::vector<core::TodoStep> tasks;

  void onCalls(const Json& frame, Output& out);
  void onResults(const Json& frame, Output& out);

private:
  void updateTodos(const ToolCall& call, const Json& details, Output& out);
};
T3_FIELDS(Tools, running, tasks)

bool changesFile(std::string_view tool);

/// The path and the diff that the input of such a tool asks for.
std::pair<std::string, std::string> requestedChange(const Json& input);

} // namespace t3::drivers::claude
