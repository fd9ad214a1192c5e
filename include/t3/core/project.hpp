#pragma once

#include "t3/base/time.hpp"
#include "t3/core/ids.hpp"
#include "t3/core/modes.hpp"

namespace t3::core {

enum class ScriptIcon { Play, Test, Lint, Configure, Build, Debug };
T3_ENUM_NAMES(ScriptIcon, "play", "test", "lint", "configure", "build", "debug")

struct Script {
  std::string id;
  std::string name;
  std::string command;
  ScriptIcon icon = ScriptIcon::Play;
  bool runOnWorktreeCreate = false;
  std::optional<bool> runOnSettle;
  std::optional<bool> stopOnSettle;
  /// The setup does not wait for it.
  std::optional<bool> async;
};
T3_FIELDS(Script, id, name, command, icon, runOnWorktreeCreate, runOnSettle, stopOnSettle, async)

struct Project {
  ProjectId id;
  std::string title;
  std::string workspaceRoot;
  Nullable<ModelSelection> defaultModelSelection;
  std::vector<Script> scripts;
  Time createdAt;
  Time updatedAt;
  Nullable<Time> deletedAt;
};
T3_FIELDS(Project, id, title, workspaceRoot, defaultModelSelection, scripts, createdAt, updatedAt, deletedAt)

} // namespace t3::core
