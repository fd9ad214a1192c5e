#pragma once

// Work on trees of files. None of it follows a symlink.

#include "t3/base/files.hpp"

#include <cstdint>
#include <vector>

namespace t3::git {

/// Whether there is anything of that name, a broken link included.
bool isPresent(const Path& path);
bool isRealFolder(const Path& path);
/// Whether something is at `top / relative`, with only real folders between the two.
bool isPresentBelow(const Path& top, const Path& relative);

/// All that is no folder, at any depth, as paths from `folder`.
std::vector<std::string> filesBelow(const Path& folder);

Result<std::vector<Path>> childrenOf(const Path& folder);

/// The sum of the files' lengths.
std::uint64_t treeBytes(const Path& path);

/// Also where folders are read-only, as in Go's module cache. A missing path is fine.
Result<> removeTree(const Path& path);

/// Also the drafts that a `replaceFile` which was cut short has left beside it.
Result<> removeRecord(const Path& file);

Result<> movePath(const Path& from, const Path& to);
/// Replaces nothing. If it gives false, errno says why.
bool moveIfAbsent(const Path& from, const Path& to);

/// Makes the folders between `top` and `top / relative`. Fails where one is a link or a file.
Result<> makeParents(const Path& top, const Path& relative);

/// Gives `to / relative` all that `from / relative` holds, with modes and times, replacing files that are
/// there. Files become hard links where they can, so one of the two trees must be about to go. Sockets and
/// pipes are left out.
Result<> mirrorTree(const Path& from, const Path& to, const Path& relative);

/// The folders above `path` that do not exist, the deepest first.
std::vector<Path> missingParents(const Path& path);

/// Removes a file when it goes out of scope.
class ScratchFile {
public:
  explicit ScratchFile(Path path);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  [[nodiscard]] const Path& path() const { return path_; }

private:
  Path path_;
};

/// Keeps the time too, by which git tells whether an index can be trusted.
Result<> copyFile(const Path& from, const Path& to);

} // namespace t3::git
