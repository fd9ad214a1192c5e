#include "sandbox.hpp"

#include "t3/git/snapshots.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <functional>
#include <mutex>
#include <set>

namespace {

/// While set, it hears of each file that this process syncs.
std::function<void(int)> onSync;

} // namespace

/// Takes the place of the C library's in this program.
extern "C" int fsync(int fd) {
  if (onSync) {
    onSync(fd);
  }
  return static_cast<int>(syscall(SYS_fsync, fd));
}

namespace t3::git {
namespace {

TEST_CASE("every new object is synced before the ref is written") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh("echo x > src/a.txt; mkdir -p new/deep; seq 40 | split -l 1 - new/deep/");
  std::set<std::string> synced;
  std::mutex mutex;
  onSync = [&](int fd) {
    const std::scoped_lock lock(mutex);
    const Path file = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd));
    if (!pathExists(box.repo / ".git/refs/t3/1")) {
      synced.insert(file.parent_path().filename().string() + file.filename().string());
    }
  };
  const auto snapshot = checkpoint(box.repo, "refs/t3/1");
  onSync = nullptr;
  test::must(snapshot);

  std::string ids;
  for (const std::string& id : synced) {
    ids += (ids.empty() ? "" : "\n") + id;
  }
  CHECK(ids == box.sh("git rev-list --objects --no-object-names refs/t3/1 ^HEAD | LC_ALL=C sort"));
}

} // namespace
} // namespace t3::git
