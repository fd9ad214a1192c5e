#include "task_display.hpp"

#include "../input.hpp"
#include "../output.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

constexpr std::uint64_t maxLogEntries = 1000;

std::string describeState(const Json& task) {
  if (!flagAt(task, "enabled")) {
    return std::string(trim("paused. " + textAt(task, "pausedReason")));
  }
  const auto next = optionalTextAt(task, "nextRunAt");
  return next ? fmt::format("next run at {}.", *next) : "on.";
}

std::string describeBinding(const Json& task) {
  if (textAt(task, "threadMode") == "new_thread") {
    return "a new one at each run";
  }
  return optionalTextAt(task, "boundThreadId").value_or("the first run starts it") +
         (flagAt(task, "freshSession") ? ", with a fresh session at each run" : "");
}

/// A task with a thread runs as that thread does.
std::string describeLaunch(const Json& task) {
  const Json& model = member(task, "modelSelection");
  const Json& strategy = member(task, "workspaceStrategy");
  return fieldLine("Model", textAt(model, "instanceId") + " " + textAt(model, "model")) +
         fieldLine("Mode", textAt(task, "runtimeMode") +
                               (textAt(task, "interactionMode") == "plan" ? ", plan" : "")) +
         fieldLine("Sandbox", textAt(task, "sandbox")) + fieldLine("Network", textAt(task, "network")) +
         fieldLine("Works in",
                   textAt(strategy, "type") == "worktree"
                       ? "a new worktree from " +
                             optionalTextAt(strategy, "baseRef").value_or("the default branch")
                       : optionalTextAt(strategy, "worktreePath").value_or("the project's folder")) +
         fieldLine("Check", textAt(member(task, "verify"), "command"));
}

std::string describeSignature(const Json& signature) {
  if (signature.is_null()) {
    return "none";
  }
  return optionalTextAt(signature, "scheme")
      .value_or(fmt::format("{}: {}<HMAC-SHA256 in {}>", textAt(signature, "header"),
                            textAt(signature, "prefix"), textAt(signature, "encoding")));
}

std::string describeHook(const Json& hook) {
  std::string lines = fieldLine("Signature", describeSignature(member(hook, "signature")));
  for (const Json& filter : arrayAt(hook, "filters")) {
    lines += fieldLine("Filter", describeFilter(filter));
  }
  const Json& dedupe = member(hook, "dedupe");
  lines += fieldLine("Replay key", textAt(dedupe, "replayKey"));
  if (const auto key = optionalTextAt(dedupe, "coalesceKey")) {
    lines += fieldLine("Coalesce key", fmt::format("{}, for {}s", *key,
                                                   integerAt(dedupe, "coalesceWindowSeconds").value_or(0)));
  }
  const auto age = integerAt(hook, "maxDeliveryAgeMinutes");
  return lines + fieldLine("Age limit", age ? fmt::format("{}m", *age) : "");
}

} // namespace

Result<Json> readTask(const Context& context, const std::string& id, bool withUrl) {
  T3_LET(list, context.callRetrying("list_scheduled_tasks",
                                    {{"scheduledTaskId", cleanUtf8(id)}, {"revealUrl", withUrl}},
                                    WithoutDaemon::UseStore));
  return arrayAt(list, "tasks").at(0);
}

std::string describeChange(std::string_view done, const Json& task) {
  return fmt::format("{} task {} ({}): {}, {}", done, textAt(task, "scheduledTaskId"), textAt(task, "title"),
                     textAt(task, "description"), describeState(task));
}

std::string describeTask(const Json& task) {
  const Json& schedule = member(task, "schedule");
  std::string lines =
      fieldLine("Task", textAt(task, "scheduledTaskId")) + fieldLine("Title", textAt(task, "title")) +
      fieldLine("Project", textAt(task, "projectId")) + fieldLine("Schedule", textAt(task, "description")) +
      fieldLine("State", describeState(task)) + fieldLine("URL", textAt(task, "webhookUrl")) +
      (textAt(schedule, "type") == "webhook" ? describeHook(schedule) : "") +
      fieldLine("Thread", describeBinding(task)) +
      (member(task, "boundThreadId").is_null() ? describeLaunch(task) : "");
  if (const auto at = optionalTextAt(task, "lastRunAt")) {
    lines += fieldLine("Last run", trim(fmt::format("{}, {}. {}", *at, textAt(task, "lastRunStatus"),
                                                    textAt(task, "lastRunError"))));
  }
  lines += fieldLine("Runs", std::to_string(integerAt(task, "runCount").value_or(0)));
  if (const auto precheck = optionalTextAt(task, "precheck")) {
    lines += flagAt(task, "precheckApproved") ? "Precheck:\n" : "Precheck, not approved:\n";
    lines += quotedLines(*precheck);
  }
  return lines + "Prompt:\n" + quotedLines(textAt(task, "prompt"));
}

std::string describeFilter(const Json& filter) {
  const std::string& path = textAt(filter, "path");
  const std::string& op = textAt(filter, "op");
  if (op == "exists") {
    return path + " exists";
  }
  if (op == "in") {
    return path + " in " + joinedTexts(arrayAt(filter, "value"));
  }
  return path + (op == "equals" ? " = " : op == "notEquals" ? " != " : " ^= ") + textAt(filter, "value");
}

std::string fieldLine(std::string_view label, std::string_view value) {
  return value.empty() ? "" : fmt::format("{:<14}{}\n", std::string(label) + ':', plainLine(value));
}

std::string joinedTexts(const Json& texts) {
  std::string line;
  for (const Json& text : texts) {
    line += (line.empty() ? "" : ", ") + text.get<std::string>();
  }
  return line;
}

void printTaskWarnings(const Context& context, const Json& task) {
  if (!flagAt(task, "enabled")) {
    return;
  }
  if (!flagAt(task, "precheckApproved", true)) {
    printNote("Its runs are skipped until a person approves the precheck, in `t3 inbox`.");
  }
  warnIfNoDaemon(context);
}

void warnIfNoDaemon(const Context& context) {
  if (const auto daemon = findDaemon(context.layout); daemon && !*daemon) {
    printNote(fmt::format("No daemon is running, so nothing happens by itself. Start one with `{}`.",
                          context.suggest({"restart"})));
  }
}

void LogOptions::declare(Parser& parser) {
  parser.option("--limit COUNT", limit, "How many of the newest; 50 by default");
}

Result<ExitCode> LogOptions::print(const Context& context, std::string_view operation, Json arguments,
                                   std::string_view key,
                                   const std::function<std::string(const Json&)>& describe) const {
  T3_LET(count, parseNumber("--limit", limit.value_or("50"), maxLogEntries, 1));
  arguments["limit"] = count;
  T3_LET(page, context.callRetrying(operation, arguments, WithoutDaemon::UseStore));
  const Json& entries = arrayAt(page, key);
  if (context.json) {
    printJson(entries);
    return ExitCode::Success;
  }
  for (const Json& entry : entries) {
    printLine(trim(describe(entry)));
  }
  if (entries.empty()) {
    printNote(fmt::format("There are no {} yet.", key));
  } else if (!member(page, "nextCursor").is_null() && count < maxLogEntries) {
    printNote("There are older ones. Raise --limit to see them.");
  }
  return ExitCode::Success;
}

} // namespace t3::cli
