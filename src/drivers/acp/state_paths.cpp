#include "../state_paths.hpp"

#include "gemini.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers {

StatePaths acpStatePaths(const Driver& driver, const Variables& environment) {
  const std::string_view name = driver.traits().name;
  const Path state = folderOf(environment, "XDG_STATE_HOME", ".local/state");
  if (name == "opencode") {
    const Path data = folderOf(environment, "XDG_DATA_HOME", ".local/share") / name;
    return {.copied = {folderOf(environment, "XDG_CONFIG_HOME", ".config") / name,
                       folderOf(environment, "XDG_CACHE_HOME", ".cache") / name, state / name},
            .kept = {data},
            .scratch = {data / "snapshot", data / "repos", data / "worktree", state / name / "locks"},
            .guarded = {data / "auth.json", data / "mcp-auth.json"}};
  }
  if (name == "gemini") {
    const Path home = folderOf(environment, acp::geminiHomeVariable, "") / ".gemini";
    return {.copied = {home}, .kept = {home / "tmp"}, .scratch = {home / "tmp/bin", home / "history"}};
  }
  return name == "scripted" ? StatePaths{.kept = {state / "t3-scripted-agent"}} : StatePaths{};
}

} // namespace t3::drivers
