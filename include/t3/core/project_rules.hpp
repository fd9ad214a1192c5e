#pragma once

// How projects change. `projects` are all of them, deleted ones too.

#include "t3/core/project.hpp"

#include <variant>

namespace t3::core {

/// What is empty stays as it is.
struct ProjectEdit {
  std::optional<std::string> title;
  /// With links resolved.
  std::optional<std::string> workspaceRoot;
  std::optional<std::optional<ModelSelection>> defaultModelSelection;
  std::optional<std::vector<Script>> scripts;
};

struct AddProject {
  ProjectId id;
  /// It names the folder.
  ProjectEdit edit;
  /// Otherwise a folder that was removed gets its old id back.
  bool insistsOnId = false;
};

struct EditProject {
  ProjectId id;
  ProjectEdit edit;
};

struct RemoveProject {
  ProjectId id;
  bool hasThreads = false;
};

using ProjectInput = std::variant<AddProject, EditProject, RemoveProject>;

/// Gives the project as it is to be stored.
Result<Project> decide(const std::vector<Project>& projects, ProjectInput input, Time now);

Result<Project> liveProject(const std::vector<Project>& projects, const ProjectId& id);
const Project* projectAt(const std::vector<Project>& projects, std::string_view root);
/// No two live projects share a folder.
Result<> checkRootFree(const std::vector<Project>& projects, std::string_view root, const ProjectId& self);
/// A record for a folder that is not registered. One that was removed gets its old id back.
Project newProject(const std::vector<Project>& projects, std::string root, ProjectId freshId, Time now);

} // namespace t3::core
