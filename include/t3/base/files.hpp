#pragma once

#include "t3/base/result.hpp"

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace t3 {

namespace fs = std::filesystem;
using Path = fs::path;

/// Owns a file descriptor.
class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

private:
  int fd_ = -1;
};

/// Reads to the end. More than `maxBytes` is TooLarge.
Result<std::string> readAll(int fd, std::size_t maxBytes);
Result<> writeAll(int fd, std::string_view bytes);

Result<std::string> readFile(const Path& file, std::size_t maxBytes);

enum class Durability { Synced, Unsynced };

/// Writes an owner-only file so that a reader sees the old content or the new, never a part.
Result<> replaceFile(const Path& file, std::string_view content, Durability durability = Durability::Synced);

/// Makes the folder and its parents; the folder itself is for its owner alone.
Result<> makePrivateFolder(const Path& folder);

/// False also when it cannot be told.
bool pathExists(const Path& path);
bool isFolder(const Path& path);

/// Empty if it cannot be read.
std::vector<Path> listFolder(const Path& folder);
/// Removes a file or a folder with all that it holds, as far as it can.
void removeAll(const Path& path);
/// Absolute, with symlinks resolved as far as the path exists, and no slash at the end.
Path realPath(const Path& path);

/// Whether `path` is `folder` or lies below it, going by their texts alone.
bool liesIn(const Path& path, const Path& folder);

} // namespace t3
