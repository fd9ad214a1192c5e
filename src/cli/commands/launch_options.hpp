#pragma once

// The flags that say where a new thread works, and what holds it in check.

#include "../parser.hpp"

namespace t3::cli {

/// `--new-worktree`, `--worktree`, `--from-origin` and `--branch`, as typed.
struct WorktreeOptions {
  std::optional<std::string> ref;
  bool isNew = false;
  bool fromOrigin = false;
  std::optional<std::string> branch;

  void declare(Parser& parser);
  /// Sets `workspaceStrategy`, if a worktree is asked for.
  [[nodiscard]] Result<> addTo(Json& arguments) const;
};

/// `--verify`, `--sandbox` and `--network`, as typed.
struct SafeguardOptions {
  std::optional<std::string> verify;
  std::optional<std::string> sandbox;
  std::optional<std::string> network;

  void declare(Parser& parser);
  [[nodiscard]] Result<> addTo(Json& arguments) const;
};

/// Gives a new thread or automation on this machine the variables of this command.
void addOwnVariables(const Context& context, Json& arguments);

} // namespace t3::cli
