#include "tracked_files.hpp"

#include "names.hpp"

#include "t3/process/platform.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

namespace t3::git {
namespace {

constexpr std::int64_t second = 1'000'000'000;

std::int64_t nanoseconds(const timespec& time) {
  return (std::int64_t{static_cast<std::uint32_t>(time.tv_sec)} * second) + time.tv_nsec;
}

/// Whether the file's time is the recorded one, and so long before the index was written that a later edit
/// would have changed it. Some builds of git record whole seconds.
bool timeHolds(std::int64_t recorded, const timespec& actual, std::int64_t indexTime) {
  const std::int64_t precision = recorded % second == 0 ? second : 1;
  const std::int64_t time = nanoseconds(actual);
  return time >= recorded && time < recorded + precision && recorded + precision <= indexTime;
}

bool isUnchanged(const IndexEntry& entry, const struct stat& file, std::int64_t indexTime) {
  // git records a size of 0 for a file that it doubts. These start the ids of the empty blob.
  const bool doubted = entry.size == 0 && std::memcmp(entry.id.data(), "\xE6\x9D\xE2\x9B\xB2\xD1", 6) != 0 &&
                       std::memcmp(entry.id.data(), "\x47\x3A\x0F\x4C\x3B\xE8", 6) != 0;
  const bool sameMode = S_ISLNK(file.st_mode)
                            ? S_ISLNK(entry.mode)
                            : S_ISREG(entry.mode) && ((entry.mode ^ file.st_mode) & S_IXUSR) == 0;
  return !entry.unsettled && !doubted && sameMode && entry.size == static_cast<std::uint32_t>(file.st_size) &&
         entry.inode == static_cast<std::uint32_t>(file.st_ino) &&
         timeHolds(entry.modifiedAt, process::modifiedAt(file), indexTime) &&
         timeHolds(entry.changedAt, process::changedAt(file), indexTime);
}

/// Looks up sorted paths, each from its open folder, which spares the kernel the way there.
class Walker {
public:
  explicit Walker(const Path& top) { enter(AT_FDCWD, top.string(), 0); }

  /// 0, or the error number.
  int look(const std::string& path, struct stat& file) {
    const char* text = path.c_str();
    while (std::strncmp(text, folder_.c_str(), levels_.back().length) != 0) {
      levels_.pop_back();
    }
    const Level* level = &levels_.back();
    while (level->error == 0) {
      const char* name = text + level->length;
      const char* slash = std::strchr(name, '/');
      if (slash == nullptr) {
        return fstatat(level->folder.get(), name, &file, AT_SYMLINK_NOFOLLOW) == 0 ? 0 : errno;
      }
      folder_.assign(text, slash + 1);
      enter(level->folder.get(), std::string(name, slash), folder_.size());
      level = &levels_.back();
    }
    return level->error;
  }

private:
  struct Level {
    Descriptor folder;
    int error = 0;
    /// How much of `folder_` leads here.
    std::size_t length = 0;
  };

  void enter(int parent, const std::string& name, std::size_t length) {
    const int opened = process::openForLookups(parent, name);
    levels_.push_back({.folder = Descriptor(opened), .error = opened < 0 ? errno : 0, .length = length});
  }

  std::string folder_;
  std::vector<Level> levels_;
};

} // namespace

std::optional<std::uint32_t> permissionsOf(const struct stat& file) {
  return S_ISREG(file.st_mode) ? std::optional<std::uint32_t>(file.st_mode & ALLPERMS) : std::nullopt;
}

Result<TrackedChanges> compareWithIndex(const Path& top, IndexEntries& entries, const timespec& indexTime) {
  TrackedChanges changes;
  Walker walker(top);
  const std::int64_t written = nanoseconds(indexTime);
  for (std::size_t at = 0; at < entries.size(); ++at) {
    IndexEntry& entry = entries[at];
    struct stat file{};
    const int error = walker.look(entry.path, file);
    if (error == 0 && (S_ISREG(file.st_mode) || S_ISLNK(file.st_mode))) {
      entry.permissions = permissionsOf(file);
      if (!isUnchanged(entry, file, written)) {
        changes.suspect.push_back(at);
      }
    } else if (error == 0 && S_ISDIR(file.st_mode) && entry.mode == submoduleMode) {
      changes.suspect.push_back(at);
    } else if (error == EACCES || entry.skipWorktree) {
      changes.skipped.push_back(at);
    } else if (error == 0 || error == ENOENT || error == ENOTDIR || error == ELOOP || error == ENAMETOOLONG) {
      changes.deleted.push_back(at);
      if (error == 0 && pathExists(top / entry.path / ".git")) {
        changes.nestedRepositories.push_back(entry.path);
      }
    } else {
      errno = error;
      return systemFailure("Cannot look at " + shown(entry.path));
    }
  }
  return changes;
}

} // namespace t3::git
