#pragma once

#include "backend.hpp"
#include "index_file.hpp"

#include <sys/stat.h>

namespace t3::git {

/// How the working files stand to the index. Numbers are positions in it, in rising order.
struct TrackedChanges {
  /// Must be read to know.
  std::vector<std::size_t> suspect;
  std::vector<std::size_t> deleted;
  /// Not checked out, as in a sparse checkout.
  std::vector<std::size_t> skipped;
  /// Deleted files in whose place is a repository.
  Names nestedRepositories;
};

/// Nothing unless it is a regular file.
std::optional<std::uint32_t> permissionsOf(const struct stat& file);

/// Reads no file, and follows no symlink. `indexTime` is when git wrote the index. Sets the entries'
/// permissions.
Result<TrackedChanges> compareWithIndex(const Path& top, IndexEntries& entries, const timespec& indexTime);

} // namespace t3::git
