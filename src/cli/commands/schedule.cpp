// `t3 schedule`. All but `add` and `run` are for webhook tasks too.

#include "../command.hpp"
#include "../inbox.hpp"
#include "../table.hpp"
#include "../waiting.hpp"
#include "task_flags.hpp"
#include "timing_flags.hpp"

namespace t3::cli {
namespace {

constexpr std::size_t maxDetailCharacters = 200;

T3_RECORD(AddScheduleFlags, (TimingFlags, timing, inlined) (AddTaskFlags, add, inlined));
T3_RECORD(EditScheduleFlags, (TimingFlags, timing, inlined) (EditTaskFlags, edit, inlined));

Exit addSchedule(const Context& context, AddScheduleFlags& flags) {
  T3_LET(schedule, readTiming(flags.timing, nullptr));
  return addTask(context, flags.add, schedule);
}

Exit editSchedule(const Context& context, EditScheduleFlags& flags) {
  T3_LET(before, readTask(context, flags.edit.id));
  T3_LET(schedule, readTiming(flags.timing, before.raw["schedule"]));
  return editTask(context, flags.edit, before, schedule);
}

void printListedTask(const ScheduleView& task) {
  printLine("{}  {:<24}  {:<9}  {} ({})", shortId(task.scheduledTaskId.value),
            task.enabled ? task.nextRunAt.transform(formatTime).value_or("-") : "paused",
            nameOf(task.lastRunStatus), task.title, task.description);
}

vector<string> listedTaskRow(const ScheduleView& task) {
  return {shortId(task.scheduledTaskId.value),
          task.enabled ? task.nextRunAt.transform(describeLocalTime).value_or("") : "paused",
          task.lastRunAt ? fmt::format("{}, {}", nameOf(task.lastRunStatus), describeAge(*task.lastRunAt))
                         : "",
          task.title, task.description};
}

template <bool OnlyHooks>
Exit listTasks(const Context& context, const ScheduleList::Args& args) {
  T3_LET(found, context.listAll<ScheduleList>("tasks", args));
  Json listed = Json::array();
  for (std::size_t index = 0; index < found.tasks.size(); ++index) {
    if (!OnlyHooks || std::holds_alternative<core::Webhook>(found.tasks[index].schedule)) {
      listed.push_back(std::move(found.raw["tasks"][index]));
    }
  }
  std::erase_if(found.tasks, [](const ScheduleView& task) {
    return OnlyHooks && !std::holds_alternative<core::Webhook>(task.schedule);
  });
  if (context.drawsTables() && !found.tasks.empty()) {
    printText(drawTable({{"ID"}, {"NEXT RUN"}, {"LAST RUN", 0, 1}, {"TITLE", 16}, {"WHEN", 16}},
                        mapped(found.tasks, listedTaskRow)));
  } else {
    context.list(listed, found.tasks, printListedTask,
                 OnlyHooks ? "There are no webhook tasks. Make one with `t3 hook add`."
                           : "There are no tasks. Make one with `t3 schedule add` or `t3 hook add`.");
  }
  if (!context.json && std::ranges::any_of(found.tasks, &ScheduleView::enabled)) {
    warnIfNoDaemon(context);
  }
  return {};
}

T3_RECORD(ShowTaskFlags,
  (string, id, scheduleArgument)
  (bool, withUrl, flag("--url", "Also print a webhook's URL, which holds its token")));

Exit showTask(const Context& context, const ShowTaskFlags& flags) {
  T3_LET(task, readTask(context, flags.id, flags.withUrl));
  context.json ? printJson(task.raw) : printText(describeTask(task));
  return {};
}

template <bool Enabled>
Exit switchTask(const Context& context, const OneSchedule& named) {
  T3_LET(before, readTask(context, named.scheduledTaskId));
  T3_LET(task, context.callOnce<ScheduleTask>(
                   {.scheduledTaskId = before.scheduledTaskId.value, .enabled = Enabled}));
  context.report(task.raw, describeChange(Enabled ? "Resumed" : "Paused", task));
  printTaskWarnings(context, task);
  return {};
}

T3_RECORD(RunTaskFlags, (ScheduleRun::Args, args, inlined) (WaitFlags, waiting, inlined));

Exit runTask(const Context& context, const RunTaskFlags& flags) {
  T3_LET(waits, asksToWait(flags.waiting));
  // A wrong id starts no daemon.
  T3_LET(task, readTask(context, flags.args.taskId));
  T3_LET(sent, context.callOnce<ScheduleRun>({task.scheduledTaskId.value, flags.args.clientRequestId}));
  const string threadId = sent.threadId.value_or(core::ThreadId{}).value;
  if (sent.runId && waits) {
    printNote("Thread " + threadId);
    return waitForRun(context, {threadId, sent.runId.optional()}, flags.waiting);
  }
  if (sent.runId) {
    return context.report(sent.raw, threadId);
  }
  if (context.json) {
    printJson(sent.raw);
  }
  if (sent.status == core::FiringStatus::Pending) {
    printNote("It has not been sent yet. `{}` will show how it went.",
              context.suggest({"schedule", "history", flags.args.taskId}));
    return waits ? ExitCode::TimedOut : ExitCode::Success;
  }
  printNote("Run {}: {}", nameOf(sent.status), sent.detail.value_or(""));
  return ExitCode::Failure;
}

Exit removeTask(const Context& context, const OneSchedule& named) {
  T3_LET(task, readTask(context, named.scheduledTaskId));
  T3_LET(result, context.call<ScheduleDelete>({task.scheduledTaskId.value}));
  return context.report(result.raw,
                        fmt::format("Removed task {} ({}).", task.scheduledTaskId.value, task.title));
}

Exit showHistory(const Context& context, const ScheduleHistory::Args& args) {
  T3_LET(page, context.call<ScheduleHistory>(args));
  const auto print = [&](const core::Firing& run) {
    printLine(trim(fmt::format("{}  {}{:<8}  {:<11}  {}{}", formatTime(run.slot),
                               args.scheduledTaskId ? "" : shortId(run.scheduledTaskId.value) + "  ",
                               nameOf(run.kind), nameOf(run.status),
                               run.threadId ? "thread " + shortId(run.threadId->value) + "  " : "",
                               ellipsize(oneLine(run.detail.value_or("")), maxDetailCharacters))));
  };
  context.list(page.raw["runs"], page.runs, print, "There are no runs yet.");
  noteOlderEntries(context, page.nextCursor.has_value(), args.limit);
  return {};
}

} // namespace

Commands scheduleCommands() {
  return {
      command<addSchedule>("schedule add", "Run a prompt at set times"),
      command<ScheduleList, listTasks<false>>("schedule list", "List the scheduled and webhook tasks"),
      command<ScheduleList, showTask>("schedule show", "Print a scheduled task"),
      command<editSchedule>("schedule edit", "Change a scheduled task"),
      command<ScheduleTask, switchTask<false>>("schedule pause", "Keep a task from running"),
      command<ScheduleTask, switchTask<true>>("schedule resume", "Let a paused task run again"),
      command<ScheduleRun, runTask>("schedule run", "Run a scheduled task now"),
      command<ScheduleDelete, removeTask>("schedule remove", "Delete a scheduled task"),
      command<ScheduleHistory, showHistory>("schedule history",
                                            "List the slots of a task, and how each went"),
      command<ScheduleList, listTasks<true>>("hook list", "List the webhook tasks"),
  };
}

} // namespace t3::cli
