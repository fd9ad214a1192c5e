#pragma once

// A snapshot's commit message: what its tree cannot say of the files.

#include "runner.hpp"

#include <map>
#include <set>

namespace t3::git {

inline constexpr std::uint32_t plainMode = 0100644;
inline constexpr std::uint32_t executableMode = 0100755;

struct SnapshotNotes {
  /// As `leftOutName` gives them.
  std::set<std::string> leftOut;
  /// The permissions of most files, by git's mode. Empty if the snapshot records none.
  std::map<std::uint32_t, std::uint32_t> usualPermissions;
  /// Those of the other files.
  std::map<std::string, std::uint32_t> permissions;
  /// Those of the folders that differ from most.
  std::map<std::string, std::uint32_t> folders;
  /// Blobs with the very bytes of the files that a checkout would not give back.
  std::map<std::string, std::string> raw;
  /// A snapshot in each submodule whose files are not those of its commit.
  std::map<std::string, std::string> submodules;

  /// Whether `path`, or a folder above it, was left out.
  [[nodiscard]] bool leavesOut(const std::string& path) const;
  /// Sets both maps of permissions from those of every file, with its mode.
  void setPermissions(const std::vector<std::tuple<const std::string*, std::uint32_t, std::uint32_t>>& files);
  [[nodiscard]] std::string message() const;

  bool operator==(const SnapshotNotes&) const = default;
};

std::string leftOutName(const std::string& path);

struct SnapshotCommit {
  std::string tree;
  /// What HEAD was. An ordinary commit stands for a checkout of itself.
  OptionalName head;
  /// When its files began to be read, in seconds.
  std::int64_t time = 0;
  SnapshotNotes notes;
};

Result<SnapshotCommit> readSnapshot(const Path& folder, const std::string& commit);

/// A second parent for a snapshot, which keeps its raw blobs from git gc. Nothing if it has none.
Result<OptionalName> holdRawBlobs(const Runner& git, const SnapshotNotes& notes);

} // namespace t3::git
