#pragma once

#include "t3/drivers/state_paths.hpp"

namespace t3::drivers {

/// The folder that the variable names, or else `usual` in the user's home.
inline Path folderOf(const Variables& environment, const std::string& variable, const Path& usual) {
  const auto moved = environment.find(variable);
  const auto home = environment.find("HOME");
  return moved != environment.end() && !moved->second.empty()
             ? Path(moved->second)
             : Path(home == environment.end() ? "/" : home->second) / usual;
}

StatePaths claudeStatePaths(const Variables& environment);
StatePaths codexStatePaths(const Variables& environment);
StatePaths acpStatePaths(const Driver& driver, const Variables& environment);

} // namespace t3::drivers
