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

/// `--verify` and `--sandbox`, as typed.
struct SafeguardOptions {
  std::optional<std::string> verify;
  std::optional<std::string> sandbox;

  void declare(Parser& parser);
  [[nodiscard]] Result<> addTo(Json& arguments) const;
};

} // namespace t3::cli
