#include "tools.hpp"

#include "../saved_state.hpp"
#include "../translate.hpp"

#include "t3/base/text.hpp"
#include "t3/core/masking.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

using core::ItemStatus;

// What is remembered is saved with every commit, so it is kept small.
constexpr std::size_t maxRememberedBytes = 8U << 10U;
// A request for permission need not repeat what its call said.
constexpr std::size_t maxPendingBytes = 256U << 10U;

/// One hunk, from the first line that differs to the last.
void addDiff(Tool& tool, const Json& change) {
  const auto before = linesIn(textAt(change, "oldText"));
  const auto after = linesIn(textAt(change, "newText"));
  const auto [firstOld, firstNew] = std::ranges::mismatch(before, after);
  const auto [lastOld, lastNew] = std::mismatch(before.rbegin(), std::reverse_iterator(firstOld),
                                                after.rbegin(), std::reverse_iterator(firstNew));
  const std::span removed(firstOld, lastOld.base());
  const std::span added(firstNew, lastNew.base());
  const auto range = [same = firstOld - before.begin()](std::size_t count) {
    return fmt::format("{},{}", same + (count > 0 ? 1 : 0), count);
  };
  const std::string& path = textAt(change, "path");
  tool.diff += fmt::format("--- {}\n+++ {}\n@@ -{} +{} @@\n",
                           member(change, "oldText").is_string() ? path : "/dev/null", path,
                           range(removed.size()), range(added.size()));
  for (const std::string_view line : removed) {
    tool.diff += fmt::format("-{}\n", line);
  }
  for (const std::string_view line : added) {
    tool.diff += fmt::format("+{}\n", line);
  }
  tool.deletions = tool.deletions.value_or(0) + std::ssize(removed);
  tool.additions = tool.additions.value_or(0) + std::ssize(added);
}

void addPath(Tool& tool, const std::string& path) {
  if (!path.empty() && std::ranges::count(tool.paths, path) == 0) {
    tool.paths.push_back(path);
  }
}

void readInput(Tool& tool, const Json& input) {
  if (input.is_null() || input.empty()) {
    return;
  }
  tool.input = dumpJson(input);
  tool.inputIsCut = false;
  tool.subject.clear();
  tool.hasCommand = member(input, "command").is_string();
  for (const std::string_view key : {"command", "pattern", "query", "url", "prompt"}) {
    if (const Json& subject = member(input, key); !subject.is_null()) {
      tool.subject = subject.is_string() ? subject.get<std::string>() : dumpJson(subject);
      return;
    }
  }
}

/// Returns whether the call had a diff.
bool readDiffs(Tool& tool, const Json& call) {
  bool found = false;
  for (const Json& content : arrayAt(call, "content")) {
    if (textAt(content, "type") == "diff") {
      if (!std::exchange(found, true)) {
        tool.diff.clear();
        tool.diffIsCut = false;
        tool.additions = tool.deletions = 0;
      }
      addPath(tool, textAt(content, "path"));
      addDiff(tool, content);
    }
  }
  return found;
}

void readFields(Tool& tool, const Json& call) {
  // OpenCode asks about a call that leaves the workspace as if it were of no kind.
  if (const std::string& kind = textAt(call, "kind");
      !kind.empty() && (kind != "other" || tool.kind.empty())) {
    tool.kind = kind;
  }
  tool.titleIsCut = tool.titleIsCut && !member(call, "title").is_string();
  tool.name = optionalTextAt(call, "name").value_or(tool.name);
  tool.title = optionalTextAt(call, "title").value_or(tool.title);
  readInput(tool, member(call, "rawInput"));
  for (const Json& location : arrayAt(call, "locations")) {
    addPath(tool, textAt(location, "path"));
  }
  const std::string& status = textAt(call, "status");
  tool.status =
      status == "in_progress" ? ItemStatus::Running : enumFromName<ItemStatus>(status).value_or(tool.status);
}

/// None of them uses the protocol's `name`.
void readDialect(Tool& tool, Dialect dialect, const Json& call) {
  const std::string& id = textAt(call, "toolCallId");
  if (dialect == Dialect::Copilot && tool.kind == "other" &&
      member(member(call, "rawInput"), "agent_type").is_string()) {
    tool.kind = "think";
    tool.name = "task";
  } else if (dialect == Dialect::OpenCode && tool.name.empty()) {
    tool.name = tool.title;
  } else if (dialect == Dialect::Gemini) {
    tool.name = id.substr(0, id.rfind("__"));
    if (tool.name == "exit_plan_mode") {
      tool.kind = "switch_mode";
    } else if (tool.name == "run_shell_command" && !tool.hasCommand) {
      tool.subject = tool.title;
      tool.hasCommand = true;
    }
  }
}

void reportTodos(const Json& input, Output& out) {
  std::vector<core::TodoStep> steps = stepsOf(arrayAt(input, "todos"));
  if (!steps.empty()) {
    out.events.emplace_back(todoUpdate(std::move(steps)));
  }
}

