#include "../input.hpp"
#include "../lookup.hpp"
#include "../output.hpp"
#include "../waiting.hpp"
#include "commands.hpp"

#include "t3/base/text.hpp"
#include "t3/net/http.hpp"

#include <fmt/format.h>

#include <set>

namespace t3::cli {
namespace {

struct StartOptions {
  std::string project;
  std::string message;
  std::optional<std::string> title;
  bool generateTitle = false;
  std::optional<std::string> provider;
  std::optional<std::string> model;
  std::vector<std::string> modelOptions;
  std::optional<std::string> runtimeMode;
  bool plan = false;
  std::optional<std::string> worktree;
  bool newWorktree = false;
  bool fromOrigin = false;
  std::optional<std::string> branch;
  std::optional<std::string> key;
  WaitOptions wait;
  bool draft = false;
};

void setIfGiven(Json& object, const char* key, const std::optional<std::string>& value) {
  if (value) {
    object[key] = *value;
  }
}

Result<Json> parseModelOptions(const std::vector<std::string>& pairs) {
  Json options = Json::array();
  std::set<std::string> ids;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == pair.size()) {
      return invalid("--option cannot be \"{}\". Write id=value, like effort=high.", ellipsize(pair, 40));
    }
    const std::string id = pair.substr(0, equals);
    const std::string value = pair.substr(equals + 1);
    if (!ids.insert(id).second) {
      return invalid("--option {} is given twice. Keep one.", id);
    }
    const bool isBoolean = value == "true" || value == "false";
    options.push_back({{"id", id}, {"value", isBoolean ? Json(value == "true") : Json(value)}});
  }
  return options;
}

Result<> addModel(Json& arguments, const StartOptions& options) {
  if (!options.provider && !options.model) {
    if (!options.modelOptions.empty()) {
      return invalid("--option belongs to a model. Add --provider or --model.");
    }
    return {};
  }
  Json& selection = arguments["modelSelection"];
  setIfGiven(selection, "instanceId", options.provider);
  setIfGiven(selection, "model", options.model);
  if (!options.modelOptions.empty()) {
    T3_LET(parsed, parseModelOptions(options.modelOptions));
    selection["options"] = parsed;
  }
  return {};
}

Result<> addModes(Json& arguments, const StartOptions& options) {
  if (options.runtimeMode && !enumFromName<core::RuntimeMode>(*options.runtimeMode)) {
    return invalid("--runtime-mode cannot be \"{}\". Use one of: {}.", ellipsize(*options.runtimeMode, 40),
                   fmt::format("{}", fmt::join(enumNames(core::RuntimeMode{}), ", ")));
  }
  setIfGiven(arguments, "runtimeMode", options.runtimeMode);
  if (options.plan) {
    arguments["interactionMode"] = nameOf(core::InteractionMode::Plan);
  }
  return {};
}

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

Result<Json> launchArguments(const Context& context, const StartOptions& options) {
  Json arguments = Json::object();
  T3_TRY(addModel(arguments, options));
  T3_TRY(addModes(arguments, options));
  T3_TRY(addWorkspace(arguments, options));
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
    printNote(fmt::format("Worktree {} on branch {}, from {} at {:.10}{}.", textAt(workspace, "path"),
                          textAt(workspace, "branch"), textAt(workspace, "baseRef"),
                          textAt(workspace, "baseCommit"),
                          flagAt(workspace, "fetched") ? ", just fetched" : ""));
  }
  printWarnings(launched);
}

Result<ExitCode> startThread(const Context& context, const StartOptions& options) {
  T3_LET(waiting, options.wait.check());
  T3_LET(arguments, launchArguments(context, options));
  T3_LET(launched, context.callOnce("t3_thread_launch", arguments, options.key));
  const std::string& threadId = textAt(launched, "threadId");
  if (waiting) {
    printNote("Thread " + threadId);
    printWhatWasMade(launched);
    return waitForRun(context, {.threadId = threadId, .runId = optionalTextAt(launched, "runId")}, *waiting);
  }
  printWhatWasMade(launched);
  context.report({{"threadId", threadId},
                  {"projectId", member(launched, "projectId")},
                  {"runId", member(launched, "runId")}},
                 threadId);
  return ExitCode::Success;
}

/// Where the daemon is, or where the next one will most likely be.
Result<std::string> likelyOrigin(const config::Layout& layout) {
  constexpr std::uint64_t usualPort = 3773;
  T3_LET(daemon, findDaemon(layout));
  if (daemon) {
    return daemon->origin;
  }
  const auto last = parseNumber("port", trim(readFile(layout.lastPort(), 16).value_or("")), UINT16_MAX, 1);
  return fmt::format("http://127.0.0.1:{}", last.value_or(usualPort));
}

std::string draftForm(const StartOptions& options, const Json& launch) {
  std::string form;
  const auto add = [&](std::string_view name, const std::optional<std::string>& value) {
    if (value) {
      form += fmt::format("{}{}={}", form.empty() ? "" : "&", name, net::percentEncode(cleanUtf8(*value)));
    }
  };
  add("project", optionalTextAt(launch, launch.contains("projectId") ? "projectId" : "projectPath"));
  for (const char* name : {"message", "title", "runtimeMode", "interactionMode"}) {
    add(name, optionalTextAt(launch, name));
  }
  add("provider", options.provider);
  add("model", options.model);
  for (const std::string& option : options.modelOptions) {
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
        std::pair{"--generate-title", options.generateTitle},
        std::pair{"--from-origin", options.fromOrigin}}) {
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
  parser.option("--provider INSTANCE", options.provider,
                "claudeAgent, codex, scripted, or one from settings.json");
  parser.option("--model SLUG", options.model, "Default: the project's, else the agent's own");
  parser.option("--option ID=VALUE", options.modelOptions, "A model option, like effort=high; repeatable");
  parser.option("--runtime-mode MODE", options.runtimeMode,
                "approval-required, auto-accept-edits, auto or full-access");
  parser.flag("--plan", options.plan, "Have the agent plan, not edit");
  parser.flag("--new-worktree", options.newWorktree,
              "Work in a new worktree, from the default branch, fetched");
  parser.option("--worktree REF", options.worktree,
                "Work in a new worktree, from this branch, tag or commit");
  parser.flag("--from-origin", options.fromOrigin, "Fetch first, and start from the remote's REF");
  parser.option("--branch NAME", options.branch, "The new worktree's branch");
  parser.option("--key KEY", options.key, "Repeating the command with this key starts no second thread");
  parser.flag("--draft", options.draft, "Start nothing, and print a link to a filled-in composer");
  options.wait.declare(parser);
  for (const char* flag : {"--verify", "--sandbox", "--place", "--output-schema"}) {
    parser.refuse(flag, "is not supported yet, so nothing was started. Run the command without it.");
  }
  return parser.run([&](const Context& context) {
    return options.draft ? printDraft(context, options) : startThread(context, options);
  });
}

} // namespace t3::cli
