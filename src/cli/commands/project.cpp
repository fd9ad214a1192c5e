#include "../asking.hpp"
#include "../input.hpp"
#include "../lookup.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

struct AddOptions {
  std::string path;
  std::optional<std::string> title;
};

struct CloneOptions {
  std::string url;
  std::optional<std::string> folder;
  std::optional<std::string> title;
};

struct RemoveOptions {
  std::string project;
  bool force = false;
  bool yes = false;
};

struct MoveOptions {
  std::string project;
  std::string folder;
};

struct RenameOptions {
  std::string project;
  std::string title;
};

Result<Json> allProjects(const Context& context) {
  return listAll(context, "t3_project_list", Json::object(), "projects");
}

/// Takes an id or a root, but no path below one: that is too loose for removing. The root may be gone.
Result<std::string> findProjectId(const Context& context, const std::string& argument) {
  if (argument.empty()) {
    return invalid("The project is blank. Give its id or its folder.");
  }
  const Path path = config::expandPath(argument);
  std::error_code unresolved;
  const Path real = std::filesystem::weakly_canonical(path, unresolved);
  T3_LET(projects, allProjects(context));
  for (const Json& project : projects) {
    const Path root = Path(textAt(project, "workspaceRoot")) / "";
    if (root == path / "" || root == real / "") {
      return textAt(project, "id");
    }
  }
  T3_LET(project, projectById(context, argument));
  return textAt(project, "id");
}

std::string describeProject(const Json& project) {
  return fmt::format("{} ({})", textAt(project, "id"), textAt(project, "title"));
}

Result<ExitCode> addProject(const Context& context, const AddOptions& options) {
  T3_LET(root, existingPath(options.path));
  if (!isFolder(root)) {
    return invalid("{} is not a folder. Give the folder that holds it.", root.string());
  }
  Json arguments{{"workspaceRoot", root.string()}};
  if (options.title) {
    T3_TRY(checkTitle(*options.title));
    arguments["title"] = *options.title;
  }
  T3_LET(project, context.callChangingThreads("t3_project_create", arguments));
  context.report(project, fmt::format("Added project {} at {}.", describeProject(project),
                                      textAt(project, "workspaceRoot")));
  return ExitCode::Success;
}

/// The name that git would choose: "repo" for "https://host/me/repo.git", "host:repo" and "/srv/repo/.git".
std::string folderNamedBy(std::string_view url) {
  for (const std::string_view ending : {"/", ".git", "/"}) {
    while (url.ends_with(ending)) {
      url.remove_suffix(ending.size());
    }
  }
  // A URL with no path ends in its authority, which may hold a password.
  return std::string(url.substr(url.find_last_of("/:@") + 1));
}

Result<ExitCode> cloneProject(const Context& context, const CloneOptions& options) {
  if (options.title) {
    T3_TRY(checkTitle(*options.title));
  }
  // The daemon has another working folder.
  const std::string url = existingPath(options.url).value_or(options.url).string();
  const std::string folder = options.folder.value_or(folderNamedBy(url));
  if (folder.empty()) {
    return invalid("The URL or the folder is blank. Write `t3 project clone <url> <folder>`.");
  }
  const Json arguments{{"remoteUrl", url}, {"destinationPath", config::expandPath(folder).string()}};
  T3_LET(cloned, context.call("t3_project_clone", arguments, WithoutDaemon::UseStore));
  auto added = addProject(context, {.path = textAt(cloned, "cwd"), .title = options.title});
  if (!added) {
    added.error().message = "The clone is made, but was not registered. " + added.error().message;
  }
  return added;
}

Result<ExitCode> listProjects(const Context& context) {
  T3_LET(projects, allProjects(context));
  if (context.json) {
    printJson(projects);
    return ExitCode::Success;
  }
  for (const Json& project : projects) {
    printLine(fmt::format("{}  {}  {}", textAt(project, "id"), textAt(project, "title"),
                          textAt(project, "workspaceRoot")));
  }
  if (projects.empty()) {
    printNote("No projects yet. Add one with `t3 project add <path>`.");
  }
  return ExitCode::Success;
}

