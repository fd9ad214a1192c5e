#include "object_sync.hpp"

#include "t3/base/ranges.hpp"
#include "t3/process/platform.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>

namespace t3::git {
namespace {

/// Each fsync flushes the disk's cache, which may take milliseconds, but those that wait together share a
/// flush.
constexpr std::size_t maxThreads = 16;
constexpr std::size_t filesPerThread = 4;

Descriptor openToSync(const std::string& file) {
  return Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC));
}

Result<> syncEvery(const Names& files, std::size_t first, std::size_t step) {
  for (std::size_t at = first; at < files.size(); at += step) {
    const Descriptor file = openToSync(files[at]);
    if (file ? fsync(file.get()) != 0 : errno != ENOENT) {
      return systemFailure("Cannot sync " + files[at]);
    }
  }
  return {};
}

} // namespace

Result<> syncObjects(const Path& commonDir, const Names& ids) {
  const std::string objects = (commonDir / "objects/").string();
  return syncFiles(
      mapped(ids, [&](const auto& id) { return objects + id.substr(0, 2) + "/" + id.substr(2); }));
}

Result<> syncFiles(const Names& files) {
  // Starting every write before waiting for any lets the file system commit them together.
  for (const std::string& name : files) {
    if (const Descriptor file = openToSync(name)) {
      process::startWriteBack(file.get());
    }
  }
  const std::size_t threads = std::clamp<std::size_t>(files.size() / filesPerThread, 1, maxThreads);
  std::vector<std::future<Result<>>> others;
  for (std::size_t first = 1; first < threads; ++first) {
    others.push_back(std::async(std::launch::async | std::launch::deferred,
                                [&, first] { return syncEvery(files, first, threads); }));
  }
  T3_TRY(syncEvery(files, 0, threads));
  for (auto& other : others) {
    T3_TRY(other.get());
  }
  return {};
}

} // namespace t3::git
