#include "t3/core/project_rules.hpp"

#include "t3/base/text.hpp"

#include <algorithm>
#include <filesystem>

namespace t3::core {
namespace {

using Projects = std::vector<Project>;

Result<Project> withEdit(const Projects& projects, Project project, ProjectEdit edit, Time now) {
  project.title = edit.title.value_or(project.title);
  project.workspaceRoot = edit.workspaceRoot.value_or(project.workspaceRoot);
  project.defaultModelSelection =
      edit.defaultModelSelection.value_or(project.defaultModelSelection.optional());
  project.scripts = std::move(edit.scripts).value_or(project.scripts);
  project.updatedAt = now;
  T3_TRY(checkRootFree(projects, project.workspaceRoot, project.id));
  return project;
}

Result<Project> decideFor(const Projects& projects, AddProject input, Time now) {
  if (liveProject(projects, input.id)) {
    return invalid("Project {} exists already. Choose another id.", input.id.value);
  }
  T3_TRY(checkRootFree(projects, input.edit.workspaceRoot.value(), {}));
  Project project =
      newProject(input.insistsOnId ? Projects() : projects, *input.edit.workspaceRoot, input.id, now);
  return withEdit(projects, std::move(project), std::move(input.edit), now);
}

Result<Project> decideFor(const Projects& projects, EditProject input, Time now) {
  T3_LET(project, liveProject(projects, input.id));
  return withEdit(projects, std::move(project), std::move(input.edit), now);
}

Result<Project> decideFor(const Projects& projects, const RemoveProject& input, Time now) {
  T3_LET(project, liveProject(projects, input.id));
  if (input.hasThreads) {
    return fail(ErrorCode::ProjectNotEmpty, "A thread was just started in project {}. Try again.",
                project.title);
  }
  project.deletedAt = now;
  project.updatedAt = now;
  return std::move(project);
}

} // namespace

Result<Project> decide(const Projects& projects, ProjectInput input, Time now) {
  return std::visit([&](auto& held) { return decideFor(projects, std::move(held), now); }, input);
}

Result<Project> liveProject(const Projects& projects, const ProjectId& id) {
  if (const auto found = std::ranges::find(projects, id, &Project::id);
      found != projects.end() && !found->deletedAt) {
    return *found;
  }
  return fail(ErrorCode::ProjectNotFound, "There is no project \"{}\". `t3 project list` shows the projects.",
              id.value);
}

const Project* projectAt(const Projects& projects, std::string_view root) {
  const auto found = std::ranges::find_if(
      projects, [&](const Project& project) { return !project.deletedAt && project.workspaceRoot == root; });
  return found == projects.end() ? nullptr : &*found;
}

Result<> checkRootFree(const Projects& projects, std::string_view root, const ProjectId& self) {
  if (const Project* other = projectAt(projects, root); other != nullptr && other->id != self) {
    return invalid("{} is already project {} ({}). Use that one.", root, other->id.value, other->title);
  }
  return {};
}

Project newProject(const Projects& projects, std::string root, ProjectId freshId, Time now) {
  const auto removed = std::ranges::find(projects, root, &Project::workspaceRoot);
  Project project =
      removed != projects.end() ? *removed : Project{.id = std::move(freshId), .createdAt = now};
  const std::string name = oneLine(std::filesystem::path(root).filename().string());
  project.title = name.empty() ? root : name;
  project.workspaceRoot = std::move(root);
  project.updatedAt = now;
  project.deletedAt.reset();
  return project;
}

} // namespace t3::core
