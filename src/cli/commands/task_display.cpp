#include "task_display.hpp"

namespace t3::cli {
namespace {

string describeState(const ScheduleView& task) {
  if (!task.enabled) {
    return string(trim("paused. " + task.pausedReason.value_or("")));
  }
  return task.nextRunAt ? fmt::format("next run at {}.", formatTime(*task.nextRunAt)) : "on.";
}

string describeBinding(const ScheduleView& task) {
  if (task.threadMode == core::ThreadMode::NewThread) {
    return "a new one at each run";
  }
  return (task.boundThreadId ? task.boundThreadId->value : "the first run starts it") +
         (task.freshSession ? ", with a fresh session at each run" : "");
}

/// A task with a thread runs as that thread does.
string describeLaunch(const ScheduleView& task) {
  const core::WorkspaceStrategy& strategy = task.workspaceStrategy;
  return fieldLine("Model", task.modelSelection.instanceId + " " + task.modelSelection.model) +
         fieldLine("Mode", string(nameOf(task.runtimeMode)) +
                               (task.interactionMode == core::InteractionMode::Plan ? ", plan" : "")) +
         fieldLine("Sandbox", nameOf(task.sandbox)) + fieldLine("Network", nameOf(task.network)) +
         fieldLine("Works in", strategy.type == core::StrategyType::Worktree
                                   ? "a new worktree from " + strategy.baseRef.value_or("the default branch")
                                   : strategy.worktreePath.value_or("the project's folder")) +
         fieldLine("Check", task.verify ? task.verify->command : "") +
         fieldLine("Budget", task.caps.maxCostUsd ? fmt::format("${:g}", *task.caps.maxCostUsd) : "") +
         fieldLine("Max tokens", task.caps.maxTokens ? std::to_string(*task.caps.maxTokens) : "") +
         fieldLine("Deadline", task.caps.deadlineMs ? fmt::format("{}s", *task.caps.deadlineMs / 1000) : "");
}

string describeSignature(const core::Signature& signature) {
  return signature.scheme ? string(nameOf(*signature.scheme))
                          : fmt::format("{}: {}<HMAC-SHA256 in {}>", signature.header.value_or(""),
                                        signature.prefix.value_or(""),
                                        nameOf(signature.encoding.value_or(core::DigestEncoding::Hex)));
}

string describeHook(const core::Webhook& hook) {
  string lines = fieldLine("Signature", hook.signature ? describeSignature(*hook.signature) : "none");
  for (const core::Filter& filter : hook.filters) {
    lines += fieldLine("Filter", describeFilter(filter));
  }
  const core::Dedupe dedupe = hook.dedupe.value_or(core::Dedupe{});
  lines += fieldLine("Replay key", dedupe.replayKey.value_or(""));
  if (dedupe.coalesceKey) {
    lines += fieldLine("Coalesce key",
                       fmt::format("{}, for {}s", *dedupe.coalesceKey, dedupe.coalesceWindowSeconds));
  }
  const auto& age = hook.maxDeliveryAgeMinutes;
  return lines + fieldLine("Age limit", age ? fmt::format("{}m", *age) : "");
}

} // namespace

Result<Answer<ScheduleView>> readTask(const Context& context, const string& id, bool withUrl) {
  T3_LET(list, context.call<ScheduleList>({.scheduledTaskId = id, .revealUrl = withUrl}));
  return Answer<ScheduleView>{list.tasks.at(0), list.raw["tasks"][0]};
}

string describeChange(std::string_view done, const ScheduleView& task) {
  return fmt::format("{} task {} ({}): {}, {}", done, task.scheduledTaskId.value, task.title,
                     task.description, describeState(task));
}

string describeTask(const ScheduleView& task) {
  const auto* hook = std::get_if<core::Webhook>(&task.schedule);
  string lines = fieldLine("Task", task.scheduledTaskId.value) + fieldLine("Title", task.title) +
                 fieldLine("Project", task.projectId.value) + fieldLine("Schedule", task.description) +
                 fieldLine("State", describeState(task)) + fieldLine("URL", task.webhookUrl.value_or("")) +
                 (hook != nullptr ? describeHook(*hook) : "") + fieldLine("Thread", describeBinding(task)) +
                 (task.boundThreadId ? "" : describeLaunch(task));
  if (task.lastRunAt) {
    lines +=
        fieldLine("Last run", trim(fmt::format("{}, {}. {}", formatTime(*task.lastRunAt),
                                               nameOf(task.lastRunStatus), task.lastRunError.value_or(""))));
  }
  lines += fieldLine("Runs", std::to_string(task.runCount));
  if (task.precheck) {
    lines +=
        (task.precheckApproved ? "Precheck:\n" : "Precheck, not approved:\n") + quotedLines(*task.precheck);
  }
  return lines + "Prompt:\n" + quotedLines(task.prompt);
}

string describeFilter(const core::Filter& filter) {
  using enum core::FilterOp;
  if (filter.op == Exists || !filter.value) {
    return filter.path + " exists";
  }
  if (const auto* values = std::get_if<vector<string>>(&*filter.value)) {
    return fmt::format("{} in {}", filter.path, fmt::join(*values, ", "));
  }
  return filter.path +
         (filter.op == Equals      ? " = "
          : filter.op == NotEquals ? " != "
                                   : " ^= ") +
         std::get<string>(*filter.value);
}

std::string fieldLine(std::string_view label, std::string_view value) {
  return value.empty() ? "" : fmt::format("{:<14}{}\n", std::string(label) + ':', plainLine(value));
}

void printTaskWarnings(const Context& context, const ScheduleView& task) {
  if (!task.enabled) {
    return;
  }
  if (!task.precheckApproved) {
    printNote("Its runs are skipped until a person approves the precheck, in `t3 inbox`.");
  }
  warnIfNoDaemon(context);
}

void warnIfNoDaemon(const Context& context) {
  if (const auto running = findDaemon(context.layout); running && !*running && !context.environment) {
    printNote("No daemon is running, so nothing happens by itself. Start one with `{}`.",
              context.suggest({"restart"}));
  }
}

void noteOlderEntries(const Context& context, bool hasMore, Int limit) {
  if (!context.json && hasMore && limit < logPage.ceiling) {
    printNote("There are older ones. Raise --limit to see them.");
  }
}

} // namespace t3::cli
