#pragma once

// What `schedule` and `hook` share: making and changing a task, all but when it runs.

#include "../launch_flags.hpp"
#include "task_display.hpp"

namespace t3::cli {

inline constexpr Rules promptArgument =
    argument("prompt", "Sent at each run, or - for stdin").as(Typed::Message);

T3_RECORD(TaskFlags,
  (ScheduleTask::Args, args, inlined)
  (bool, continues, flag("--continue", "Keep one thread for all runs; the first run starts it"))
  (bool, fresh, flag("--fresh", "Keep one thread, but begin each run without the earlier conversation"))
  (LaunchFlags, launch, inlined));

T3_RECORD(AddTaskFlags,
  (string, project, projectOrFolder)
  (string, text, promptArgument)
  (bool, paused, flag("--paused", "Do not run it until `t3 schedule resume`"))
  (TaskFlags, task, inlined));

T3_RECORD(EditTaskFlags,
  (string, id, scheduleArgument)
  (optional<string>, text, promptArgument.flag("--prompt TEXT", promptArgument.usageHelp))
  (TaskFlags, task, inlined)
  (bool, newThread, flag("--new-thread", "Start a new thread at each run"))
  (bool, build, buildFlag)
  (bool, noPrecheck, flag("--no-precheck", "Remove the precheck"))
  (bool, noVerify, flag("--no-verify", "Remove the check")));

/// Starts a daemon, but only once all that was typed has been checked.
Exit addTask(const Context& context, AddTaskFlags& flags, const Json& schedule);
/// A null `schedule` keeps the one that it has.
Exit editTask(const Context& context, EditTaskFlags& flags, const ScheduleView& before, const Json& schedule);

/// For a flag that removes what another one sets.
Result<> checkRemoval(std::string_view name, bool areBothGiven);

} // namespace t3::cli
