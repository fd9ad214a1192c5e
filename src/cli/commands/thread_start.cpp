#include "../daemon.hpp"
#include "../input.hpp"
#include "../lookup.hpp"
#include "../message_options.hpp"
#include "../output.hpp"
#include "../waiting.hpp"
#include "commands.hpp"

#include "t3/base/text.hpp"
#include "t3/core/modes.hpp"
#include "t3/net/http.hpp"

#include <fmt/format.h>

namespace t3::cli {
namespace {

struct StartOptions {
  std::string project;
  std::string message;
  std::optional<std::string> title;
  bool generateTitle = false;
  ModelOptions model;
  ModeOptions modes;
  AttachOptions attach;
  SchemaOption schema;
  std::optional<std::string> worktree;
  bool newWorktree = false;
  bool fromOrigin = false;
  std::optional<std::string> branch;
  std::optional<std::string> verify;
  std::optional<std::string> sandbox;
  std::optional<std::string> key;
  WaitOptions wait;
  bool draft = false;
};

Result<> addWorkspace(Json& arguments, const StartOptions& options) {
  if (options.worktree && options.newWorktree) {
    return invalid("--worktree and --new-worktree both say where the worktree starts. Keep one.");
  }
  if (!options.worktree && !options.newWorktree) {
    if (options.branch || options.fromOrigin) {
      return invalid("{} is for a new worktree. Add --worktree <ref> or --new-worktree.",
                     options.branch ? "--branch" : "--from-origin");
    }
    return {};
  }
  Json& strategy = arguments["workspaceStrategy"];
  strategy["type"] = "worktree";
  setIfGiven(strategy, "baseRef", options.worktree);
  setIfGiven(strategy, "branch", options.branch);
  // Plain --new-worktree leaves it to the setting.
  if (options.worktree || options.fromOrigin) {
    strategy["startFromOrigin"] = options.fromOrigin;
  }
  return {};
}

Result<> addSafeguards(Json& arguments, const StartOptions& options) {
  if (options.sandbox && !enumFromName<core::Sandbox>(*options.sandbox)) {
    return invalid("--sandbox cannot be \"{}\". Use one of: {}.", ellipsize(*options.sandbox, 40),
                   fmt::format("{}", fmt::join(enumNames(core::Sandbox{}), ", ")));
  }
  setIfGiven(arguments, "sandbox", options.sandbox);
  if (options.verify) {
    arguments["verify"]["command"] = *options.verify;
  }
  return {};
}

Result<Json> launchArguments(const Context& context, const StartOptions& options) {
  Json arguments = Json::object();
  if (!options.model.options.empty() && !options.model.provider && !options.model.model) {
    return invalid("--option belongs to a model. Add --provider or --model.");
  }
  T3_TRY(options.model.addTo(arguments));
  T3_TRY(options.modes.addTo(arguments));
  T3_TRY(options.schema.addTo(arguments));
  T3_TRY(addWorkspace(arguments, options));
  T3_TRY(addSafeguards(arguments, options));
  if (options.title) {
    T3_TRY(checkTitle(*options.title));
    arguments["title"] = *options.title;
  }
  if (options.generateTitle) {
    arguments["generateTitle"] = true;
  }
  T3_LET(folder, projectFolder(options.project));
  T3_LET(message, readMessage(options.message));
  arguments["message"] = message;
  if (folder) {
    arguments["projectPath"] = folder->string();
  } else {
    T3_LET(project, projectById(context, options.project));
    arguments["projectId"] = textAt(project, "id");
  }
  return arguments;
}

void printWhatWasMade(const Json& launched) {
  if (const Json& project = member(launched, "registeredProject"); project.is_object()) {
    printNote(fmt::format("Registered project {} ({}) at {}.", textAt(project, "id"),
                          textAt(project, "title"), textAt(project, "workspaceRoot")));
  }
  if (const Json& workspace = member(launched, "workspace"); !textAt(workspace, "baseCommit").empty()) {
    printNote(fmt::format("Worktree {} on branch {}, from {} at {:.10}, {} fetched.",
                          textAt(workspace, "path"), textAt(workspace, "branch"),
                          textAt(workspace, "baseRef"), textAt(workspace, "baseCommit"),
                          flagAt(workspace, "fetched") ? "just" : "not"));
  }
  printWarnings(launched);
}

Result<ExitCode> startThread(const Context& context, const StartOptions& options) {
  T3_LET(waiting, options.wait.check());
  T3_LET(arguments, launchArguments(context, options));
  T3_TRY(options.attach.upload(context, arguments));
  T3_LET(launched, context.callOnce("t3_thread_launch", arguments, options.key));
  const std::string& threadId = textAt(launched, "threadId");
  if (waiting) {
    printNote("Thread " + threadId);
    printWhatWasMade(launched);
    return waitForRun(context, {.threadId = threadId, .runId = optionalTextAt(launched, "runId")}, *waiting);
  }
  printWhatWasMade(launched);
  Json started{{"threadId", threadId},
               {"projectId", member(launched, "projectId")},
               {"runId", member(launched, "runId")}};
  if (launched.contains("workspace")) {
    started["workspace"] = member(launched, "workspace");
  }
  context.report(started, threadId);
  return ExitCode::Success;
}

/// Where the daemon is, or where the next one will most likely be.
Result<std::string> likelyOrigin(const config::Layout& layout) {
  T3_LET(daemon, findDaemon(layout));
  if (daemon) {
    return daemon->origin;
  }
  return fmt::format("http://127.0.0.1:{}", lastPort(layout).value_or(preferredPort));
}

std::string draftForm(const StartOptions& options, const Json& launch) {
  std::string form;
  const auto add = [&](std::string_view name, const std::optional<std::string>& value) {
    if (value) {
      form += fmt::format("{}{}={}", form.empty() ? "" : "&", name, percentEncode(cleanUtf8(*value)));
    }
  };
  add("project", optionalTextAt(launch, launch.contains("projectId") ? "projectId" : "projectPath"));
  for (const char* name : {"message", "title", "runtimeMode", "interactionMode"}) {
    add(name, optionalTextAt(launch, name));
  }
  add("provider", options.model.provider);
  add("model", options.model.model);
  for (const std::string& option : options.model.options) {
    add("option", option);
  }
  if (launch.contains("workspaceStrategy")) {
    add("worktree", "true");
  }
  add("baseRef", options.worktree);
  add("branch", options.branch);
  return form;
}

Result<ExitCode> printDraft(const Context& context, const StartOptions& options) {
  for (const auto& [flag, given] :
       {std::pair{"--wait", options.wait.wait}, std::pair{"--follow", options.wait.follow},
        std::pair{"--timeout", options.wait.timeout.has_value()}, std::pair{"--key", options.key.has_value()},
        std::pair{"--generate-title", options.generateTitle}, std::pair{"--from-origin", options.fromOrigin},
        std::pair{"--verify", options.verify.has_value()},
        std::pair{"--sandbox", options.sandbox.has_value()},
        std::pair{"--output-schema", options.schema.file.has_value()},
        std::pair{"--attach", !options.attach.files.empty()}}) {
    if (given) {
      return invalid("--draft only prints a link, which cannot carry {}. Keep one of the two.", flag);
    }
  }
  T3_LET(launch, launchArguments(context, options));
  T3_LET(origin, likelyOrigin(context.layout));
  // A browser does not send the fragment, so the message reaches no server's log.
  const std::string link = fmt::format("{}/new#{}", origin, draftForm(options, launch));
  context.report({{"link", link}}, link);
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> threadStartCommand(Parser& parser) {
  StartOptions options;
  parser.argument("project", options.project, "A project's id, or any path; a new folder is registered");
  parser.argument("message", options.message, "The task, or - for stdin");
  parser.option("--title TITLE", options.title, "Default: the message's first line");
  parser.flag("--generate-title", options.generateTitle, "Ask for a generated title to replace it");
  options.attach.declare(parser);
  options.model.declare(parser);
  options.modes.declare(parser);
  parser.flag("--new-worktree", options.newWorktree,
              "Work in a new worktree, from the default branch, fetched");
  parser.option("--worktree REF", options.worktree,
                "Work in a new worktree, from this branch, tag or commit");
  parser.flag("--from-origin", options.fromOrigin, "Fetch first, and start from the remote's REF");
  parser.option("--branch NAME", options.branch, "The new worktree's branch");
  parser.option("--verify COMMAND", options.verify,
                "A check that must pass; the agent gets two tries to mend a failure");
  parser.option("--sandbox KIND", options.sandbox,
                "What the kernel lets it write: none, workspace or read-only");
  parser.option("--key KEY", options.key, "Repeating the command with this key starts no second thread");
  parser.flag("--draft", options.draft, "Start nothing, and print a link to a filled-in composer");
  options.wait.declare(parser);
  options.schema.declare(parser);
  parser.refuse("--place", "is not supported yet, so nothing was started. Run the command without it.");
  return parser.run([&](const Context& context) {
    return options.draft ? printDraft(context, options) : startThread(context, options);
  });
}

} // namespace t3::cli