Result<ExitCode> removeProject(const Context& context, const RemoveOptions& options) {
  T3_LET(id, findProjectId(context, options.project));
  T3_LET(tasks, context.call("list_scheduled_tasks", {{"projectId", id}}, WithoutDaemon::UseStore));
  const std::size_t paused = arrayAt(tasks, "tasks").size();
  if (!options.yes && (options.force || paused > 0)) {
    T3_TRY(confirmDeletion(context, {{"projectId", id}}, "Remove project " + id + "?"));
  }
  const auto project =
      context.callChangingThreads("t3_project_delete", {{"projectId", id}, {"force", options.force}});
  if (!project) {
    const bool needsForce = project.error().code == ErrorCode::ProjectNotEmpty && !options.force;
    return needsForce ? invalid("Project {} has threads. Add --force to delete them with it.", id)
                      : std::unexpected(project.error());
  }
  context.report(*project, fmt::format("Removed project {}.", describeProject(*project)));
  if (paused > 0) {
    printNote(fmt::format("Paused {}. `{}` shows them.", counted(paused, "automation"),
                          context.suggest({"schedule", "list"})));
  }
  return ExitCode::Success;
}

Result<ExitCode> moveProject(const Context& context, const MoveOptions& options) {
  T3_LET(root, existingPath(options.folder));
  T3_LET(id, findProjectId(context, options.project));
  T3_LET(project, context.callChangingThreads("t3_project_update",
                                              {{"projectId", id}, {"workspaceRoot", root.string()}}));
  context.report(project, fmt::format("Project {} is now at {}.", describeProject(project),
                                      textAt(project, "workspaceRoot")));
  return ExitCode::Success;
}

Result<ExitCode> renameProject(const Context& context, const RenameOptions& options) {
  T3_TRY(checkTitle(options.title));
  T3_LET(id, findProjectId(context, options.project));
  T3_LET(project, context.call("t3_project_update", {{"projectId", id}, {"title", options.title}},
                               WithoutDaemon::UseStore));
  context.report(project, fmt::format("Renamed project {}.", describeProject(project)));
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> projectAddCommand(Parser& parser) {
  AddOptions options;
  parser.argument("path", options.path, "The project's folder");
  parser.option("--title TITLE", options.title, "Default: the folder's name");
  parser.refuse("--track", "is not in t3d. Add each folder as a project of its own.");
  return parser.run([&](const Context& context) { return addProject(context, options); });
}

Result<ExitCode> projectCloneCommand(Parser& parser) {
  CloneOptions options;
  parser.argument("url", options.url, "Whatever `git clone` takes");
  parser.argument("folder", options.folder, "New or empty. Default: the repository's name, here");
  parser.option("--title TITLE", options.title, "Default: the folder's name");
  return parser.run([&](const Context& context) { return cloneProject(context, options); });
}

Result<ExitCode> projectListCommand(Parser& parser) {
  return parser.run(listProjects);
}

Result<ExitCode> projectRemoveCommand(Parser& parser) {
  RemoveOptions options;
  parser.argument("project", options.project, "Its id or its root folder");
  parser.flag("--force", options.force, "Delete its threads too");
  parser.flag("--yes", options.yes, "On a terminal, do not ask first");
  return parser.run([&](const Context& context) { return removeProject(context, options); });
}

Result<ExitCode> projectMoveCommand(Parser& parser) {
  MoveOptions options;
  parser.argument("project", options.project, "Its id or its old root folder");
  parser.argument("folder", options.folder, "Where its folder is now");
  return parser.run([&](const Context& context) { return moveProject(context, options); });
}

Result<ExitCode> projectRenameCommand(Parser& parser) {
  RenameOptions options;
  parser.argument("project", options.project, "Its id or its root folder");
  parser.argument("title", options.title, "The new title");
  return parser.run([&](const Context& context) { return renameProject(context, options); });
}

} // namespace t3::cli
