// The keeper at the far end of a launcher. Its agent has the launcher's streams itself; it only ends the
// agent's tree when they close.

#include "far_keeper.hpp"

#include "agent_tree.hpp"
#include "keeper_records.hpp"

#include "t3/base/text.hpp"
#include "t3/process/bubblewrap.hpp"
#include "t3/process/launcher.hpp"
#include "t3/process/platform.hpp"

#include <unistd.h>

namespace t3::process {
namespace {

constexpr std::size_t sizeDigits = 7;
/// The last words on its stderr, before a number as in AgentExit.
constexpr std::string_view outOfMemoryWords = "t3 keep: out of memory at ";
constexpr Duration farTerminationGrace{1000};

/// What follows is the agent's, so nothing is read ahead.
Result<std::string> readExactly(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = read(STDIN_FILENO, &bytes[done], size - done);
    if (count <= 0) {
      return invalid(
          "The launcher did not pass its stdin on. Give it the flag for that, such as -i for docker "
          "exec, and no -n for ssh.");
    }
    done += static_cast<std::size_t>(count);
  }
  return bytes;
}

Result<Command> readCommand() {
  T3_LET(digits, readExactly(sizeDigits));
  T3_LET(bytes, readExactly(leadingNumber<std::size_t>(digits).value_or(0)));
  auto command = decodeLaunch(bytes);
  if (!command) {
    return invalid(
        "The t3 on the far side cannot read its launch. Install the daemon's version there, and give "
        "the launcher no terminal.");
  }
  command->environment.merge(currentEnvironment());
  return command;
}

Result<ExitStatus> keep() {
  T3_LET(command, readCommand());
  const Descriptor signals = takeOverSignals();
  AgentTree tree;
  T3_TRY(tree.start(command, newTreeMark(), {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}));
  for (bool stopping = false; !tree.ended(); tree.check()) {
    std::array ready{pollfd{signals.get(), POLLIN, 0}, pollfd{stopping ? -1 : STDIN_FILENO, peerHangUp(), 0}};
    poll(ready.data(), ready.size(), millisecondsUntil(tree.nextCheck()));
    stopping = stopping || ready.back().revents != 0;
    while (const auto signal = nextSignal(signals)) {
      stopping = stopping || *signal != SIGCHLD;
    }
    if (stopping) {
      tree.stop(farTerminationGrace);
    }
  }
  if (const auto limit = tree.outOfMemory()) {
    std::ignore = writeAll(STDERR_FILENO, fmt::format("\n{}{}\n", outOfMemoryWords, *limit));
  }
  return tree.status().value_or(ExitStatus{.signal = SIGKILL});
}

} // namespace

std::string farPreamble(const Command& command) {
  const std::string launch = encodeLaunch(command);
  return fmt::format("{:0{}}{}", launch.size(), sizeDigits, launch);
}

std::optional<std::uint64_t> farOutOfMemory(const std::string& errorTail) {
  const std::size_t at = errorTail.rfind(outOfMemoryWords);
  return at == std::string::npos
             ? std::nullopt
             : std::optional(std::strtoull(&errorTail[at + outOfMemoryWords.size()], nullptr, 10));
}

int runFarKeeper() {
  const auto status = keep();
  if (!status) {
    std::ignore = writeAll(STDERR_FILENO, status.error().message + "\n");
    return 127;
  }
  return endAs(*status);
}

} // namespace t3::process
