#pragma once
// Projects whose folders have moved.

#include "t3/engine/engine.hpp"

namespace t3::engine {

/// For a project that is about to get this root, which is resolved. If its folder or its repository has moved
/// there, repairs its worktrees and the paths that its threads have stored. Safe to repeat.
Async<Result<>> followMove(Engine& engine, core::Project project, std::string root);

struct MovedProject {
  core::ProjectId id;
  /// Where it is now.
  std::string root;
};

/// The project that has moved so that it holds this path: its old folder is a link to the new one, or is gone
/// while the new one has its threads' checkpoints.
Async<Result<std::optional<MovedProject>>> findMovedProject(Engine& engine, Path path);

// These say what to do about it.
std::unexpected<Error> projectIsGone(const core::Project& project);
std::unexpected<Error> folderIsGone(const core::Thread& thread, const std::string& folder);

} // namespace t3::engine
