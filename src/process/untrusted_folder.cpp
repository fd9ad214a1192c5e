#include "t3/process/untrusted_folder.hpp"

#include "system.hpp"

#include "t3/process/platform.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace t3::process {
namespace {

constexpr int folderFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

Result<> copyBytes(int from, int to) {
  std::array<char, 65536> buffer{};
  // A file that keeps growing is copied as far as it went.
  for (off_t at = 0, size = lseek(from, 0, SEEK_END); at < size;) {
    const ssize_t count = pread(from, buffer.data(), buffer.size(), at);
    if (count <= 0) {
      return count == 0 ? Result<>() : systemFailure("Cannot read a file");
    }
    T3_TRY(writeAll(to, {buffer.data(), static_cast<std::size_t>(count)}));
    at += count;
  }
  return {};
}

/// A file can be renamed over anything but a folder.
void clearFolderAt(const Path& place) {
  if (std::error_code ignored; fs::is_directory(fs::symlink_status(place, ignored))) {
    fs::remove_all(place, ignored);
  }
}

} // namespace

std::string stampOf(const Path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) {
    return {};
  }
  const timespec time = modifiedAt(status);
  return fmt::format("{}:{}:{}.{}", status.st_ino, status.st_size, time.tv_sec, time.tv_nsec);
}

Path pathTo(const Descriptor& file) {
  return shortPathTo(file);
}

Result<> copyOpenFile(const Descriptor& source, const Path& destination) {
  struct stat status{};
  std::string draft = destination.string() + ".XXXXXX";
  const Descriptor copy(fstat(source.get(), &status) == 0 ? mkostemp(draft.data(), O_CLOEXEC) : -1);
  const std::array times{modifiedAt(status), modifiedAt(status)};
  if (copy && copyBytes(source.get(), copy.get()) && fchmod(copy.get(), status.st_mode & ACCESSPERMS) == 0 &&
      futimens(copy.get(), times.data()) == 0 && rename(draft.c_str(), destination.c_str()) == 0) {
    return {};
  }
  auto failure = systemFailure("Cannot write " + destination.filename().string());
  if (copy) {
    unlink(draft.c_str());
  }
  return failure;
}

Descriptor UntrustedFolder::openFolder(const Path& folder, Missing missing) const {
  Descriptor reached(::open(top_.c_str(), folderFlags));
  for (const Path& part : folder) {
    if (!reached || part == ".." || part == "/") {
      return {};
    }
    Descriptor next(openat(reached.get(), part.c_str(), folderFlags | O_NOFOLLOW));
    if (!next && missing == Missing::Make) {
      unlinkat(reached.get(), part.c_str(), 0);
      mkdirat(reached.get(), part.c_str(), ACCESSPERMS);
      next.reset(openat(reached.get(), part.c_str(), folderFlags | O_NOFOLLOW));
    }
    reached = std::move(next);
  }
  return reached;
}

Descriptor UntrustedFolder::open(const Path& file) const {
  const Descriptor parent = openFolder(file.parent_path(), Missing::Fail);
  Descriptor opened(
      openat(parent.get(), file.filename().c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  return opened && fstat(opened.get(), &status) == 0 && S_ISREG(status.st_mode) ? std::move(opened)
                                                                                : Descriptor();
}

std::optional<std::string> UntrustedFolder::read(const Path& file, std::size_t maxBytes) const {
  const Descriptor opened = open(file);
  auto content = opened ? readAll(opened.get(), maxBytes) : invalid("There is none.");
  return content ? std::optional(std::move(*content)) : std::nullopt;
}

std::vector<std::string> UntrustedFolder::files(const Path& folder, std::size_t limit) const {
  std::vector<std::string> found;
  std::size_t seen = 0;
  for (std::vector<Path> unseen{folder}; !unseen.empty();) {
    const Path next = std::move(unseen.back());
    unseen.pop_back();
    const Descriptor opened = openFolder(next, Missing::Fail);
    std::error_code problem;
    for (fs::directory_iterator at(pathTo(opened), problem); at != fs::directory_iterator() && seen++ < limit;
         at.increment(problem)) {
      if (at->is_symlink(problem)) {
        continue;
      }
      if (at->is_directory(problem)) {
        unseen.push_back(next / at->path().filename());
      } else if (at->is_regular_file(problem)) {
        found.push_back(next / at->path().filename());
      }
    }
  }
  return found;
}

Result<> UntrustedFolder::makeFolder(const Path& folder) const {
  return openFolder(folder, Missing::Make) ? Result<>()
                                           : systemFailure("Cannot make " + (top_ / folder).string());
}

Result<> UntrustedFolder::write(const Path& file, std::string_view content) const {
  const Descriptor parent = openFolder(file.parent_path(), Missing::Make);
  clearFolderAt(pathTo(parent) / file.filename());
  return replaceFile(pathTo(parent) / file.filename(), content, Durability::Unsynced);
}

Result<> UntrustedFolder::copyIn(const Path& source, const Path& file) const {
  const Descriptor opened(::open(source.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!opened) {
    return systemFailure("Cannot read " + source.string());
  }
  const Descriptor parent = openFolder(file.parent_path(), Missing::Make);
  clearFolderAt(pathTo(parent) / file.filename());
  return copyOpenFile(opened, pathTo(parent) / file.filename());
}

Result<> UntrustedFolder::link(const Path& target, const Path& file) const {
  remove(file);
  const Descriptor parent = openFolder(file.parent_path(), Missing::Make);
  return symlinkat(target.c_str(), parent.get(), file.filename().c_str()) == 0
             ? Result<>()
             : systemFailure("Cannot make " + (top_ / file).string());
}

void UntrustedFolder::remove(const Path& path) const {
  if (const Descriptor parent = openFolder(path.parent_path(), Missing::Fail);
      parent && path.has_filename()) {
    removeAll(pathTo(parent) / path.filename());
  }
}

bool UntrustedFolder::lock(const Path& file) const {
  const Descriptor parent = openFolder(file.parent_path(), Missing::Make);
  const std::string name = file.filename().string() + ".lock";
  return static_cast<bool>(Descriptor(
      openat(parent.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)));
}

} // namespace t3::process
