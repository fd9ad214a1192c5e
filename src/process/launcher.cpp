#include "t3/process/launcher.hpp"

#include "far_keeper.hpp"

#include "t3/base/text.hpp"

#include <algorithm>
#include <array>

namespace t3::process {
namespace {

/// Takes the variables from a line of stdin, in which $n stands for a line end, and the folder from $0.
constexpr std::string_view enterScript =
    R"sh(n=$(printf "\n_"); n=${n%_}; IFS= read -r line; eval "$line"; cd "$0" && exec "$@")sh";

/// What srun says while it waits, and once that is over.
constexpr auto waitingWords =
    std::to_array<std::string_view>({"queued and waiting for resources", "step creation temporarily disabled",
                                     "step creation still disabled"});
constexpr auto grantedWords =
    std::to_array<std::string_view>({"has been allocated resources", "Step created"});

std::string exportLine(const Environment& variables) {
  std::string line;
  for (const auto& [name, value] : variables) {
    line += "command export ";
    for (const char byte : quoteForShell(fmt::format("{}={}", name, value))) {
      line += byte == '\n' ? R"('"$n"')" : std::string(1, byte);
    }
    line += ';';
  }
  return line + '\n';
}

} // namespace

Command through(const Route& route, Command command) {
  if (route.farProgram) {
    command.preamble = farPreamble({command.argv, command.cwd, route.carried, command.memory});
    command.argv = {*route.farProgram, "keep", std::string(farFlag)};
    command.memory.maxBytes = 0;
    command.endsWithInput = true;
  } else if (route.quoted) {
    command.preamble = exportLine(route.carried);
    command.argv.insert(command.argv.begin(), {"sh", "-c", std::string(enterScript), command.cwd.string()});
  }
  if (route.quoted) {
    std::string line = "exec";
    for (const std::string& word : command.argv) {
      line += ' ' + quoteForShell(word);
    }
    command.argv = {line};
  }
  command.argv.insert(command.argv.begin(), route.launcher.begin(), route.launcher.end());
  return command;
}

std::optional<std::string> awaitedAllocation(std::string_view errorTail) {
  std::optional<std::string> awaited;
  for (const std::string_view line : split(errorTail, '\n')) {
    const auto isSaid = [&](std::string_view words) { return line.contains(words); };
    if (std::ranges::any_of(waitingWords, isSaid)) {
      awaited = oneLine(cleanUtf8(line));
    } else if (std::ranges::any_of(grantedWords, isSaid)) {
      awaited.reset();
    }
  }
  return awaited;
}

} // namespace t3::process
