#include "t3/process/bubblewrap.hpp"

#include "spawn.hpp"
#include "system.hpp"

#include "t3/base/text.hpp"

#include <unistd.h>

#include <array>
#include <csignal>

namespace t3::process {
namespace {

/// On it `t3 confined` writes two bytes: the command's exit code and its signal.
constexpr int reportDescriptor = 3;

Result<std::vector<std::string>> bubblewrapWith(const Mounts& mounts) {
  const auto program = findProgram("bwrap", currentEnvironment());
  if (!program) {
    return invalid("A sandbox needs bubblewrap, which is not installed. Install it, as with `apt-get install "
                   "bubblewrap`, or leave the sandbox out.");
  }
  std::vector<std::string> argv{*program,        "--unshare-user-try", "--unshare-pid",
                                "--unshare-ipc", "--cap-drop",         "ALL"};
  if (geteuid() == 0) {
    // Without it root cannot make a user namespace, which an agent's own sandbox needs.
    argv.insert(argv.end(), {"--cap-add", "CAP_SETFCAP"});
  }
  const std::vector<std::string> files = mounts.arguments();
  argv.insert(argv.end(), files.begin(), files.end());
  return argv;
}

void blockSignals() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
}

} // namespace

Result<> probeBubblewrap() {
  T3_LET(argv, bubblewrapWith({}));
  argv.insert(argv.end(), {"/bin/sh", "-c", ":"});
  T3_LET(finished, run({std::move(argv), "/", {}}));
  if (!finished.status.succeeded()) {
    return invalid(
        "bubblewrap cannot make a sandbox here: it {} and said \"{}\". Allow this user to make user "
        "namespaces, or leave the sandbox out.",
        describe(finished.status), ellipsize(oneLine(trim(cleanUtf8(finished.errors))), 300));
  }
  return {};
}

Result<ExitStatus> runInBubblewrap(const Mounts& mounts, const Command& command) {
  T3_LET(argv, bubblewrapWith(mounts));
  argv.insert(argv.end(), {"--chdir", command.cwd, "--", ownProgram(), "confined"});
  argv.insert(argv.end(), command.argv.begin(), command.argv.end());
  T3_LET(report, makePipe());
  blockSignals();
  T3_LET(child, spawnChild({std::move(argv), "/", command.environment},
                           {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, report.writeEnd.get()}));
  report.writeEnd.reset();
  // SIGTERM ends bubblewrap at once, while the command may take its time.
  std::array<unsigned char, 2> end{};
  const bool reported = read(report.readEnd.get(), end.data(), end.size()) == std::ssize(end);
  T3_LET(status, reap(child));
  return reported ? ExitStatus{.code = end[0], .signal = end[1]} : status;
}

int runConfined(std::span<char*> arguments) {
  blockSignals();
  shutOutAbstractSockets();
  const auto child = spawnChild({{arguments.begin(), arguments.end()}, {}, currentEnvironment()},
                                {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  const auto status = child ? reap(*child) : std::unexpected(child.error());
  const ExitStatus end = status ? *status : ExitStatus{.code = refuseToStart(status.error())};
  std::ignore =
      writeAll(reportDescriptor, std::string{static_cast<char>(end.code), static_cast<char>(end.signal)});
  return end.code;
}

int endAs(ExitStatus status) {
  if (status.signal != 0) {
    // The command has left its own core file, if any.
    leaveNoCoreFile();
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, status.signal);
    raise(status.signal);
    sigprocmask(SIG_UNBLOCK, &one, nullptr);
    return 128 + status.signal;
  }
  return status.code;
}

int refuseToStart(const Error& error) {
  std::ignore = writeAll(STDERR_FILENO, "The sandbox did not start. " + error.message + "\n");
  return 126;
}

} // namespace t3::process
