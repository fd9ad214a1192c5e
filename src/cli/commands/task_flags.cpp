#include "task_flags.hpp"

#include "../lookup.hpp"

namespace t3::cli {
namespace {

/// The top of the checkout that the folder is in, or else the folder.
Path checkoutOf(const Path& folder) {
  for (Path above = folder; above.has_relative_path(); above = above.parent_path()) {
    if (pathExists(above / ".git")) {
      return above;
    }
  }
  return folder;
}

Result<string> findOrRegister(const Context& context, const string& argument) {
  T3_LET(folder, projectFolder(argument));
  auto id = findProjectId(context, argument);
  if (id || !folder || id.error().code != ErrorCode::ProjectNotFound) {
    return id;
  }
  // With --no-start the task would be refused, so no project is made for it.
  T3_TRY(context.reach(Needs::LastingDaemon));
  const Path root = checkoutOf(fs::canonical(*folder));
  T3_LET(made, context.callOnce<ProjectCreate>(
                   {{(root.has_filename() ? root.filename() : root).string(), root.string()}}));
  printRegistered(made.project);
  return made.project.id.value;
}

Result<> applyTaskFlags(TaskFlags& flags, bool build) {
  ScheduleTask::Args& args = flags.args;
  T3_TRY(applyLaunchFlags(flags.launch, args.setup));
  T3_LET(interactionMode, interactionModeOf(flags.launch.plan, build));
  args.setup.interactionMode = interactionMode;
  if (args.threadId && !encodeArguments(args.setup).empty()) {
    return invalid("With --thread, runs have that thread's model, modes, folder, check and sandbox. Leave "
                   "those flags out, or use --continue.");
  }
  if (flags.continues && flags.fresh) {
    return invalid("--continue and --fresh both say whether a run knows the earlier ones. Keep one.");
  }
  args.threadMode = onlyIf(flags.continues || flags.fresh,
                           flags.fresh ? core::ThreadMode::FreshSession : core::ThreadMode::Continue);
  return {};
}

Result<> applyRemovals(EditTaskFlags& flags) {
  ScheduleTask::Args& args = flags.task.args;
  if (flags.newThread && (args.threadId || args.threadMode)) {
    return invalid("--new-thread keeps no thread, and --thread, --continue and --fresh do. Choose one way.");
  }
  T3_TRY(checkRemoval("--no-precheck", flags.noPrecheck && args.precheck));
  T3_TRY(checkRemoval("--no-verify", flags.noVerify && args.setup.verify));
  if (flags.newThread) {
    args.threadMode = core::ThreadMode::NewThread;
  }
  if (flags.noPrecheck) {
    args.precheck.emplace(std::nullopt);
  }
  if (flags.noVerify) {
    args.setup.verify.emplace(std::nullopt);
  }
  return {};
}

} // namespace

Result<> checkRemoval(std::string_view name, bool areBothGiven) {
  return areBothGiven ? invalid("{} takes away what another flag here sets. Keep one of the two.", name)
                      : Result<>();
}

Exit addTask(const Context& context, AddTaskFlags& flags, const Json& schedule) {
  ScheduleTask::Args& args = flags.task.args;
  T3_TRY(applyTaskFlags(flags.task, false));
  T3_LET(projectId,
         args.threadId ? findProjectId(context, flags.project) : findOrRegister(context, flags.project));
  args.schedule.emplace(schedule);
  args.prompt = flags.text;
  args.projectId = projectId;
  args.enabled = !flags.paused;
  if (!args.threadId) {
    // Also from an agent's shell, whose tools have other defaults.
    args.bindToCurrentThread = false;
    args.inProjectFolder = true;
    args.variables = variablesToPass(context);
  }
  T3_LET(task, context.callOnce<ScheduleTask>(args));
  context.report(task.raw, task.webhookUrl.value_or(task.scheduledTaskId.value));
  if (!context.json) {
    printNote(describeChange("Added", task));
  }
  if (const auto* hook = std::get_if<core::Webhook>(&task.schedule); hook != nullptr && !hook->signature) {
    printNote("It checks no signature, so whoever learns its URL can start an agent and write to it. "
              "`t3 hook edit --help` shows how to add one.");
  }
  printTaskWarnings(context, task);
  return {};
}

Exit editTask(const Context& context, EditTaskFlags& flags, const ScheduleView& before,
              const Json& schedule) {
  ScheduleTask::Args& args = flags.task.args;
  T3_TRY(applyTaskFlags(flags.task, flags.build));
  T3_TRY(applyRemovals(flags));
  args.schedule = onlyIf(!schedule.is_null(), schedule);
  args.prompt = flags.text;
  if (encodeArguments(args).empty()) {
    return invalid("No flag says what to change. See --help.");
  }
  args.scheduledTaskId = before.scheduledTaskId.value;
  T3_LET(task, context.call<ScheduleTask>(args));
  context.report(task.raw, describeChange("Changed", task));
  printTaskWarnings(context, task);
  return {};
}

} // namespace t3::cli
