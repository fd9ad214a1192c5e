#pragma once

#include "t3/contract/projects.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

Result<core::Project> projectByPrefix(const engine::Engine& engine, std::string_view prefix);

struct PathOwner {
  /// The root of the project that the path belongs to, or would if it were registered.
  std::string root;
  /// The path is in this other checkout of that project's repository.
  std::optional<std::string> otherCheckout;
};

Async<Result<PathOwner>> ownerOfPath(engine::Engine& engine, std::string path);
/// The path with links resolved. Fails unless it is in a project, or in a checkout of a project's repository.
Async<Result<Path>> folderOfProject(engine::Engine& engine, std::string path);

const core::Project* projectAt(const engine::Engine& engine, std::string_view root);

/// A record for a folder that is not registered. One that was removed gets its old id back.
core::Project newProject(const engine::Engine& engine, std::string root);

using Key = std::optional<engine::IdempotencyKey>;

/// The answer to an earlier call with this key, if there was one.
Async<Result<std::optional<core::Project>>> recallProject(engine::Engine& engine, Key key);

Async<Result<core::Project>> createProject(engine::Engine& engine, std::optional<core::ProjectId> id,
                                           ProjectChange change, Key key);
/// In a new repository, which is named after the title.
Reply<ProjectCreate> createWithRepository(Context& context, ProjectChange change);
Async<Result<core::Project>> updateProject(engine::Engine& engine, core::ProjectId id, ProjectChange change,
                                           Key key);
/// Gives a project that has moved so that it holds `path` its new root. Nothing if there is none.
Async<Result<std::optional<core::Project>>> followProjectTo(engine::Engine& engine, std::string path);
/// If the project's folder has become a link, gives it the folder that this leads to. Gives its root.
Async<Result<std::string>> followLinkedRoot(engine::Engine& engine, core::Project project);

/// Files stay. `force` deletes its threads first.
Async<Result<core::Project>> deleteProject(engine::Engine& engine, core::ProjectId id, bool force, Key key);

} // namespace t3::workflows
