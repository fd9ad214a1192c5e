#pragma once

// git's index file. Reading it here lets files be compared with it to the nanosecond, whatever git was built
// or configured to overlook.

#include "t3/base/files.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace t3::git {

inline constexpr std::uint32_t submoduleMode = 0160000;
inline constexpr std::size_t sha1Bytes = 20;
inline constexpr std::size_t sha256Bytes = 32;
inline constexpr std::size_t maxIndexBytes = 1U << 30U;

struct IndexEntry {
  std::string path;
  /// Padded with zeros.
  std::array<char, sha256Bytes> id{};
  std::uint32_t mode = 0;
  // What git saw of the file. Times are nanoseconds, and the other two are cut to 32 bits.
  std::int64_t changedAt = 0;
  std::int64_t modifiedAt = 0;
  std::uint32_t inode = 0;
  std::uint32_t size = 0;
  /// Not of the index: those of the working file, once it has been seen to be a regular one.
  std::optional<std::uint32_t> permissions;
  bool skipWorktree = false;
  /// In conflict, or only intended to be added, so `id` says nothing of the file.
  bool unsettled = false;
  bool conflicted = false;
};

/// Sorted by path, with one entry for each.
using IndexEntries = std::vector<IndexEntry>;

struct IndexFile {
  IndexEntries entries;
  /// A split or sparse index, whose entries are of no use until git has written it out in full.
  bool abridged = false;
};

/// Of a conflict, our side is kept.
Result<IndexFile> parseIndex(std::string_view bytes, std::size_t idBytes);

/// An index of these paths, modes and ids, in which git takes no file to be up to date.
std::string formatIndex(const IndexEntries& entries, std::size_t idBytes);

/// The first entry whose path is not before `path`.
IndexEntries::const_iterator firstFrom(const IndexEntries& entries, const std::string& path);

bool hasPath(const IndexEntries& entries, const std::string& path);

} // namespace t3::git
