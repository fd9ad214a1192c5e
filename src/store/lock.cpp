#include "t3/store/lock.hpp"

#include "t3/base/text.hpp"
#include "t3/base/time.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <thread>

namespace t3::store {
namespace {

// One byte of the file says who may write, and another which daemon is there. With only the first,
// a daemon could not tell a passing command from a second daemon.
enum class Byte : off_t { Writer, Daemon };

struct flock describe(Byte byte) {
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
  return range;
}

Result<bool> take(const Descriptor& fd, Byte byte) {
  struct flock range = describe(byte);
  if (fcntl(fd.get(), F_SETLK, &range) == 0) {
    return true;
  }
  if (errno == EAGAIN || errno == EACCES) {
    return false;
  }
  return systemFailure("Cannot lock the data directory");
}

std::optional<int> holder(const Descriptor& fd, Byte byte) {
  struct flock range = describe(byte);
  if (!fd || fcntl(fd.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK) {
    return std::nullopt;
  }
  return range.l_pid;
}

Result<Descriptor> openLock(const Path& file) {
  Descriptor fd(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!fd) {
    return systemFailure("Cannot open " + file.string());
  }
  return fd;
}

constexpr const char* inheritedVariable = "T3_LOCK_FD";

Descriptor takeInherited() {
  Descriptor fd(leadingNumber<int>(ownVariable(inheritedVariable)).value_or(-1));
  unsetenv(inheritedVariable);
  if (fd) {
    fcntl(fd.get(), F_SETFD, FD_CLOEXEC);
  }
  return fd;
}

} // namespace

Result<DataLock> DataLock::forDaemon(const Path& file) {
  Descriptor inherited = takeInherited();
  T3_LET(fd, inherited ? Result<Descriptor>(std::move(inherited)) : openLock(file));
  for (int tries = 0; tries < 3000; ++tries) {
    T3_LET(isDaemon, take(fd, Byte::Daemon));
    if (const auto other = isDaemon ? std::nullopt : holder(fd, Byte::Daemon)) {
      return fail(
          ErrorCode::AlreadyRunning,
          "Another t3 daemon (pid {}) owns {}. Use it, end it with `t3 stop`, or pass another --base-dir.",
          *other, file.parent_path().parent_path().string());
    }
    T3_LET(mayWrite, isDaemon ? take(fd, Byte::Writer) : Result<bool>(false));
    if (mayWrite) {
      return DataLock(std::move(fd));
    }
    std::this_thread::sleep_for(10ms);
  }
  return fail(ErrorCode::Unavailable,
              "A t3 command (pid {}) has held the data directory for 30 s. End it and try again.",
              holder(fd, Byte::Writer).value_or(0));
}

Result<std::optional<DataLock>> DataLock::tryForCommand(const Path& file) {
  T3_LET(fd, openLock(file));
  T3_LET(taken, holder(fd, Byte::Daemon) ? Result<bool>(false) : take(fd, Byte::Writer));
  return taken ? std::optional(DataLock(std::move(fd))) : std::nullopt;
}

std::optional<int> DataLock::daemonPid(const Path& file) {
  return holder(Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC)), Byte::Daemon);
}

int DataLock::handOver() {
  setenv(inheritedVariable, std::to_string(fd_.get()).c_str(), 1);
  return fd_.get();
}

} // namespace t3::store
