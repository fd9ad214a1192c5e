#include "folders.hpp"

#include "t3/git/worktrees.hpp"
#include "t3/process/platform.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>
#include <utility>

namespace t3::git {
namespace {

Result<> outcome(const std::error_code& problem, std::string_view verb, const Path& path) {
  if (problem) {
    return fail(ErrorCode::Internal, "Cannot {} {}: {}.", verb, path.string(), problem.message());
  }
  return {};
}

fs::file_status statusOf(const Path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored);
}

/// Passes over what cannot be read.
template <class Visit>
void walk(const Path& path, const Visit& visit) {
  struct stat facts{};
  if (lstat(path.c_str(), &facts) != 0) {
    return;
  }
  visit(path, facts);
  if (S_ISDIR(facts.st_mode)) {
    for (const Path& child : childrenOf(path).value_or(std::vector<Path>())) {
      walk(child, visit);
    }
  }
}

Result<> mirror(const Path& from, const Path& to) {
  const fs::file_status status = statusOf(from);
  std::error_code problem;
  if (fs::is_directory(status)) {
    const bool isNew = !isRealFolder(to);
    if (isNew) {
      fs::remove(to, problem);
      fs::create_directory(to, problem);
      T3_TRY(outcome(problem, "make", to));
    }
    T3_LET(children, childrenOf(from));
    for (const Path& child : children) {
      T3_TRY(mirror(child, to / child.filename()));
    }
    if (isNew) {
      fs::permissions(to, status.permissions(), problem);
    }
    return outcome(problem, "set the mode of", to);
  }
  if (fs::is_other(status)) {
    return {};
  }
  unlink(to.c_str());
  if (fs::is_symlink(status)) {
    fs::copy_symlink(from, to, problem);
    return outcome(problem, "copy", from);
  }
  if (link(from.c_str(), to.c_str()) == 0) {
    return {};
  }
  T3_TRY(copyFile(from, to));
  const Descriptor copy(open(to.c_str(), O_RDONLY | O_CLOEXEC));
  return copy && fsync(copy.get()) == 0 ? Result<>() : systemFailure("Cannot write " + to.string());
}

} // namespace

bool isPresent(const Path& path) {
  return fs::exists(statusOf(path));
}

bool isRealFolder(const Path& path) {
  return fs::is_directory(statusOf(path));
}

bool isPresentBelow(const Path& top, const Path& relative) {
  Path path = top;
  for (const Path& part : relative.parent_path()) {
    path /= part;
    if (!isRealFolder(path)) {
      return false;
    }
  }
  return isPresent(top / relative);
}

std::vector<std::string> filesBelow(const Path& folder) {
  std::vector<std::string> files;
  const std::size_t start = (folder / "").native().size();
  walk(folder, [&](const Path& path, const struct stat& facts) {
    if (!S_ISDIR(facts.st_mode) && path.native().size() > start) {
      files.push_back(path.native().substr(start));
    }
  });
  return files;
}

Result<std::vector<Path>> childrenOf(const Path& folder) {
  std::vector<Path> children;
  std::error_code problem;
  for (fs::directory_iterator at(folder, problem); at != fs::directory_iterator(); at.increment(problem)) {
    children.push_back(at->path());
  }
  T3_TRY(outcome(problem, "read", folder));
  return children;
}

std::uint64_t treeBytes(const Path& path) {
  std::uint64_t bytes = 0;
  walk(path, [&](const Path&, const struct stat& facts) {
    bytes += S_ISREG(facts.st_mode) ? static_cast<std::uint64_t>(facts.st_size) : 0;
  });
  return bytes;
}

std::uint64_t diskUse(const Path& folder) {
  constexpr std::uint64_t blockBytes = 512;
  std::uint64_t bytes = 0;
  std::set<std::pair<dev_t, ino_t>> linked;
  walk(folder, [&](const Path&, const struct stat& facts) {
    if (S_ISDIR(facts.st_mode) || facts.st_nlink == 1 || linked.emplace(facts.st_dev, facts.st_ino).second) {
      bytes += static_cast<std::uint64_t>(facts.st_blocks) * blockBytes;
    }
  });
  return bytes;
}

Result<> removeTree(const Path& path) {
  std::error_code problem;
  if (isPresent(path)) {
    fs::remove_all(path, problem);
  }
  if (problem) {
    walk(path, [](const Path& each, const struct stat& facts) {
      if (S_ISDIR(facts.st_mode)) {
        chmod(each.c_str(), S_IRWXU);
      }
    });
    fs::remove_all(path, problem);
  }
  if (problem) {
    return fail(ErrorCode::Internal, "Cannot remove {}: {}. Remove it and try again.", path.string(),
                problem.message());
  }
  return {};
}

Result<> movePath(const Path& from, const Path& to) {
  std::error_code problem;
  fs::rename(from, to, problem);
  return outcome(problem, "move", from);
}

bool moveIfAbsent(const Path& from, const Path& to) {
  const bool moved = process::renameIfAbsent(from, to);
  if (moved || (errno != EINVAL && errno != ENOTSUP)) {
    return moved;
  }
  // The file system cannot do that in one step. A folder replaces only an empty one.
  return isRealFolder(from)
             ? rename(from.c_str(), to.c_str()) == 0
             : linkat(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), 0) == 0 && unlink(from.c_str()) == 0;
}

Result<> makeParents(const Path& top, const Path& relative) {
  Path folder = top;
  for (const Path& part : relative.parent_path()) {
    folder /= part;
    if (!isPresent(folder) && mkdir(folder.c_str(), ACCESSPERMS) != 0) {
      return systemFailure("Cannot make " + folder.string());
    }
    if (!isRealFolder(folder)) {
      return invalid("{} is a link or a file, not a folder.", folder.string());
    }
  }
  return {};
}

Result<> mirrorTree(const Path& from, const Path& to, const Path& relative) {
  T3_TRY(makeParents(to, relative));
  return mirror(from / relative, to / relative);
}

std::vector<Path> missingParents(const Path& path) {
  std::vector<Path> missing;
  for (Path parent = path.parent_path(); parent.has_relative_path() && !pathExists(parent);
       parent = parent.parent_path()) {
    missing.push_back(parent);
  }
  return missing;
}

ScratchFile::ScratchFile(Path path) : path_(std::move(path)) {
  // A crash may have left it, and git's lock on it.
  unlink(path_.c_str());
  unlink((path_.string() + ".lock").c_str());
}

ScratchFile::~ScratchFile() {
  unlink(path_.c_str());
}

Result<> copyFile(const Path& from, const Path& to) {
  std::error_code problem;
  const auto time = fs::last_write_time(from, problem);
  if (!problem && fs::copy_file(from, to, problem)) {
    fs::last_write_time(to, time, problem);
  }
  return outcome(problem, "copy", from);
}

Result<> removeRecord(const Path& file) {
  for (const Path& other : listFolder(file.parent_path())) {
    if (other.has_extension() && other.stem() == file.filename()) {
      removeAll(other);
    }
  }
  return removeTree(file);
}

} // namespace t3::git
