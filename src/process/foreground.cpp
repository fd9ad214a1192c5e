#include "t3/process/foreground.hpp"

#include "descendants.hpp"
#include "spawn.hpp"

#include "t3/process/platform.hpp"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace t3::process {
namespace {

constexpr int foregroundGraceMs = 3000;
/// Leaves the second screen, and turns off what reports keys, pastes, focus and the mouse. Shows the cursor.
constexpr std::string_view plainTerminal = "\x1b[?1047l\x1b[<u\x1b[>4m\x1b[?2004l\x1b[?1004l\x1b[?1000l\x1b[?"
                                           "1002l\x1b[?1003l\x1b[?1006l\x1b[0m\x1b[?25h";

void passSignalsUntilEnd(int child, const Descriptor& signals) {
  const Descriptor ended = watchProcess(child);
  std::array<pollfd, 2> ready{{{ended.get(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
  for (int timeoutMs = -1; ended && ready[0].revents == 0;) {
    if (poll(ready.data(), ready.size(), timeoutMs) == 0) {
      signalDescendants(getpid(), {SIGKILL});
    }
    while (const auto signal = nextSignal(signals)) {
      const bool ends = signal != SIGWINCH && signal != SIGTSTP && signal != SIGINT;
      // No shell can resume a program that has suspended itself, so a second Ctrl-Z does.
      signalDescendants(getpid(), {ends ? SIGTERM : signal == SIGTSTP ? SIGCONT : *signal});
      timeoutMs = ends ? foregroundGraceMs : timeoutMs;
    }
  }
}

} // namespace

Result<ExitStatus> runInForeground(const Command& command) {
  termios before{};
  if (tcgetattr(STDIN_FILENO, &before) != 0) {
    return systemFailure("Cannot use the terminal");
  }
  sigset_t passed;
  sigemptyset(&passed);
  for (const int signal : {SIGWINCH, SIGINT, SIGQUIT, SIGTSTP, SIGHUP, SIGTERM}) {
    sigaddset(&passed, signal);
  }
  const Descriptor signals = receiveSignals(passed);
  const auto child = spawnChild(command, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  if (child) {
    passSignalsUntilEnd(*child, signals);
  }
  auto status = child ? reap(*child) : std::unexpected(child.error());
  if (status && !status->succeeded()) {
    std::ignore = writeAll(STDOUT_FILENO, plainTerminal);
  }
  // What is unread was meant for the command, not for the shell.
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &before);
  sigprocmask(SIG_UNBLOCK, &passed, nullptr);
  return status;
}

Result<Descriptor> holdLock(const Path& file) {
  T3_TRY(makePrivateFolder(file.parent_path()));
  Descriptor lock(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock || !tryLock(lock.get())) {
    return systemFailure("Cannot lock " + file.string());
  }
  return lock;
}

bool isLockHeld(const Path& file) {
  const Descriptor lock(open(file.c_str(), O_RDWR | O_CLOEXEC));
  // A daemon that is short of descriptors must not take it for free.
  return lock ? isLocked(lock.get()) : errno != ENOENT;
}

bool signalThoseWith(const std::string& variable, int signal) {
  const std::vector<int> found = processesWith(variable);
  for (const int pid : found) {
    if (const auto process = identify(pid)) {
      signalProcess(*process, signal);
    }
  }
  return !found.empty();
}

} // namespace t3::process
