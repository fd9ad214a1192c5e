#include "untracked_files.hpp"

#include "workbench.hpp"

#include "t3/git/snapshots.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace t3::git {
namespace {

/// A folder with nothing tracked in it, or a file outside such folders. It is taken or left out as one, so
/// that a folder of dependencies neither crowds out the sources nor is saved in part.
struct Group {
  std::string path;
  UntrackedFiles files;
  std::uint64_t bytes = 0;

  /// Of the limit that it comes closest to.
  [[nodiscard]] std::uint64_t share() const {
    return std::max<std::uint64_t>(bytes, files.taken.size() * (maxUntrackedBytes / maxUntrackedFiles));
  }
};

std::string groupOf(const IndexEntries& tracked, const std::string& path) {
  for (const std::string& folder : foldersAbove(path)) {
    const auto next = firstFrom(tracked, folder + "/");
    if (next == tracked.end() || !next->path.starts_with(folder + "/")) {
      return folder;
    }
  }
  return path;
}

void add(Group& group, const Path& top, const std::string& path) {
  const std::string full = top.string() + "/" + path;
  struct stat file{};
  const bool seen = lstat(full.c_str(), &file) == 0;
  if (!seen && (errno == ENOENT || errno == ENOTDIR)) {
    return;
  }
  const auto bytes = static_cast<std::uint64_t>(file.st_size);
  const bool readable = S_ISLNK(file.st_mode) || (S_ISREG(file.st_mode) && access(full.c_str(), R_OK) == 0);
  if (seen && readable && bytes <= maxUntrackedFileBytes) {
    group.files.taken.push_back(path);
    group.bytes += bytes;
  } else {
    group.files.leftOut.push_back(path);
  }
}

} // namespace

UntrackedFiles chooseUntracked(const Path& top, const IndexEntries& tracked, const Names& listed) {
  std::vector<Group> groups;
  std::string inside;
  for (const std::string& name : listed) {
    // A nested repository is listed with a slash at its end.
    const std::string path = name.ends_with('/') ? name.substr(0, name.size() - 1) : name;
    if (groups.empty() || !path.starts_with(inside)) {
      inside = groups.emplace_back(Group{.path = groupOf(tracked, path)}).path + "/";
    }
    if (groups.back().files.taken.size() <= maxUntrackedFiles) {
      add(groups.back(), top, path);
    }
  }
  std::ranges::sort(groups, [](const Group& a, const Group& b) {
    return a.share() != b.share() ? a.share() < b.share() : a.path < b.path;
  });

  UntrackedFiles chosen;
  std::uint64_t bytes = 0;
  for (const auto& [path, files, size] : groups) {
    if (bytes + size > maxUntrackedBytes || chosen.taken.size() + files.taken.size() > maxUntrackedFiles) {
      chosen.leftOut.push_back(path);
      continue;
    }
    bytes += size;
    chosen.taken.insert(chosen.taken.end(), files.taken.begin(), files.taken.end());
    chosen.leftOut.insert(chosen.leftOut.end(), files.leftOut.begin(), files.leftOut.end());
  }
  return chosen;
}

} // namespace t3::git
