#include "t3/process/linger.hpp"

#include "descendants.hpp"
#include "spawn.hpp"
#include "system.hpp"

#include "t3/process/bubblewrap.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

namespace t3::process {
namespace {

/// Until this child has ended, or with 0 all have. Gives the status of the last.
ExitStatus reapUntil(int child) {
  int status = 0;
  for (int ended = 0; (ended = waitpid(-1, &status, 0)) != child && (ended > 0 || errno == EINTR);) {
  }
  return exitStatusFrom(status);
}

/// What ends with the script, such as a `tee`, is no service. A service's ports also get this long to be
/// bridged out of its sandbox.
bool hasChildrenAfterMoment() {
  for (int round = 0; round < 25; ++round) {
    int ended = 0;
    while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) {
    }
    if (ended < 0) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

} // namespace

int runLinger(std::span<char*> arguments) {
  const bool tells = !arguments.empty() && arguments.front() == tellFlag;
  const std::span argv = arguments.subspan(tells ? 1 : 0);
  if (argv.empty()) {
    std::ignore =
        writeAll(STDERR_FILENO, "Only the daemon starts `t3 linger`. Run `t3 --help` for the commands.\n");
    return 2;
  }
  adoptOrphans(newTreeMark());
  std::error_code ignored;
  const auto child = spawnChild({{argv.begin(), argv.end()}, fs::current_path(ignored), currentEnvironment()},
                                {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  if (!child) {
    std::ignore = writeAll(STDOUT_FILENO, child.error().message + "\n");
    return 127;
  }
  if (const ExitStatus status = reapUntil(*child);
      !status.succeeded() || (tells && !hasChildrenAfterMoment())) {
    return endAs(status);
  }
  std::ignore = writeAll(STDOUT_FILENO, tells ? lingerMark : "");
  return endAs(reapUntil(0));
}

} // namespace t3::process
