#include "../asking.hpp"
#include "../command.hpp"
#include "../input.hpp"
#include "../lookup.hpp"
#include "../table.hpp"

#include "t3/contract/schedules.hpp"

namespace t3::cli {
namespace {

constexpr Rules projectTitle = aTitle.flag("--title TITLE", "Default: the folder's name");
constexpr Rules idOrRoot = argument("project", "Its id or its root folder");
constexpr std::array projectRefusals{
    Refusal{"--track", "is not in t3d. Add each folder as a project of its own."}};

T3_RECORD(AddProjectFlags,
  (string, path, argument("path", "The project's folder")) (optional<string>, title, projectTitle));
T3_RECORD(CloneFlags,
  (string, url, argument("url", "Whatever `git clone` takes"))
  (optional<string>, folder, argument("[folder]", "New or empty. Default: the repository's name, here"))
  (optional<string>, title, projectTitle));
T3_RECORD(RemoveProjectFlags,
  (string, project, idOrRoot) (bool, force, flag("--force", "Delete its threads too")) (bool, yes, yesFlag));
T3_RECORD(MoveProjectFlags,
  (string, project, idOrRoot) (string, folder, argument("folder", "Where its folder is now")));
T3_RECORD(RenameProjectFlags,
  (string, project, idOrRoot) (string, title, aTitle.argument("title", "The new title")));

/// Takes no path below a root: that is too loose for removing. The root may be gone.
Result<string> findByIdOrRoot(const Context& context, const string& argument) {
  if (argument.empty()) {
    return invalid("The project is blank. Give its id or its folder.");
  }
  const Path path = config::expandPath(argument);
  const Path real = realPath(path);
  T3_LET(all, context.listAll<ProjectList>("projects"));
  for (const core::Project& project : all.projects) {
    if (const Path root = Path(project.workspaceRoot) / ""; root == path / "" || root == real / "") {
      return project.id.value;
    }
  }
  return wholeProjectId(context, argument);
}

string describeProject(const core::Project& project) {
  return fmt::format("{} ({})", project.id.value, project.title);
}

Exit addProject(const Context& context, const AddProjectFlags& flags) {
  T3_LET(root, existingPath(flags.path));
  if (!isFolder(root)) {
    return invalid("{} is not a folder. Give the folder that holds it.", root.string());
  }
  T3_LET(made, context.call<ProjectCreate>({{flags.title, root.string()}}));
  return context.report(made.raw, fmt::format("Added project {} at {}.", describeProject(made.project),
                                              made.project.workspaceRoot));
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

Exit cloneProject(const Context& context, const CloneFlags& flags) {
  // The daemon has another working folder.
  const string url = existingPath(flags.url).value_or(flags.url).string();
  const string folder = flags.folder.value_or(folderNamedBy(url));
  if (folder.empty()) {
    return invalid("The URL or the folder is blank. Write `t3 project clone <url> <folder>`.");
  }
  T3_LET(cloned, context.call<ProjectClone>({url, config::expandPath(folder).string()}));
  auto added = addProject(context, {cloned.cwd, flags.title});
  if (!added) {
    added.error().message = "The clone is made, but was not registered. " + added.error().message;
  }
  return added;
}

Exit listProjects(const Context& context) {
  T3_LET(all, context.listAll<ProjectList>("projects"));
  if (context.drawsTables() && !all.projects.empty()) {
    printText(drawTable({{"ID"}, {"TITLE", 12}, {"ADDED", 0, 1}, {"FOLDER", 20}},
                        mapped(all.projects, [](const core::Project& project) {
                          return vector<string>{project.id.value.substr(0, 8), project.title,
                                                describeLocalTime(project.createdAt), project.workspaceRoot};
                        })));
    return {};
  }
  const auto print = [](const core::Project& project) {
    printLine("{}  {}  {}", project.id.value, project.title, project.workspaceRoot);
  };
  return context.list(all.raw["projects"], all.projects, print,
                      "No projects yet. Add one with `t3 project add <path>`.");
}

Exit removeProject(const Context& context, const RemoveProjectFlags& flags) {
  T3_LET(id, findByIdOrRoot(context, flags.project));
  T3_LET(paused, context.call<ScheduleList>({id}));
  if (!flags.yes && (flags.force || !paused.tasks.empty())) {
    T3_TRY(confirmDeletion(context, {.projectId = id}, "Remove project " + id + "?"));
  }
  const auto project = context.call<ProjectDelete>({id, flags.force});
  if (!project && project.error().code == ErrorCode::ProjectNotEmpty && !flags.force) {
    return invalid("Project {} has threads. Add --force to delete them with it.", id);
  }
  T3_TRY(project);
  context.report(project->raw, fmt::format("Removed project {}.", describeProject(*project)));
  if (!paused.tasks.empty()) {
    printNote("Paused {}. `{}` shows them.", counted(paused.tasks.size(), "automation"),
              context.suggest({"schedule", "list"}));
  }
  return {};
}

Exit moveProject(const Context& context, const MoveProjectFlags& flags) {
  T3_LET(root, existingPath(flags.folder));
  T3_LET(id, findByIdOrRoot(context, flags.project));
  T3_LET(project, context.call<ProjectUpdate>({id, {.workspaceRoot = root.string()}}));
  return context.report(
      project.raw, fmt::format("Project {} is now at {}.", describeProject(project), project.workspaceRoot));
}

Exit renameProject(const Context& context, const RenameProjectFlags& flags) {
  T3_LET(id, findByIdOrRoot(context, flags.project));
  T3_LET(project, context.call<ProjectUpdate>({id, {.title = flags.title}}));
  return context.report(project.raw, fmt::format("Renamed project {}.", describeProject(project)));
}

} // namespace

Commands projectCommands() {
  return {
      command<addProject>("project add", "Register a folder as a project").refusing(projectRefusals),
      command<cloneProject>("project clone", "Clone a repository, and register it"),
      command<ProjectList, listProjects>("project list", "List the projects"),
      command<moveProject>("project move", "Point a project at the folder that it has moved to"),
      command<removeProject>("project remove", "Forget a project; its files stay"),
      command<renameProject>("project rename", "Change a project's title"),
  };
}

} // namespace t3::cli
