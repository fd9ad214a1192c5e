#pragma once

// A snapshot as a table of its files, for work that compares or combines snapshots.

#include "snapshot_notes.hpp"

namespace t3::git {

struct StoredFile {
  std::uint32_t mode = 0;
  /// A blob, or a submodule's commit.
  std::string id;
  /// A blob with its very bytes, if a checkout of `id` would give others.
  std::string raw;
  /// A snapshot of a submodule's files, if they are not those of `id`.
  std::string edits;
  std::optional<std::uint32_t> permissions;

  [[nodiscard]] bool isSubmodule() const;
  [[nodiscard]] bool isRegular() const { return mode == plainMode || mode == executableMode; }
  /// The commit that has a submodule's files.
  [[nodiscard]] const std::string& inside() const { return edits.empty() ? id : edits; }

  bool operator==(const StoredFile&) const = default;
};

using FileTable = std::map<std::string, StoredFile>;

struct StoredFiles {
  FileTable files;
  OptionalName head;
  std::set<std::string> leftOut;
  std::map<std::string, std::uint32_t> folders;
};

/// The permissions of a file that gains or loses git's executable bit.
std::uint32_t permissionsFor(std::uint32_t mode, std::uint32_t before);

/// Null if it lacks the path.
const StoredFile* fileAt(const FileTable& files, const std::string& path);
/// Removes the path if `file` is null.
void setFile(FileTable& files, const std::string& path, const StoredFile* file);

/// Whether both are absent or have the same content, whatever their permissions.
bool sameContent(const StoredFile* one, const StoredFile* other);
/// The paths at which they differ in any way.
Names differingPaths(const FileTable& one, const FileTable& other);
/// Leaves only what git would commit.
void forgetWorkingState(FileTable& files);

/// No commit has no files.
Result<StoredFiles> readFiles(const Path& folder, const OptionalName& commit);
Result<std::string> writeTree(const Path& folder, const FileTable& files);
/// A snapshot that no ref points at yet.
Result<std::string> writeFiles(const Path& folder, const StoredFiles& stored);

/// Input for `git update-index -z --index-info`.
std::string indexInfo(const FileTable& files);

/// The top of the submodule at `path`, if it is checked out and its configuration can be trusted.
std::optional<Path> submoduleAt(const Path& folder, const std::string& path);

/// Runs git unnoticed by the user's tools, and never in a repository further up.
Runner quietlyIn(const Path& folder);

} // namespace t3::git
