#pragma once

#include "t3/base/files.hpp"

#include <optional>

namespace t3::store {

/// The right to write a data directory: a daemon's for its lifetime, or a command's for a moment.
/// The kernel releases it when its process ends, and keeps it across `exec` if asked to.
class DataLock {
public:
  /// Waits for a command that holds it. Another daemon is AlreadyRunning, with its process id.
  static Result<DataLock> forDaemon(const Path& file);

  /// Nothing if someone else holds it.
  static Result<std::optional<DataLock>> tryForCommand(const Path& file);

  /// The daemon that holds it or is waiting to. Not for a process that holds it: closing any
  /// descriptor of the file would release it.
  static std::optional<int> daemonPid(const Path& file);

  /// Names the lock in the environment, and gives its descriptor. If the program that replaces this
  /// process has both, its `forDaemon` takes the lock over, and no other daemon can slip in.
  int handOver();

private:
  explicit DataLock(Descriptor fd) : fd_(std::move(fd)) {}

  Descriptor fd_;
};

} // namespace t3::store
