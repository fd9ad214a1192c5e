#include "spawn.hpp"

#include "system.hpp"

#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

namespace t3::process {
namespace {

std::vector<char*> pointersTo(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool holdsNul(const std::string& text) {
  return text.contains('\0');
}

/// Whoever started this process may have left SIGCHLD ignored, which throws exit statuses away.
void keepExitStatuses() {
  if (struct sigaction action{}; sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
    signal(SIGCHLD, SIG_DFL);
  }
}

/// The arguments of one call to posix_spawn.
class Spawn {
public:
  Spawn(Executable& executable, std::initializer_list<int> descriptors)
      : program_(executable.program()), arguments_(executable.arguments()),
        variables_(executable.variables()) {
    keepExitStatuses();
    sigset_t signals;
    posix_spawnattr_init(&attributes_);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setflags(&attributes_,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_init(&actions_);
    const int count = static_cast<int>(descriptors.size());
    for (int target = 0; const int source : descriptors) {
      note(handDown(source, target++, count));
    }
    note(addCloseFrom(actions_, attributes_, count));
    note(addChangeFolder(actions_, executable.cwd()));
  }

  Spawn(const Spawn&) = delete;
  Spawn& operator=(const Spawn&) = delete;

  ~Spawn() {
    posix_spawn_file_actions_destroy(&actions_);
    posix_spawnattr_destroy(&attributes_);
  }

  /// Gives 0 or an errno. It allocates nothing.
  int start(int& pid) const {
    return problem_ != 0 ? problem_
                         : posix_spawn(&pid, program_.c_str(), &actions_, &attributes_, arguments_.data(),
                                       variables_.data());
  }

private:
  void note(int problem) { problem_ = problem_ != 0 ? problem_ : problem; }

  int handDown(int source, int target, int count) {
    if (source == nullDevice) {
      return posix_spawn_file_actions_addopen(&actions_, target, "/dev/null", O_RDWR, 0);
    }
    // A source with a low number could be overwritten before its turn.
    if (source < count) {
      source = copies_.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, count)).get();
    }
    return source < 0 ? errno : posix_spawn_file_actions_adddup2(&actions_, source, target);
  }

  Path program_;
  std::vector<char*> arguments_;
  std::vector<char*> variables_;
  std::vector<Descriptor> copies_;
  posix_spawnattr_t attributes_{};
  posix_spawn_file_actions_t actions_{};
  int problem_ = 0;
};

/// Gives the id of a child that has started the process and is exiting with 0 or an errno. With
/// fork, the cost would grow with this process's memory.
int startThroughChild(const Spawn& spawn) {
  // The child borrows this thread's stack, so no signal handler may run in it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int child = vfork(); // NOLINT(bugprone-unsafe-functions): it only calls posix_spawn and _exit.
  if (child == 0) {
    int orphan = 0;
    _exit(spawn.start(orphan));
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return child;
}

} // namespace

Result<Executable> Executable::prepare(const Command& command) {
  if (command.argv.empty() || command.argv.front().empty()) {
    return invalid("The command is empty. Name a program to run.");
  }
  Executable executable;
  executable.arguments_ = command.argv;
  for (const auto& [name, value] : command.environment) {
    executable.variables_.push_back(name + "=" + value);
  }
  if (std::ranges::any_of(executable.arguments_, holdsNul) ||
      std::ranges::any_of(executable.variables_, holdsNul)) {
    return invalid("An argument or variable of the command holds a NUL character. Remove it.");
  }
  const std::string& name = command.argv.front();
  executable.cwd_ = command.cwd.empty() ? "." : command.cwd;
  if (!isFolder(executable.cwd_)) {
    return fail(ErrorCode::Unavailable,
                "Cannot start {} in {}, which is not a folder. Create it or use another.", name,
                executable.cwd_.string());
  }
  T3_LET(program,
         findProgram(name.contains('/') ? (command.cwd / name).string() : name, command.environment));
  executable.program_ = std::move(program);
  return executable;
}

std::vector<char*> Executable::arguments() {
  return pointersTo(arguments_);
}

std::vector<char*> Executable::variables() {
  return pointersTo(variables_);
}

std::unexpected<Error> Executable::startFailure() const {
  // The program itself was found a moment ago.
  if (errno == ENOENT) {
    return fail(ErrorCode::Unavailable, "Cannot start {}: its interpreter is missing. Check its first line.",
                program_.string());
  }
  return systemFailure("Cannot start " + program_.string());
}

Result<int> spawnChild(const Command& command, std::initializer_list<int> descriptors) {
  T3_LET(executable, Executable::prepare(command));
  int pid = 0;
  if (const int problem = Spawn(executable, descriptors).start(pid); problem != 0) {
    errno = problem;
    return executable.startFailure();
  }
  return pid;
}

Result<> spawnOrphan(const Command& command, std::initializer_list<int> descriptors) {
  T3_LET(executable, Executable::prepare(command));
  const Spawn spawn(executable, descriptors);
  const int child = startThroughChild(spawn);
  if (child < 0) {
    return executable.startFailure();
  }
  T3_LET(status, reap(child));
  if (status.code != 0) {
    errno = status.code;
    return executable.startFailure();
  }
  return {};
}

ExitStatus exitStatusFrom(int waitStatus) {
  return WIFSIGNALED(waitStatus) ? ExitStatus{.signal = WTERMSIG(waitStatus)}
                                 : ExitStatus{.code = WEXITSTATUS(waitStatus)};
}

Result<ExitStatus> reap(int pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) {
      return systemFailure("Cannot learn how a child process ended");
    }
  }
  return exitStatusFrom(status);
}

Result<Pipe> makePipe() {
  std::array<int, 2> ends{};
  if (!openPipe(ends)) {
    return systemFailure("Cannot make a pipe");
  }
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string_view readSome(Descriptor& source, std::span<char> buffer) {
  const ssize_t count = read(source.get(), buffer.data(), buffer.size());
  if (count > 0) {
    return {buffer.data(), static_cast<std::size_t>(count)};
  }
  if (count == 0 || (errno != EINTR && errno != EAGAIN)) {
    source.reset();
  }
  return {};
}

std::string readWaiting(Descriptor& source) {
  int waiting = 0;
  if (!source || ioctl(source.get(), FIONREAD, &waiting) != 0 || waiting <= 0) {
    return {};
  }
  std::string bytes(static_cast<std::size_t>(waiting), '\0');
  bytes.resize(readSome(source, bytes).size());
  return bytes;
}

void appendToTail(std::string& tail, std::string_view bytes, std::size_t limit) {
  bytes.remove_prefix(bytes.size() - std::min(bytes.size(), limit));
  tail.erase(0, tail.size() - std::min(tail.size(), limit - bytes.size()));
  tail += bytes;
}

} // namespace t3::process
