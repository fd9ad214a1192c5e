#include "../state_paths.hpp"

namespace t3::drivers {

StatePaths codexStatePaths(const Variables& environment) {
  const Path home = folderOf(environment, "CODEX_HOME", ".codex");
  // Its databases usually lie beside its settings.
  const Path databases = home / "t3-sandbox";
  return {.copied = {home},
          .kept = {home / "sessions", databases},
          .scratch = {home / "tmp", home / ".tmp", home / "shell_snapshots", home / "log"},
          .variables = {{"CODEX_SQLITE_HOME", databases.string()}}};
}

} // namespace t3::drivers
