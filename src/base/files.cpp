#include "t3/base/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace t3 {

void Descriptor::reset(int fd) {
  if (fd_ >= 0) {
    close(fd_);
  }
  fd_ = fd;
}

Result<std::string> readAll(int fd, std::size_t maxBytes) {
  std::string content;
  std::array<char, 16384> buffer{};
  while (content.size() <= maxBytes) {
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count == 0) {
      return content;
    }
    if (count > 0) {
      content.append(buffer.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return systemFailure("Reading failed");
    }
  }
  return fail(ErrorCode::TooLarge, "It is larger than the limit of {} bytes.", maxBytes);
}

Result<> writeAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return systemFailure("Writing failed");
    }
  }
  return {};
}

Result<std::string> readFile(const Path& file, std::size_t maxBytes) {
  const Descriptor fd(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) {
    return systemFailure("Cannot read " + file.string());
  }
  auto content = readAll(fd.get(), maxBytes);
  if (!content) {
    return fail(content.error().code, "Cannot read {}. {}", file.string(), content.error().message);
  }
  return content;
}

Result<> replaceFile(const Path& file, std::string_view content, Durability durability) {
  std::string draft = file.string() + ".XXXXXX";
  const Descriptor fd(mkostemp(draft.data(), O_CLOEXEC));
  if (fd && writeAll(fd.get(), content) && (durability == Durability::Unsynced || fsync(fd.get()) == 0) &&
      rename(draft.c_str(), file.c_str()) == 0) {
    return {};
  }
  auto failure = systemFailure("Cannot write " + file.string());
  if (fd) {
    unlink(draft.c_str());
  }
  return failure;
}

Result<> makePrivateFolder(const Path& folder) {
  std::error_code problem;
  fs::create_directories(folder, problem);
  if (!problem) {
    fs::permissions(folder, fs::perms::owner_all, problem);
  }
  if (problem) {
    return fail(ErrorCode::Internal, "Cannot make the folder {}: {}.", folder.string(), problem.message());
  }
  return {};
}

bool pathExists(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool liesIn(const Path& path, const Path& folder) {
  // A slash at the end counts as one more, empty, name.
  const auto differing = std::ranges::mismatch(folder, path).in1;
  return differing == folder.end() || differing->empty();
}

bool isFolder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::vector<Path> listFolder(const Path& folder) {
  std::vector<Path> entries;
  std::error_code problem;
  for (fs::directory_iterator at(folder, problem); at != fs::directory_iterator(); at.increment(problem)) {
    entries.push_back(at->path());
  }
  return entries;
}

void removeAll(const Path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Path realPath(const Path& path) {
  std::error_code problem;
  Path real = fs::weakly_canonical(fs::absolute(path, problem), problem);
  real = problem ? path.lexically_normal() : real;
  return real.has_filename() ? real : real.parent_path();
}

} // namespace t3
