#pragma once

// Where an agent keeps its state, for a sandbox. What is not named stays read-only.

#include "t3/base/files.hpp"

#include <map>
#include <vector>

namespace t3::drivers {

class Driver;

using Variables = std::map<std::string, std::string>;

struct StatePaths {
  /// Folders that it must write, though they hold its settings. It gets a copy, whose folders are read-only.
  std::vector<Path> copied;
  /// Folders that it writes for good.
  std::vector<Path> kept;
  /// Folders whose files another process would run. It gets empty ones.
  std::vector<Path> scratch;
  /// JSON files in a kept folder that it must not change.
  std::vector<Path> guarded;
  /// On top of its environment.
  Variables variables;
};

/// `environment` is the agent's.
StatePaths statePathsOf(const Driver& driver, const Variables& environment);

} // namespace t3::drivers
