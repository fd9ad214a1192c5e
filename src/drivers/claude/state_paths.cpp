#include "../state_paths.hpp"

namespace t3::drivers {

StatePaths claudeStatePaths(const Variables& environment) {
  const Path home = folderOf(environment, "CLAUDE_CONFIG_DIR", ".claude");
  return {
      .kept = {home / "projects", home / "plans", home / "tasks", home / "todos"},
      .scratch = {home / "session-env", home / "sessions", home / "shell-snapshots", home / "file-history"}};
}

} // namespace t3::drivers
