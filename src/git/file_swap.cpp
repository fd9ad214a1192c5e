#include "file_swap.hpp"

#include "folders.hpp"
#include "names.hpp"

#include "t3/base/hash.hpp"
#include "t3/process/platform.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace t3::git {
namespace {

std::string digestOfFile(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::string digest;
  std::array<char, 1U << 14U> piece{};
  ssize_t count = 0;
  while ((count = read(file.get(), piece.data(), piece.size())) > 0) {
    digest = sha256(digest + sha256({piece.data(), static_cast<std::size_t>(count)}));
  }
  return count < 0 ? "unreadable" : toHex(digest);
}

/// Where the file that leaves the checkout is for a moment, on a file system that cannot exchange two names.
Path spareOf(const Path& slot) {
  return slot.string() + ".old";
}

bool exchange(const Path& slot, const Path& target) {
  const bool exchanged = process::exchangeNames(slot, target);
  if (exchanged || (errno != EINVAL && errno != ENOTSUP)) {
    return exchanged;
  }
  const Path spare = spareOf(slot);
  unlink(spare.c_str());
  return linkat(AT_FDCWD, target.c_str(), AT_FDCWD, spare.c_str(), 0) == 0 &&
         rename(slot.c_str(), target.c_str()) == 0 && rename(spare.c_str(), slot.c_str()) == 0;
}

} // namespace

std::string fingerprintAt(const Path& top, const std::string& path) {
  const Path full = top / path;
  struct stat file{};
  if (!isPresentBelow(top, path) || lstat(full.c_str(), &file) != 0) {
    return "";
  }
  if (S_ISDIR(file.st_mode)) {
    return filesBelow(full).empty() ? emptyFolderPrint : "a folder with files";
  }
  std::error_code ignored;
  return S_ISLNK(file.st_mode)
             ? "link " + toHex(sha256(fs::read_symlink(full, ignored).native()))
             : fmt::format("{:o} {}", file.st_mode, S_ISREG(file.st_mode) ? digestOfFile(full) : "");
}

std::unexpected<Error> changedMeanwhile(const std::string& path) {
  return invalid("Something else is writing {}. Try again once that has ended.", shown(path));
}

std::string FileSwap::slotPrint() const {
  return fingerprintAt(slot_.parent_path(), slot_.filename().string());
}

Result<bool> FileSwap::turn(const std::string& from, const std::string& to) const {
  const Path target = top_ / step_.path;
  if (fingerprintAt(top_, step_.path) != from || process::isOpenForWriting(target)) {
    return false;
  }
  if (from.empty() && !makeParents(top_, step_.path)) {
    return false;
  }
  const bool moved = from.empty() ? moveIfAbsent(slot_, target)
                     : to.empty() ? rename(target.c_str(), slot_.c_str()) == 0
                                  : exchange(slot_, target);
  if (!moved && errno != EEXIST && errno != ENOENT) {
    return systemFailure("Cannot replace " + shown(step_.path));
  }
  return moved;
}

Result<> FileSwap::take() const {
  T3_LET(turned, turn(step_.before, step_.after));
  // A write may have come between the look and the move.
  if (turned && !holdsForeignWrite()) {
    return {};
  }
  T3_TRY(takeBack());
  return changedMeanwhile(step_.path);
}

Result<bool> FileSwap::takeBack() const {
  if (!isPresent(slot_)) {
    std::ignore = rename(spareOf(slot_).c_str(), slot_.c_str());
  }
  return slotPrint() == step_.after ? true : turn(step_.after, step_.before);
}

bool FileSwap::holdsForeignWrite() const {
  const bool isOpen = process::isOpenForWriting(slot_);
  const std::string print = slotPrint();
  return isOpen || (!print.empty() && print != step_.before && print != step_.after);
}

} // namespace t3::git
