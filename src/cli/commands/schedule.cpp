// `t3 schedule`. All but `add` and `run` are for webhook tasks too.

#include "../inbox.hpp"
#include "../lookup.hpp"
#include "../output.hpp"
#include "../waiting.hpp"
#include "commands.hpp"
#include "task_display.hpp"
#include "task_options.hpp"
#include "timing_options.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::cli {
namespace {

constexpr std::size_t maxDetailCharacters = 200;

bool isEnabled(const Json& task) {
  return flagAt(task, "enabled");
}

Result<ExitCode> listTasks(const Context& context, const std::optional<std::string>& project) {
  Json arguments = Json::object();
  if (project) {
    T3_LET(found, findProject(context, *project));
    arguments["projectId"] = textAt(found, "id");
  }
  T3_LET(tasks, listAll(context, "list_scheduled_tasks", arguments, "tasks"));
  if (context.json) {
    printJson(tasks);
    return ExitCode::Success;
  }
  for (const Json& task : tasks) {
    printLine(fmt::format("{}  {:<24}  {:<9}  {} ({})", shortId(textAt(task, "scheduledTaskId")),
                          isEnabled(task) ? optionalTextAt(task, "nextRunAt").value_or("-") : "paused",
                          textAt(task, "lastRunStatus"), textAt(task, "title"), textAt(task, "description")));
  }
  if (tasks.empty()) {
    printNote("There are no tasks. Make one with `t3 schedule add` or `t3 hook add`.");
  } else if (std::ranges::any_of(tasks, isEnabled)) {
    warnIfNoDaemon(context);
  }
  return ExitCode::Success;
}

Result<ExitCode> parseAndSwitch(Parser& parser, bool enabled) {
  std::string id;
  parser.argument("task", id, taskHelp);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(before, readTask(context, id));
    const Json arguments{{"scheduledTaskId", textAt(before, "scheduledTaskId")}, {"enabled", enabled}};
    T3_LET(task, enabled ? context.callOnce("schedule_task", arguments, std::nullopt)
                         : context.call("schedule_task", arguments, WithoutDaemon::UseStore));
    context.report(task, describeChange(enabled ? "Resumed" : "Paused", task));
    printTaskWarnings(context, task);
    return ExitCode::Success;
  });
}

Result<ExitCode> runTask(const Context& context, const std::string& id, const WaitOptions& wait,
                         const std::optional<std::string>& key) {
  T3_LET(waiting, wait.check());
  T3_LET(task, readTask(context, id));
  T3_LET(sent,
         context.callOnce("run_scheduled_task_now", {{"taskId", textAt(task, "scheduledTaskId")}}, key));
  const std::string& threadId = textAt(sent, "threadId");
  const auto runId = optionalTextAt(sent, "runId");
  if (runId && waiting) {
    printNote("Thread " + threadId);
    return waitForRun(context, {.threadId = threadId, .runId = runId}, *waiting);
  }
  if (runId) {
    context.report(sent, threadId);
    return ExitCode::Success;
  }
  if (context.json) {
    printJson(sent);
  }
  if (textAt(sent, "status") == "pending") {
    printNote(fmt::format("It has not been sent yet. `{}` will show how it went.",
                          context.suggest({"schedule", "history", id})));
    return waiting ? ExitCode::TimedOut : ExitCode::Success;
  }
  printNote(fmt::format("Run {}: {}", textAt(sent, "status"), textAt(sent, "detail")));
  return ExitCode::Failure;
}

std::string describeRun(const Json& run, bool withTask) {
  const auto thread = optionalTextAt(run, "threadId");
  return fmt::format("{}  {}{:<8}  {:<11}  {}{}", textAt(run, "slot"),
                     withTask ? shortId(textAt(run, "scheduledTaskId")) + "  " : "", textAt(run, "kind"),
                     textAt(run, "status"), thread ? "thread " + shortId(*thread) + "  " : "",
                     ellipsize(oneLine(textAt(run, "detail")), maxDetailCharacters));
}

} // namespace

Result<ExitCode> scheduleAddCommand(Parser& parser) {
  TimingOptions timing;
  TaskOptions task;
  timing.declare(parser);
  task.declareAdd(parser);
  return parser.run([&](const Context& context) {
    return task.add(context, [&](const Json& before) { return timing.read(before); });
  });
}

Result<ExitCode> scheduleEditCommand(Parser& parser) {
  TimingOptions timing;
  TaskOptions task;
  timing.declare(parser);
  task.declareEdit(parser);
  return parser.run([&](const Context& context) {
    return task.edit(context, [&](const Json& before) { return timing.read(before); });
  });
}

Result<ExitCode> scheduleListCommand(Parser& parser) {
  std::optional<std::string> project;
  parser.argument("project", project, "A project's id, or a path in it. Default: all projects");
  return parser.run([&](const Context& context) { return listTasks(context, project); });
}

Result<ExitCode> scheduleShowCommand(Parser& parser) {
  std::string id;
  bool withUrl = false;
  parser.argument("task", id, taskHelp);
  parser.flag("--url", withUrl, "Also print a webhook's URL, which holds its token");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(task, readTask(context, id, withUrl));
    context.json ? printJson(task) : printText(describeTask(task));
    return ExitCode::Success;
  });
}

Result<ExitCode> schedulePauseCommand(Parser& parser) {
  return parseAndSwitch(parser, false);
}

Result<ExitCode> scheduleResumeCommand(Parser& parser) {
  return parseAndSwitch(parser, true);
}

Result<ExitCode> scheduleRunCommand(Parser& parser) {
  std::string id;
  WaitOptions wait;
  std::optional<std::string> key;
  parser.argument("task", id, taskHelp);
  parser.option("--key KEY", key, "Repeating the command with this key makes no second run");
  wait.declare(parser);
  return parser.run([&](const Context& context) { return runTask(context, id, wait, key); });
}

Result<ExitCode> scheduleRemoveCommand(Parser& parser) {
  std::string id;
  parser.argument("task", id, taskHelp);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(task, readTask(context, id));
    const std::string& wholeId = textAt(task, "scheduledTaskId");
    T3_LET(result,
           context.call("delete_scheduled_task", {{"scheduledTaskId", wholeId}}, WithoutDaemon::UseStore));
    context.report(result, fmt::format("Removed task {} ({}).", wholeId, textAt(task, "title")));
    return ExitCode::Success;
  });
}

Result<ExitCode> scheduleHistoryCommand(Parser& parser) {
  std::optional<std::string> id;
  LogOptions log;
  parser.argument("task", id, "Its id, or the start of it. Default: all tasks");
  log.declare(parser);
  return parser.run([&](const Context& context) {
    Json arguments = Json::object();
    setIfGiven(arguments, "scheduledTaskId", id);
    return log.print(context, "schedule_history", arguments, "runs",
                     [&](const Json& run) { return describeRun(run, !id); });
  });
}

} // namespace t3::cli
