#include "../daemon.hpp"
#include "../input.hpp"
#include "../lookup.hpp"
#include "../message_options.hpp"
#include "../output.hpp"
#include "../waiting.hpp"
#include "commands.hpp"
#include "launch_options.hpp"

#include "t3/base/random.hpp"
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
  WorktreeOptions worktree;
  SafeguardOptions safeguards;
  std::optional<std::string> deadline;
  std::optional<std::string> maxTokens;
  std::optional<std::string> place;
  std::optional<std::string> key;
  WaitOptions wait;
  bool draft = false;
};

Result<Json> launchArguments(const Context& context, const StartOptions& options) {
  Json arguments = Json::object();
  if (!options.model.options.empty() && !options.model.provider && !options.model.model) {
    return invalid("--option belongs to a model. Add --provider or --model.");
  }
  T3_TRY(options.model.addTo(arguments));
  T3_TRY(options.modes.addTo(arguments));
  T3_TRY(options.schema.addTo(arguments));
  T3_TRY(options.worktree.addTo(arguments));
  T3_TRY(options.safeguards.addTo(arguments));
  if (options.deadline) {
    T3_LET(deadline, parseDuration(*options.deadline));
    arguments["deadlineMs"] = deadline.count();
  }
  if (options.maxTokens) {
    T3_LET(maxTokens, parseNumber("--max-tokens", *options.maxTokens, INT64_MAX, 1));
    arguments["maxTokens"] = maxTokens;
  }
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

/// Points the context and the launch at the machine that is chosen, and gives that choice.
Result<Json> place(Context& context, Json& launch, const StartOptions& options) {
  Json arguments = {{"place", *options.place}, {"clientRequestId", options.key.value_or(randomUuid())}};
  for (const char* name :
       {"projectId", "projectPath", "modelSelection", "runtimeMode", "workspaceStrategy"}) {
    if (launch.contains(name)) {
      arguments[name] = launch[name];
    }
  }
  T3_LET(placement, context.call("environment_place", arguments, context.needingDaemon()));
  printNote(fmt::format("Placed on {}. {}", textAt(placement, "label"), textAt(placement, "reason")));
  if (const auto projectId = optionalTextAt(placement, "remoteProjectId")) {
    context.environment = textAt(placement, "environmentId");
    launch.erase("projectPath");
    launch["projectId"] = *projectId;
  }
  return std::move(placement);
}

Result<ExitCode> startThread(Context context, const StartOptions& options) {
  T3_LET(waiting, options.wait.check());
  T3_LET(arguments, launchArguments(context, options));
  T3_LET(placement, options.place ? place(context, arguments, options) : Json());
  T3_TRY(options.attach.upload(context, arguments));
  addOwnVariables(context, arguments);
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
  if (options.place) {
    started["environmentId"] = placement["environmentId"];
    started["placement"] = std::move(placement);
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
  add("baseRef", options.worktree.ref);
  add("branch", options.worktree.branch);
  return form;
}

Result<ExitCode> printDraft(const Context& context, const StartOptions& options) {
  for (const auto& [flag, given] :
       {std::pair{"--wait", options.wait.wait}, std::pair{"--follow", options.wait.follow},
        std::pair{"--timeout", options.wait.timeout.has_value()}, std::pair{"--key", options.key.has_value()},
        std::pair{"--generate-title", options.generateTitle},
        std::pair{"--from-origin", options.worktree.fromOrigin},
        std::pair{"--verify", options.safeguards.verify.has_value()},
        std::pair{"--sandbox", options.safeguards.sandbox.has_value()},
        std::pair{"--network", options.safeguards.network.has_value()},
        std::pair{"--deadline", options.deadline.has_value()},
        std::pair{"--max-tokens", options.maxTokens.has_value()},
        std::pair{"--place", options.place.has_value()},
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
  options.worktree.declare(parser);
  options.safeguards.declare(parser);
  parser.option("--deadline DURATION", options.deadline, "Stop it and its tasks if they still work by then");
  parser.option("--max-tokens COUNT", options.maxTokens, "Stop it once it and its tasks have used this many");
  parser.option("--place MACHINE", options.place,
                "auto for the machine with most room, or a linked one's id or label");
  parser.option("--key KEY", options.key, "Repeating the command with this key starts no second thread");
  parser.flag("--draft", options.draft, "Start nothing, and print a link to a filled-in composer");
  options.wait.declare(parser);
  options.schema.declare(parser);
  return parser.run([&](const Context& context) {
    return options.draft ? printDraft(context, options) : startThread(context, options);
  });
}

} // namespace t3::cli
