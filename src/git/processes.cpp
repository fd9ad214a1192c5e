#include "processes.hpp"

#include "t3/process/platform.hpp"

#include <chrono>
#include <csignal>
#include <thread>

namespace t3::git {

Result<> endMarkedProcesses(const std::string& variable, const std::string& value) {
  // Git leaves a lock file behind if a signal comes just as it makes one, so it first gets time to finish.
  constexpr int quietRounds = 100;
  constexpr int gentleRounds = quietRounds + 50;
  constexpr int rounds = gentleRounds + 200;
  // A process shows no environment while it starts a program, so one empty round proves nothing.
  int emptyRounds = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<int> marked = process::processesWith(variable + '=' + value);
    emptyRounds = marked.empty() ? emptyRounds + 1 : 0;
    if (emptyRounds == 2) {
      return {};
    }
    for (const int pid : round < quietRounds ? std::vector<int>() : marked) {
      // SIGTERM lets git remove its lock files.
      kill(pid, round < gentleRounds ? SIGTERM : SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return fail(ErrorCode::OperationFailed,
              "A git process from before t3 restarted does not end. Try again later.");
}

} // namespace t3::git
