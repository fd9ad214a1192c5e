#include "lookup.hpp"

#include "input.hpp"

namespace t3::cli {

Result<std::optional<Path>> projectFolder(const std::string& argument) {
  if (!argument.empty() && !looksLikePath(argument) && !pathExists(argument)) {
    return std::nullopt;
  }
  T3_LET(path, existingPath(argument));
  return isFolder(path) ? path : path.parent_path();
}

Result<string> wholeProjectId(const Context& context, const string& id) {
  const auto project = context.call<ProjectRead>({id});
  if (!project && project.error().code == ErrorCode::ProjectNotFound) {
    return fail(ErrorCode::ProjectNotFound, "No project has the id or folder \"{}\". See `{}`.",
                ellipsize(id, 80), context.suggest({"project", "list"}));
  }
  T3_TRY(project);
  return project->id.value;
}

Result<string> findProjectId(const Context& context, const string& argument) {
  T3_LET(folder, projectFolder(argument));
  if (!folder) {
    return wholeProjectId(context, argument);
  }
  T3_LET(project, context.call<ProjectResolve>({folder->string()}));
  return project.id.value;
}

void printRegistered(const core::Project& project) {
  printNote("Registered project {} ({}) at {}.", project.id.value, project.title, project.workspaceRoot);
}

} // namespace t3::cli
