#include "processes.hpp"

#include "folders.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <csignal>
#include <thread>
#include <vector>

namespace t3::git {
namespace {

/// Those for whose folder under /proc `matches` holds.
template <class Matches>
std::vector<int> otherProcesses(const Matches& matches) {
  std::vector<int> found;
  for (const Path& folder : childrenOf("/proc").value_or(std::vector<Path>())) {
    const std::string name = folder.filename();
    int pid = 0;
    std::from_chars(name.data(), name.data() + name.size(), pid);
    if (pid > 0 && pid != getpid() && matches(folder)) {
      found.push_back(pid);
    }
  }
  return found;
}

} // namespace

Result<> endMarkedProcesses(const std::string& variable, const std::string& value) {
  constexpr int rounds = 250;
  constexpr int gentleRounds = 50;
  const std::string mark = '\0' + variable + '=' + value + '\0';
  const auto isMarked = [&](const Path& folder) {
    return ('\0' + readFile(folder / "environ", 4U << 20U).value_or("")).contains(mark);
  };
  // A process shows no environment while it starts a program, so one empty round proves nothing.
  int emptyRounds = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<int> marked = otherProcesses(isMarked);
    emptyRounds = marked.empty() ? emptyRounds + 1 : 0;
    if (emptyRounds == 2) {
      return {};
    }
    for (const int pid : marked) {
      // SIGTERM lets git remove its lock files.
      kill(pid, round < gentleRounds ? SIGTERM : SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return fail(ErrorCode::OperationFailed,
              "A git process from before t3 restarted does not end. Try again later.");
}

bool isOpenSomewhere(const std::string& prefix) {
  const auto isSuch = [&](const Path& descriptor) {
    std::error_code ignored;
    return std::filesystem::read_symlink(descriptor, ignored).string().starts_with(prefix);
  };
  const auto holdsOne = [&](const Path& folder) {
    return std::ranges::any_of(childrenOf(folder / "fd").value_or(std::vector<Path>()), isSuch);
  };
  return !otherProcesses(holdsOne).empty();
}

} // namespace t3::git
