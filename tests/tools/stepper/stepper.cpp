// Preloaded into a daemon, this stops each of its steps on the disk until a test lets it go on. It tells the
// socket that T3_STEPPER names which step is next, and waits for that connection to close. With no listener
// there it does nothing.

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

sockaddr_un stepperAddress() {
  sockaddr_un address{.sun_family = AF_UNIX};
  const char* path = std::getenv("T3_STEPPER");
  std::string(path != nullptr ? path : "").copy(address.sun_path, sizeof address.sun_path - 1);
  // The daemon's children go unwatched.
  unsetenv("LD_PRELOAD");
  return address;
}

const sockaddr_un stepper = stepperAddress();

void awaitLeave(const std::string& step) {
  const int saved = errno;
  const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(connection, reinterpret_cast<const sockaddr*>(&stepper), sizeof stepper) == 0) {
    send(connection, step.data(), step.size(), MSG_NOSIGNAL);
    for (char byte = 0; read(connection, &byte, 1) < 0 && errno == EINTR;) {
    }
  }
  close(connection);
  errno = saved;
}

std::string pathOf(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

template <class Function>
Function* real(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// It is called after a vfork, where looking it up would not be safe.
auto* const realSpawn = real(posix_spawn, "posix_spawn");

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and lists of parameters.
#define STEP(name, parameters, arguments, path)                                                              \
  extern "C" int name parameters {                                                                           \
    awaitLeave(std::string(#name " ") + path);                                                               \
    return real(name, #name) arguments;                                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
STEP(rename, (const char* from, const char* to) noexcept, (from, to), to)
STEP(renameat2, (int at, const char* from, int toAt, const char* to, unsigned flags) noexcept,
     (at, from, toAt, to, flags), to)
STEP(link, (const char* from, const char* to) noexcept, (from, to), to)
STEP(unlink, (const char* path) noexcept, (path), path)
STEP(remove, (const char* path) noexcept, (path), path)
STEP(unlinkat, (int at, const char* name, int flags) noexcept, (at, name, flags), pathOf(at) + "/" + name)
STEP(rmdir, (const char* path) noexcept, (path), path)
STEP(mkdir, (const char* path, mode_t mode) noexcept, (path, mode), path)
STEP(fsync, (int file), (file), pathOf(file))
STEP(fdatasync, (int file), (file), pathOf(file))
// clang-format on

/// The step comes once git has started, so that a kill leaves it running.
extern "C" int posix_spawn(pid_t* pid, const char* program, const posix_spawn_file_actions_t* actions,
                           const posix_spawnattr_t* attributes, char* const* arguments,
                           char* const* variables) {
  const int problem = realSpawn(pid, program, actions, attributes, arguments, variables);
  if (std::string_view(arguments[0]) == "git") {
    std::string line;
    for (char* const* argument = arguments; *argument != nullptr; ++argument) {
      line.append(*argument).append(" ");
    }
    awaitLeave(line);
  }
  return problem;
}
