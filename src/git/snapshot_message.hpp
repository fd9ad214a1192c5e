#pragma once

// A snapshot's commit message lists what it left out, so that going back to it does not delete those files.

#include "backend.hpp"

#include <set>

namespace t3::git {

std::string snapshotMessage(const Names& leftOut);

class LeftOutPaths {
public:
  /// From the text of a commit.
  explicit LeftOutPaths(std::string_view commit);

  /// Whether the path, or a folder above it, is listed.
  [[nodiscard]] bool cover(const std::string& path) const;

private:
  std::set<std::string> lines_;
};

} // namespace t3::git
