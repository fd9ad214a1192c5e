#include "task_options.hpp"

#include "../input.hpp"
#include "../lookup.hpp"
#include "../output.hpp"
#include "task_display.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

Json inProjectFolder() {
  return {{"type", "root"}};
}

/// The top of the checkout that the folder is in, or else the folder.
Path checkoutOf(const Path& folder) {
  for (Path above = folder; above.has_relative_path(); above = above.parent_path()) {
    if (pathExists(above / ".git")) {
      return above;
    }
  }
  return folder;
}

Result<Json> findOrRegister(const Context& context, const std::string& argument) {
  T3_LET(folder, projectFolder(argument));
  auto project = findProject(context, argument);
  if (project || !folder || project.error().code != ErrorCode::ProjectNotFound) {
    return project;
  }
  const Path root = checkoutOf(std::filesystem::canonical(*folder));
  T3_LET(made, context.callOnce("t3_project_create",
                                {{"workspaceRoot", root.string()},
                                 {"title", root.has_filename() ? root.filename().string() : root.string()}},
                                std::nullopt));
  printNote(fmt::format("Registered project {} ({}) at {}.", textAt(made, "id"), textAt(made, "title"),
                        textAt(made, "workspaceRoot")));
  return std::move(made);
}

} // namespace

Result<> removeIfAsked(Json& object, const char* key, const Json& none, bool asked, std::string_view flag) {
  if (asked && object.contains(key)) {
    return invalid("{} takes away what another flag here sets. Keep one of the two.", flag);
  }
  if (asked) {
    object[key] = none;
  }
  return {};
}

void TaskOptions::declareAdd(Parser& parser) {
  parser.argument("project", project_, "A project's id, or any path; a new folder is registered");
  parser.argument("prompt", prompt_, "Sent at each run, or - for stdin");
  parser.flag("--paused", paused_, "Do not run it until `t3 schedule resume`");
  parser.option("--key KEY", key_, "Repeating the command with this key makes no second task");
  declareShared(parser);
}

void TaskOptions::declareEdit(Parser& parser) {
  parser.argument("task", task_, taskHelp);
  parser.option("--prompt TEXT", newPrompt_, "Sent at each run, or - for stdin");
  declareShared(parser);
  parser.flag("--new-thread", newThread_, "Start a new thread at each run");
  parser.flag("--build", modes_.build, "Leave plan mode");
  parser.flag("--no-worktree", noWorktree_, "Work in the project's folder");
  parser.flag("--no-precheck", noPrecheck_, "Remove the precheck");
  parser.flag("--no-verify", noVerify_, "Remove the check");
}

void TaskOptions::declareShared(Parser& parser) {
  parser.option("--title TITLE", title_, "Default: the prompt's first line");
  parser.option("--thread THREAD", thread_, "Send each run to this thread, instead of starting one");
  parser.flag("--continue", continues_, "Keep one thread for all runs; the first run starts it");
  parser.flag("--fresh", fresh_, "Keep one thread, but begin each run without the earlier conversation");
  parser.option("--precheck COMMAND", precheck_, "Skip the run unless this exits with 0");
  model_.declare(parser);
  modes_.declare(parser);
  worktree_.declare(parser);
  safeguards_.declare(parser);
}

Result<> TaskOptions::addBinding(Json& arguments) const {
  if (continues_ && fresh_) {
    return invalid("--continue and --fresh both say whether a run knows the earlier ones. Keep one.");
  }
  if (newThread_ && (thread_ || continues_ || fresh_)) {
    return invalid("--new-thread keeps no thread, and --thread, --continue and --fresh do. Choose one way.");
  }
  setIfGiven(arguments, "threadId", thread_);
  if (newThread_ || continues_ || fresh_) {
    arguments["threadMode"] = newThread_ ? "new_thread" : fresh_ ? "fresh_session" : "continue";
  }
  return {};
}

Result<> TaskOptions::addRemovals(Json& arguments) const {
  T3_TRY(removeIfAsked(arguments, "workspaceStrategy", inProjectFolder(), noWorktree_, "--no-worktree"));
  T3_TRY(removeIfAsked(arguments, "precheck", nullptr, noPrecheck_, "--no-precheck"));
  return removeIfAsked(arguments, "verify", nullptr, noVerify_, "--no-verify");
}

Result<Json> TaskOptions::sharedArguments() const {
  Json arguments = Json::object();
  if (!model_.options.empty() && !model_.provider && !model_.model) {
    return invalid("--option belongs to a model. Add --provider or --model.");
  }
  T3_TRY(model_.addTo(arguments));
  T3_TRY(modes_.addTo(arguments));
  T3_TRY(worktree_.addTo(arguments));
  T3_TRY(safeguards_.addTo(arguments));
  if (thread_ && !arguments.empty()) {
    return invalid("With --thread, runs have that thread's model, modes, folder, check and sandbox. Leave "
                   "those flags out, or use --continue.");
  }
  T3_TRY(addBinding(arguments));
  T3_TRY(title_ ? checkTitle(*title_) : Result<>());
  setIfGiven(arguments, "title", title_);
  setIfGiven(arguments, "precheck", precheck_);
  return arguments;
}

Result<ExitCode> TaskOptions::add(const Context& context, const ScheduleReader& readSchedule) const {
  T3_LET(arguments, sharedArguments());
  T3_LET(schedule, readSchedule(nullptr));
  T3_LET(prompt, readMessage(prompt_));
  T3_LET(project, thread_ ? findProject(context, project_) : findOrRegister(context, project_));
  arguments.update({{"schedule", schedule},
                    {"prompt", prompt},
                    {"projectId", textAt(project, "id")},
                    {"enabled", !paused_}});
  if (!thread_) {
    // Also from an agent's shell, whose tools have other defaults.
    arguments["bindToCurrentThread"] = false;
    arguments["inProjectFolder"] = true;
    addOwnVariables(context, arguments);
  }
  T3_LET(task, context.callOnce("schedule_task", arguments, key_));
  const auto url = optionalTextAt(task, "webhookUrl");
  context.report(task, url.value_or(textAt(task, "scheduledTaskId")));
  if (!context.json) {
    printNote(describeChange("Added", task));
  }
  if (textAt(schedule, "type") == "webhook" && member(schedule, "signature").is_null()) {
    printNote("It checks no signature, so whoever learns its URL can start an agent and write to it. "
              "`t3 hook edit --help` shows how to add one.");
  }
  printTaskWarnings(context, task);
  return ExitCode::Success;
}

Result<ExitCode> TaskOptions::edit(const Context& context, const ScheduleReader& readSchedule) const {
  T3_LET(arguments, sharedArguments());
  T3_TRY(addRemovals(arguments));
  T3_LET(before, readTask(context, task_));
  T3_LET(schedule, readSchedule(member(before, "schedule")));
  if (!schedule.is_null()) {
    arguments["schedule"] = schedule;
  }
  if (newPrompt_) {
    T3_LET(prompt, readMessage(*newPrompt_));
    arguments["prompt"] = prompt;
  }
  if (arguments.empty()) {
    return invalid("No flag says what to change. See --help.");
  }
  arguments["scheduledTaskId"] = textAt(before, "scheduledTaskId");
  T3_LET(task, context.call("schedule_task", arguments, WithoutDaemon::UseStore));
  context.report(task, describeChange("Changed", task));
  printTaskWarnings(context, task);
  return ExitCode::Success;
}

} // namespace t3::cli
