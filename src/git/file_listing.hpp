#pragma once

#include "backend.hpp"

#include <set>

namespace t3::git {

/// How the files of a folder were at one moment, so that the folder can be deleted without what came later.
class FileListing {
public:
  static FileListing of(const Path& folder);
  static FileListing parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  /// Whatever lies at or below this path may go too.
  void giveUp(const std::string& path) { givenUp_.insert(path); }

  /// Deletes the files that are still as listed, and moves the others to the same place under `destination`.
  /// What cannot be deleted stays.
  [[nodiscard]] Result<> clear(const Path& folder, const Path& destination) const;

private:
  /// Gives whether it met a file that is not as listed.
  [[nodiscard]] Result<bool> clearBelow(const Path& top, const std::string& path,
                                        const Path& destination) const;

  std::set<std::string> marks_;
  std::set<std::string> givenUp_;
};

} // namespace t3::git
