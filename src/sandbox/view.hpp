#pragma once

#include "t3/drivers/sandbox_needs.hpp"
#include "t3/process/command.hpp"
#include "t3/process/mounts.hpp"
#include "t3/sandbox/plan.hpp"

#include <set>

namespace t3::sandbox {

using process::Mounts;
using Access = Mounts::Access;

/// What a sandbox will see, while that is worked out.
struct View {
  Plan plan;
  process::Command command;
  drivers::SandboxNeeds needs;
  /// The text of the agent's settings.
  std::string agentSettings;
  /// A setup script or a check, whose output a person reads.
  bool isJob = false;
  Mounts mounts;
  /// The folders that stand in for others, by the real path of those.
  std::map<Path, Path> standIns;

  [[nodiscard]] Path folder(const std::string& variable, const Path& usual) const {
    return drivers::folderOf(command.environment, variable, usual);
  }
  [[nodiscard]] Path home() const { return realPath(folder("", "")); }
  /// A new folder that goes with the process.
  [[nodiscard]] Result<Path> scratch(const std::string& name) const;
  /// Whether `sandbox.read`, `write` or `hide` decides on the place, or on what a link there leads to.
  [[nodiscard]] bool isInSettings(const Path& place) const;
  /// Where the command's program and those on its PATH are.
  [[nodiscard]] std::vector<Path> programs() const;
};

/// The real paths of the folders above, and the name itself, which may be a link.
Path placeOf(const Path& path);

} // namespace t3::sandbox
