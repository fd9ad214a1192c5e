// Stands in for `t3` as the keeper's program, and does what a test cannot do in its own process.

#include "t3/process/keeper.hpp"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include <thread>

namespace {

using namespace t3;
using namespace t3::process;

void print(const std::string& line) {
  std::ignore = writeAll(STDOUT_FILENO, line + "\n");
}

std::string outcomeOf(const Result<Finished>& finished) {
  return finished ? describe(finished->status) : finished.error().message;
}

void cancelWhileRunning() {
  const std::jthread canceller([] {
    while (!pathExists("started")) {
      std::this_thread::sleep_for(Duration(1));
    }
    cancelRuns();
  });
  print(outcomeOf(run({{"sh", "-c", "echo $$ >started; exec sleep 600"}})));
  print(outcomeOf(run({{"true"}})));
}

void replaceUntidySelf(const std::string& script) {
  std::ignore = open("/dev/null", O_RDONLY);
  signal(SIGPIPE, SIG_IGN);
  print(replaceSelf({{"/no/such/program"}}).message);
  print(std::to_string(getpid()));
  print(replaceSelf({{"sh", "-c", script}}).message);
}

} // namespace

int main(int count, char** values) {
  const std::span<char*> arguments(values, static_cast<std::size_t>(count));
  const std::string_view mode = count > 1 ? arguments[1] : "";
  if (mode == "keep") {
    return runKeeper(arguments.subspan(2));
  }
  if (mode == "cancel") {
    cancelWhileRunning();
  } else if (mode == "replace") {
    replaceUntidySelf(arguments[2]);
  } else if (mode == "delete-self") {
    unlink(arguments[0]);
    print(ownProgram());
  }
}
