#include "t3/process/command.hpp"

#include "spawn.hpp"
#include "system.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

namespace t3::process {
namespace {

bool isProgram(const Path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

std::vector<std::string> programFolders(const Environment& environment) {
  std::vector<std::string> folders;
  // A relative entry would run whatever a repository holds under a program's name.
  const auto add = [&](std::string_view folder) {
    if (folder.starts_with('/') && std::ranges::find(folders, folder) == folders.end()) {
      folders.emplace_back(folder);
    }
  };
  const std::string path = valueIn(environment, "PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  std::ranges::for_each(split(path, ':'), add);
  if (const auto home = environment.find("HOME"); home != environment.end()) {
    for (const char* folder : {".local/bin", "bin", ".npm-global/bin", ".bun/bin", ".volta/bin",
                               ".local/share/pnpm", ".cargo/bin"}) {
      add((Path(home->second) / folder).string());
    }
  }
  return folders;
}

/// While it exists, no signal is ignored or blocked. Exec would hand both states down.
class DefaultSignals {
public:
  DefaultSignals() {
    for (int number = 1; number < NSIG; ++number) {
      if (struct sigaction action{};
          sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        ignored_.push_back(number);
      }
    }
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, &blocked_);
  }

  DefaultSignals(const DefaultSignals&) = delete;
  DefaultSignals& operator=(const DefaultSignals&) = delete;

  ~DefaultSignals() {
    for (const int number : ignored_) {
      signal(number, SIG_IGN);
    }
    pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
  }

private:
  std::vector<int> ignored_;
  sigset_t blocked_{};
};

} // namespace

Environment environmentOf(const std::vector<std::string_view>& entries) {
  Environment environment;
  for (const std::string_view entry : entries) {
    if (const std::size_t sign = entry.find('='); sign != std::string_view::npos) {
      environment.emplace(entry.substr(0, sign), entry.substr(sign + 1));
    }
  }
  return environment;
}

Environment currentEnvironment() {
  std::vector<std::string_view> entries;
  for (char** entry = ownVariables(); entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return environmentOf(entries);
}

std::string describe(ExitStatus status) {
  return status.signal == 0 ? fmt::format("exited with code {}", status.code)
                            : "was killed by " + signalName(status.signal);
}

Result<Path> findProgram(const std::string& name, const Environment& environment) {
  if (name.contains('/')) {
    if (!isProgram(name)) {
      return fail(ErrorCode::Unavailable, "{} {}. Install it, or correct the path.", name,
                  pathExists(name) ? "is not an executable file" : "does not exist");
    }
    std::error_code ignored;
    return fs::absolute(name, ignored);
  }
  const auto folders = programFolders(environment);
  for (const std::string& folder : folders) {
    if (Path file = Path(folder) / name; isProgram(file)) {
      return file;
    }
  }
  return fail(ErrorCode::Unavailable, "Cannot find {} in {}. Install it, or give its full path.", name,
              folders.empty() ? "an empty PATH" : fmt::format("{}", fmt::join(folders, ", ")));
}

Result<Background> Background::start(const Command& command, const Path& logFile) {
  const Descriptor log(open(logFile.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (!log) {
    return systemFailure("Cannot write " + logFile.string());
  }
  T3_LET(pid, spawnChild(command, {nullDevice, log.get(), log.get()}));
  Background child;
  child.pid_ = pid;
  return child;
}

std::optional<ExitStatus> Background::exitStatus() {
  if (int status = 0; !status_ && pid_ > 0 && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = exitStatusFrom(status);
  }
  return status_;
}

Error replaceSelf(const Command& command, std::optional<int> kept) {
  auto executable = Executable::prepare(command);
  if (!executable) {
    return executable.error();
  }
  const Descriptor previousFolder(open(".", O_RDONLY | O_CLOEXEC));
  if (!command.cwd.empty() && chdir(command.cwd.c_str()) != 0) {
    return systemFailure("Cannot enter " + command.cwd.string()).error();
  }
  closeOnExecFrom(STDERR_FILENO + 1);
  if (kept) {
    fcntl(*kept, F_SETFD, 0);
  }
  const DefaultSignals defaults;
  execve(executable->program().c_str(), executable->arguments().data(), executable->variables().data());
  Error error = executable->startFailure().error();
  std::ignore = fchdir(previousFolder.get());
  return error;
}

} // namespace t3::process
