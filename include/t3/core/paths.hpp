#pragma once

#include "t3/core/checkpoint.hpp"

#include <string>
#include <vector>

namespace t3::core {

/// A folder that is now somewhere else, with all that was in it.
struct PathMove {
  std::string from;
  std::string to;
};
using PathMoves = std::vector<PathMove>;

/// Applies the first move that concerns the path. Doing it twice changes nothing more.
void movePath(std::string& path, const PathMoves& moves);
void movePaths(Checkpoint& checkpoint, const PathMoves& moves);

} // namespace t3::core
