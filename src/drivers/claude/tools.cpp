#include "tools.hpp"

#include "../translate.hpp"

#include "t3/base/text.hpp"

namespace t3::drivers::claude {
namespace {

using namespace core;

constexpr std::size_t maxArgumentBytes = 4096;
constexpr std::size_t maxTaskCharacters = 200;

bool changesTodos(std::string_view tool) {
  return tool == "TodoWrite" || tool == "TaskCreate" || tool == "TaskUpdate";
}

bool startsSubagent(std::string_view tool) {
  return tool == "Agent" || tool == "Task";
}

/// The others show as a to-do list, a question or a plan.
bool hasOwnItem(std::string_view tool) {
  return !changesTodos(tool) && tool != "AskUserQuestion" && tool != "ExitPlanMode";
}

ItemUpdated startedItem(const ToolCall& call, const Json& input) {
  ItemUpdated item{
      .key = call.key, .title = optionalTextAt(input, "description"), .background = call.parent.has_value()};
  if (call.name == "Bash") {
    item.detail = CommandExecution{textAt(input, "command")};
  } else if (changesFile(call.name)) {
    auto [path, diff] = requestedChange(input);
    item.detail = fileChangeOf(std::move(path), diff);
    item.text = std::move(diff);
  } else if (startsSubagent(call.name)) {
    item.detail = Subagent{textAt(input, "prompt")};
  } else if (call.name == "Grep" || call.name == "Glob") {
    item.detail = FileSearch{textAt(input, "pattern")};
  } else if (call.name == "WebSearch" || call.name == "WebFetch") {
    item.detail = WebSearch{{textAt(input, call.name == "WebSearch" ? "query" : "url")}};
  } else {
    item.detail = DynamicTool{call.name, dumpJson(input)};
    if (const auto path = optionalTextAt(input, "file_path")) {
      item.title = fmt::format("{} {}", call.name, *path);
    }
  }
  return item;
}

/// The CLI gives a failed command's exit code only as the first line of its output.
std::optional<std::int64_t> takeExitCode(std::string& output) {
  constexpr std::string_view prefix = "Exit code ";
  const auto code = output.starts_with(prefix)
                        ? leadingNumber<std::int64_t>(std::string_view(output).substr(prefix.size()))
                        : std::nullopt;
  if (code) {
    output.erase(0, std::min(output.find('\n'), output.size() - 1) + 1);
  }
  return code;
}

void finishCommand(const ToolCall& call, const Json& details, ItemUpdated& item) {
  std::optional<std::int64_t> exitCode;
  if (item.status == ItemStatus::Failed) {
    exitCode = takeExitCode(*item.text);
  } else if (item.status == ItemStatus::Completed && !details.contains("returnCodeInterpretation")) {
    exitCode = 0;
  }
  if (exitCode && !call.argument.empty()) {
    item.detail = CommandExecution{call.argument, exitCode};
  }
}

/// Without a patch, the diff made from the input stays.
void finishFileChange(const Json& details, ItemUpdated& item) {
  std::string diff;
  for (const Json& hunk : arrayAt(details, "structuredPatch")) {
    const auto number = [&](std::string_view key) { return integerAt(hunk, key).value_or(0); };
    diff += fmt::format("@@ -{},{} +{},{} @@\n{}\n", number("oldStart"), number("oldLines"),
                        number("newStart"), number("newLines"), joinedText(member(hunk, "lines")));
  }
  item.text.reset();
  if (!diff.empty()) {
    item.detail = fileChangeOf(textAt(details, "filePath"), diff);
    item.text = std::move(diff);
  }
}

ItemStatus statusOf(const Json& frame, const Json& result) {
  if (!flagAt(result, "is_error")) {
    return ItemStatus::Completed;
  }
  const bool neverRan = std::ranges::any_of(arrayAt(frame, "tool_result_meta"), [&](const Json& meta) {
    return member(meta, "id") == member(result, "tool_use_id") && meta.contains("non_execution_kind");
  });
  return neverRan ? ItemStatus::Cancelled : ItemStatus::Failed;
}

ItemStatus taskStatusOf(std::string_view status) {
  if (status == "completed") {
    return ItemStatus::Completed;
  }
  return status == "failed" ? ItemStatus::Failed : ItemStatus::Interrupted;
}

void updateTask(std::vector<TodoStep>& tasks, const std::string& subject, const Json& details) {
  const auto task = std::ranges::find(tasks, textAt(details, "taskId"), &TodoStep::id);
  const std::string& status = textAt(member(details, "statusChange"), "to");
  if (task == tasks.end()) {
    return;
  }
  if (status == "deleted") {
    tasks.erase(task);
    return;
  }
  task->status = status.empty() ? task->status : stepStatusOf(status);
  task->text = subject.empty() ? task->text : ellipsize(subject, maxTaskCharacters);
}

} // namespace

bool changesFile(std::string_view tool) {
  return tool == "Write" || tool == "Edit" || tool == "NotebookEdit";
}

std::pair<std::string, std::string> requestedChange(const Json& input) {
  std::string diff = signedLines('-', textAt(input, "old_string"));
  for (const auto* key : {"new_string", "content", "new_source"}) {
    diff += signedLines('+', textAt(input, key));
  }
  return {optionalTextAt(input, "file_path").value_or(textAt(input, "notebook_path")), std::move(diff)};
}

void Tools::onCalls(const Json& frame, Output& out) {
  for (const Json& block : arrayAt(member(frame, "message"), "content")) {
    if (textAt(block, "type") != "tool_use") {
      continue;
    }
    const Json& input = member(block, "input");
    ToolCall call{.key = textAt(block, "id"),
                  .name = textAt(block, "name"),
                  .parent = optionalTextAt(frame, "parent_tool_use_id")};
    if (hasOwnItem(call.name)) {
      out.events.emplace_back(startedItem(call, input));
    }
    const std::string& argument = textAt(input, call.name == "Bash" ? "command" : "subject");
    call.argument = argument.size() <= maxArgumentBytes ? argument : "";
    remember(running, std::move(call));
  }
}

void Tools::onResults(const Json& frame, Output& out) {
  const Json& details = member(frame, "tool_use_result");
  for (const Json& block : arrayAt(member(frame, "message"), "content")) {
    if (textAt(block, "type") != "tool_result") {
      continue;
    }
    ItemUpdated item{.key = textAt(block, "tool_use_id"),
                     .status = statusOf(frame, block),
                     .text = joinedText(member(block, "content"))};
    ToolCall call = takeEntry(running, item.key).value_or(ToolCall{});
    const bool completed = item.status == ItemStatus::Completed;
    const bool leftTask = call.task || details.contains("backgroundTaskId") || flagAt(details, "isAsync");
    if (completed && leftTask && call.task != TaskStage::Ended) {
      call.task = TaskStage::Detached;
      out.events.emplace_back(ItemUpdated{.key = item.key, .background = true});
      remember(running, std::move(call));
      continue;
    }
    if (call.name == "Bash" && !leftTask) {
      finishCommand(call, details, item);
    } else if (completed && startsSubagent(call.name) && details.contains("content")) {
      item.text = joinedText(member(details, "content"));
    } else if (completed && changesFile(call.name)) {
      finishFileChange(details, item);
    } else if (completed && changesTodos(call.name) && details.is_object()) {
      updateTodos(call, details, out);
    }
    if (hasOwnItem(call.name)) {
      out.events.emplace_back(std::move(item));
    }
  }
}

void Tools::onTaskStarted(const Json& frame, Output& out) {
  const std::string& key = textAt(frame, "tool_use_id");
  if (key.empty() || !flagAt(frame, "is_backgrounded")) {
    return;
  }
  if (ToolCall* call = findEntry(running, key)) {
    call->task = call->task.value_or(TaskStage::Started);
  } else if (textAt(frame, "task_type") == "local_agent") {
    // A subagent that had ended goes on.
    remember(running, {.key = key, .task = TaskStage::Detached});
    out.events.emplace_back(ItemUpdated{.key = key,
                                        .detail = Subagent{textAt(frame, "prompt")},
                                        .title = optionalTextAt(frame, "description"),
                                        .background = true});
  }
}

void Tools::onTaskEnded(const Json& frame, Output& out) {
  const std::string& key = textAt(frame, "tool_use_id");
  // A subagent that is stopped leaves its calls without results.
  std::erase_if(running, [&](const ToolCall& call) {
    const bool orphaned = call.parent == key && call.task != TaskStage::Detached;
    if (orphaned) {
      out.events.emplace_back(ItemUpdated{.key = call.key, .status = ItemStatus::Interrupted});
    }
    return orphaned;
  });
  if (ToolCall* call = findEntry(running, key); call != nullptr && call->task != TaskStage::Detached) {
    call->task = TaskStage::Ended;
  } else if (takeEntry(running, key)) {
    out.events.emplace_back(ItemUpdated{.key = key,
                                        .status = taskStatusOf(textAt(frame, "status")),
                                        .text = optionalTextAt(frame, "summary")});
  }
}

void Tools::updateTodos(const ToolCall& call, const Json& details, Output& out) {
  if (call.name == "TodoWrite") {
    out.events.emplace_back(todoUpdate(stepsOf(arrayAt(details, "newTodos"))));
    return;
  }
  if (call.name == "TaskCreate") {
    const Json& task = member(details, "task");
    remember(tasks, {textAt(task, "id"), ellipsize(textAt(task, "subject"), maxTaskCharacters)});
  } else {
    updateTask(tasks, call.argument, details);
  }
  if (!tasks.empty()) {
    out.events.emplace_back(todoUpdate(tasks));
  }
}

} // namespace t3::drivers::claude
