#include "file_listing.hpp"

#include "folders.hpp"
#include "names.hpp"
#include "runner.hpp"

#include "t3/base/hash.hpp"
#include "t3/process/platform.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace t3::git {
namespace {

/// A process whose working folder is inside can go on making files until that folder is gone.
constexpr int maxClearingRounds = 100;

/// Without the time of the last change of status, which a new hard link moves.
std::string markOf(const Path& top, const std::string& path) {
  struct stat file{};
  lstat((top / path).c_str(), &file);
  const timespec time = process::modifiedAt(file);
  return toHex(sha256(fmt::format("{} {} {} {} {} {}", file.st_ino, file.st_mode, file.st_size, time.tv_sec,
                                  time.tv_nsec, path))
                   .substr(0, 12));
}

} // namespace

FileListing FileListing::of(const Path& folder) {
  FileListing listing;
  for (const std::string& path : filesBelow(folder)) {
    listing.marks_.insert(markOf(folder, path));
  }
  return listing;
}

FileListing FileListing::parse(std::string_view text) {
  FileListing listing;
  for (const std::string& field : splitAtNul(text)) {
    if (field.starts_with('/')) {
      listing.givenUp_.insert(field.substr(1));
    } else {
      listing.marks_.insert(field);
    }
  }
  return listing;
}

std::string FileListing::text() const {
  std::string text = joinWithNul({marks_.begin(), marks_.end()});
  for (const std::string& path : givenUp_) {
    text += "/" + path + '\0';
  }
  return text;
}

Result<bool> FileListing::clearBelow(const Path& top, const std::string& path,
                                     const Path& destination) const {
  const Path full = top / path;
  if (givenUp_.contains(path)) {
    std::ignore = removeTree(full);
    return false;
  }
  if (isRealFolder(full)) {
    bool metNew = false;
    for (const Path& child : childrenOf(full).value_or(std::vector<Path>())) {
      T3_LET(isNew, clearBelow(top, (Path(path) / child.filename()).string(), destination));
      metNew = metNew || isNew;
    }
    rmdir(full.c_str());
    return metNew;
  }
  if (!process::isOpenForWriting(full) && marks_.contains(markOf(top, path))) {
    unlink(full.c_str());
    return false;
  }
  T3_TRY(makePrivateFolder(destination));
  T3_TRY(makeParents(destination, path));
  // A rename onto another name of the same file would do nothing.
  unlink((destination / path).c_str());
  T3_TRY(isPresent(full) ? movePath(full, destination / path) : Result<>());
  return true;
}

Result<> FileListing::clear(const Path& folder, const Path& destination) const {
  // Two rounds in a row that meet nothing new have met only what cannot be deleted.
  for (int round = 0, quiet = 0; round < maxClearingRounds && quiet < 2 && isPresent(folder); ++round) {
    T3_LET(metNew, clearBelow(folder, "", destination));
    quiet = metNew ? 0 : quiet + 1;
  }
  return {};
}

} // namespace t3::git
