// Finds the command that a command line names, and turns its result into an exit code.

#include "t3/cli/cli.hpp"

#include "help.hpp"
#include "input.hpp"
#include "parser.hpp"

#include "t3/base/text.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace t3::cli {
namespace {

/// T3 Code's commands that t3d leaves out, and what to do instead.
constexpr auto leftOut = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"up", "Run `t3 serve`, with --lan to reach it from your network."},
    {"update", "Replace the t3 binary, then run `t3 restart`."},
    {"install", "Copy the t3 binary to a folder on your PATH."},
    {"uninstall", "Run `t3 stop`, then delete the t3 binary; the data is in ~/.t3d."},
    {"trace", "Run `t3 serve --log-level debug`, or read userdata/logs in the data directory."},
    {"app", "It has no desktop app; use `t3 thread start` and `t3 thread watch`."},
    {"connect", "Use `t3 serve --lan` or an SSH tunnel; for webhooks, run your own `t3 relay`."},
    {"theme", "Choose a theme in the client that you use."},
    {"policy settings", "The manual's page on settings lists them, with their defaults."},
    {"policy templates", "It reads only /etc/t3code/policy.json; deploy that file."},
    {"auth connect-device", "It has no hosted relay, and so no such devices; use `t3 pair`."},
});

/// The flags whose value may stand before the command's name.
constexpr auto flagsWithValue =
    std::to_array<std::string_view>({"--base-dir", "--log-level", "--port", "--host", "--mode", "--dev-url",
                                     "--bootstrap-fd", "--tailscale-serve-port", "--hooks-port"});

using Words = std::vector<std::string>;

bool has(const Words& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

/// The first argument that is neither a flag nor a flag's value.
Words::iterator firstWord(Words& arguments) {
  for (auto at = arguments.begin(); at != arguments.end(); ++at) {
    if (!at->starts_with('-')) {
      return at;
    }
    if (std::ranges::find(flagsWithValue, *at) != flagsWithValue.end() && at + 1 != arguments.end()) {
      ++at;
    }
  }
  return arguments.end();
}

std::string takeWord(Words& arguments) {
  const auto at = firstWord(arguments);
  if (at == arguments.end()) {
    return {};
  }
  std::string word = *at;
  arguments.erase(at);
  return word;
}

ExitCode printOverview(const std::string& group) {
  printText(group.empty() ? overviewHelp() : groupHelp(group));
  return ExitCode::Success;
}

Result<> checkNotLeftOut(const std::string& command) {
  for (const auto& [name, advice] : leftOut) {
    if (command == name) {
      return invalid("t3d has no `t3 {}`. {}", name, advice);
    }
  }
  return {};
}

/// Bare `t3` takes a folder, which it makes if need be, so a mistyped command must not pass for one.
Result<> checkBareFolder(const std::string& word) {
  T3_TRY(checkNotLeftOut(word));
  if (!word.empty() && !looksLikePath(word) && !isFolder(word)) {
    return invalid("\"{}\" is neither a command nor a folder. See `t3 --help`.", ellipsize(word, 40));
  }
  return {};
}

/// With a flag that only a server has, bare `t3` serves, as scripts expect.
bool hasServerFlag(const Words& arguments) {
  return std::ranges::any_of(arguments, [](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--base-dir") && word != "--json" &&
           word != "--no-start";
  });
}

Exit dispatch(const Words& commandLine) {
  const Words arguments(commandLine.begin() + (commandLine.empty() ? 0 : 1), commandLine.end());
  Words rest = arguments;
  std::string name = takeWord(rest);
  if (name == "help") {
    name = takeWord(rest);
    rest.emplace_back("--help");
  }
  const bool wantsHelp = has(rest, "--help") || has(rest, "-h");
  if (name.empty() && wantsHelp) {
    return printOverview("");
  }
  while (!name.empty() && !membersOf(name).empty()) {
    // A command may also be a group, as `land` is. Then any other word is its own argument.
    if (const auto next = firstWord(rest);
        findCommand(name) != nullptr &&
        (next == rest.end() || std::ranges::count(membersOf(name), *next) == 0)) {
      break;
    }
    const std::string member = takeWord(rest);
    if (member.empty() && wantsHelp) {
      return printOverview(name);
    }
    const std::string longer = name + ' ' + member;
    T3_TRY(checkNotLeftOut(longer));
    if (findCommand(longer) == nullptr && membersOf(longer).empty()) {
      return invalid("`t3 {}` is not a command. After `t3 {}` comes one of: {}.",
                     trim(name + ' ' + ellipsize(member, 40)), name, fmt::join(membersOf(name), ", "));
    }
    name = longer;
  }
  const Command* command = findCommand(name);
  if (command == nullptr) {
    T3_TRY(checkBareFolder(name));
    command = findCommand(name.empty() && !hasServerFlag(arguments) ? "open" : "start");
    rest = arguments;
  }
  auto code = parseAndRun(*command, commandLine, rest);
  if (!code && command->failsInJson) {
    printJson(encodeError(code.error()));
    return ExitCode::Failure;
  }
  return code;
}

/// Otherwise the next file to be opened would take the place of a closed stream.
void fillStandardStreams() {
  Descriptor spare;
  do {
    spare.release();
    spare.reset(open("/dev/null", O_RDWR));
  } while (spare && spare.get() <= STDERR_FILENO);
}

Exit dispatchGuarded(const Words& commandLine) {
  try {
    T3_LET(code, dispatch(commandLine));
    if (std::ferror(stdout) != 0) {
      return fail(ErrorCode::Internal,
                  "The output could not be written. Check the file or pipe that it goes to.");
    }
    return code;
  } catch (const std::exception& error) {
    return fail(ErrorCode::Internal, "t3 failed unexpectedly: {}", error.what());
  }
}

} // namespace

int run(std::span<char*> commandLine) {
  fillStandardStreams();
  const auto code = dispatchGuarded({commandLine.begin(), commandLine.end()});
  if (code) {
    return static_cast<int>(*code);
  }
  printNote(code.error().message);
  const bool secondDaemon = code.error().code == ErrorCode::AlreadyRunning;
  return static_cast<int>(secondDaemon ? ExitCode::AlreadyRunning : ExitCode::Failure);
}

int printVersion() {
  return static_cast<int>(std::puts("t3 v" T3_VERSION) < 0 ? ExitCode::Failure : ExitCode::Success);
}

} // namespace t3::cli