std::optional<std::string> outputOf(const Json& call) {
  std::optional<std::string> output;
  for (const Json& content : arrayAt(call, "content")) {
    if (const auto text = optionalTextAt(member(content, "content"), "text")) {
      output = output ? *output + "\n" + *text : *text;
    }
  }
  if (const Json& raw = member(call, "rawOutput"); !output && !raw.is_null()) {
    return raw.is_string() ? raw.get<std::string>() : optionalTextAt(raw, "output").value_or(dumpJson(raw));
  }
  return output;
}

std::optional<std::int64_t> exitCodeOf(const Json& call) {
  const Json& raw = member(call, "rawOutput");
  for (const Json& part : arrayAt(raw, "contents")) {
    if (textAt(part, "type") == "shell_exit") {
      return integerAt(part, "exitCode");
    }
  }
  const auto code = integerAt(raw, "exitCode");
  return code ? code : integerAt(member(raw, "metadata"), "exit");
}

core::ItemDetail detailOf(const Tool& tool, const Json& call) {
  const std::string& subject = tool.subject.empty() ? tool.title : tool.subject;
  if (tool.kind == "execute") {
    return core::CommandExecution{subject, exitCodeOf(call)};
  }
  if (changesFiles(tool)) {
    return core::FileChange{tool.paths.empty() ? tool.title : tool.paths.front(), tool.additions,
                            tool.deletions};
  }
  if (tool.kind == "think" && (tool.name == "task" || tool.name == "invoke_agent")) {
    return core::Subagent{subject};
  }
  if (tool.kind == "search") {
    return core::FileSearch{subject};
  }
  if (tool.kind == "fetch") {
    return core::WebSearch{{subject}};
  }
  return core::DynamicTool{tool.name.empty() ? tool.title : tool.name, tool.input};
}

void track(State& state, const std::string& id, Tool tool) {
  state.tools.erase(id);
  if (!isOpen(tool.status)) {
    return;
  }
  if (state.tools.size() >= maxTracked) {
    state.tools.erase(state.tools.begin());
  }
  const std::size_t limit = tool.status == ItemStatus::Pending ? maxPendingBytes : maxRememberedBytes;
  const auto shorten = [&](std::string& text, bool& isCut) {
    if (text.size() > limit) {
      text = keepHeadAndTail(text, limit);
      isCut = true;
    }
  };
  // What is tracked is saved.
  core::DynamicTool masked{tool.name + tool.title, std::move(tool.input)};
  core::maskSecrets(masked);
  tool.input = std::move(masked.input);
  shorten(tool.title, tool.titleIsCut);
  shorten(tool.subject, tool.inputIsCut);
  shorten(tool.input, tool.inputIsCut);
  shorten(tool.diff, tool.diffIsCut);
  state.tools.emplace(id, std::move(tool));
}

} // namespace

bool changesFiles(const Tool& tool) {
  return tool.kind == "edit" || tool.kind == "delete" || tool.kind == "move";
}

Tool updateTool(State& state, const Json& call, Output& out) {
  const std::string& id = textAt(call, "toolCallId");
  Tool tool = valueIn(state.tools, id).value_or(Tool{});
  readFields(tool, call);
  readDialect(tool, state.dialect, call);
  if (state.dialect == Dialect::OpenCode && tool.name == "todowrite") {
    reportTodos(member(call, "rawInput"), out);
    track(state, id, tool);
    return tool;
  }
  // Agents report a call that the cancel cut short as completed, or as failed.
  const bool ranToItsEnd = exitCodeOf(call) || (changesFiles(tool) && tool.status == ItemStatus::Completed);
  if (state.turn.interrupting && !isOpen(tool.status) && !ranToItsEnd) {
    tool.status = ItemStatus::Interrupted;
  }
  const bool hasDiff = readDiffs(tool, call);

  core::ItemUpdated update{
      .key = "tool-" + id, .status = tool.status, .title = optionalTextAt(call, "title")};
  if (!changesFiles(tool) || tool.status == ItemStatus::Failed) {
    update.text = outputOf(call);
  } else if (hasDiff) {
    update.text = tool.diff;
  }
  // A bare update of a call that is not open describes nothing, and so opens nothing.
  if (!tool.kind.empty() || !tool.title.empty()) {
    update.detail = detailOf(tool, call);
    track(state, id, tool);
  }
  out.events.emplace_back(std::move(update));
  return tool;
}

std::optional<core::RequestOpened> approvalOf(const Tool& tool) {
  core::RequestOpened request{.tool = tool.name.empty() ? tool.kind : tool.name};
  bool isCut = tool.inputIsCut;
  if (tool.kind == "execute" && !tool.subject.empty()) {
    request.prompt = tool.subject;
  } else {
    const std::string& details = tool.diff.empty() ? tool.input : tool.diff;
    request.prompt = details.empty() ? tool.title : tool.title + "\n" + details;
    isCut = tool.titleIsCut || (tool.diff.empty() ? tool.inputIsCut : tool.diffIsCut);
  }
  if (tool.kind == "execute") {
    request.kind = core::RequestKind::Command;
    request.command = tool.hasCommand ? std::optional(tool.subject) : std::nullopt;
  } else if (changesFiles(tool) || tool.kind == "read") {
    request.kind = changesFiles(tool) ? core::RequestKind::FileChange : core::RequestKind::FileRead;
    request.paths = tool.paths;
  }
  return isCut ? std::nullopt : std::optional(std::move(request));
}

} // namespace t3::drivers::acp
