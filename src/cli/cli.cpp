// Finds the command that a command line names, and turns its result into an exit code.

#include "t3/cli/cli.hpp"

#include "commands/commands.hpp"
#include "input.hpp"
#include "output.hpp"

#include "t3/base/text.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace t3::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  Result<ExitCode> (*run)(Parser&);
};

constexpr std::array commands{
    Command{"open", "Open the web app, paired, starting the daemon if need be (also: t3)", openCommand},
    Command{"demo", "See an agent work in a throwaway repository, through a killed daemon", demoCommand},
    Command{"thread start", "Give an agent a task in a new thread", threadStartCommand},
    Command{"thread send", "Send a thread another message", threadSendCommand},
    Command{"thread show", "Print a thread's state and latest messages", threadShowCommand},
    Command{"thread list", "List a project's threads, newest first", threadListCommand},
    Command{"thread tree", "Print the tasks that a thread has delegated, and theirs", threadTreeCommand},
    Command{"thread wait", "Wait for a thread's latest run, and print its reply", threadWaitCommand},
    Command{"thread watch", "Show a thread's latest run as it happens", threadWatchCommand},
    Command{"thread stop", "Stop a thread's agent, and hold its queued messages", threadStopCommand},
    Command{"thread diff", "Print what a thread, or one of its turns, has changed", threadDiffCommand},
    Command{"thread revert", "Take files and conversation back to a turn, or undo that", threadRevertCommand},
    Command{"thread commit", "Commit every change in a thread's workspace", threadCommitCommand},
    Command{"thread push", "Push a thread's branch", threadPushCommand},
    Command{"thread fork", "Copy a thread's conversation into a new thread", threadForkCommand},
    Command{"thread import", "List the conversations begun outside t3d, or adopt one", threadImportCommand},
    Command{"thread search", "Find threads by the words of their titles and messages", threadSearchCommand},
    Command{"thread export", "Print a whole thread as Markdown or JSON", threadExportCommand},
    Command{"thread rename", "Change a thread's title", threadRenameCommand},
    Command{"thread pin", "Pin a thread", threadPinCommand},
    Command{"thread unpin", "Take a thread's pin away", threadUnpinCommand},
    Command{"thread snooze", "Put a thread aside until a time", threadSnoozeCommand},
    Command{"thread unsnooze", "End a snooze early", threadUnsnoozeCommand},
    Command{"thread settle", "Mark a thread as dealt with", threadSettleCommand},
    Command{"thread unsettle", "Mark a thread as open again", threadUnsettleCommand},
    Command{"thread archive", "Stop a thread, and move it to the archive", threadArchiveCommand},
    Command{"thread unarchive", "Bring a thread back from the archive", threadUnarchiveCommand},
    Command{"thread delete", "Stop a thread, and delete its conversation for good", threadDeleteCommand},
    Command{"thread share", "Print a link by which one guest can watch a thread for a day",
            threadShareCommand},
    Command{"thread unshare", "End a thread's guest link", threadUnshareCommand},
    Command{"worktree list", "List the worktrees that t3d made, with their disk use", worktreeListCommand},
    Command{"worktree remove", "Save a thread's work, and remove its worktree", worktreeRemoveCommand},
    Command{"worktree restore", "Bring a removed worktree back", worktreeRestoreCommand},
    Command{"worktree prune", "Remove the worktrees of threads that are done with", worktreePruneCommand},
    Command{"worktree handoff", "Move a thread into a new worktree", worktreeHandoffCommand},
    Command{"inbox", "List all that needs you, across projects", inboxCommand},
    Command{"approve", "Allow what agents ask for, or have plans carried out", approveCommand},
    Command{"deny", "Refuse what agents ask for, or send plans back", denyCommand},
    Command{"answer", "Answer an agent's question", answerCommand},
    Command{"schedule add", "Run a prompt at set times", scheduleAddCommand},
    Command{"schedule list", "List the scheduled and webhook tasks", scheduleListCommand},
    Command{"schedule show", "Print a scheduled task", scheduleShowCommand},
    Command{"schedule edit", "Change a scheduled task", scheduleEditCommand},
    Command{"schedule pause", "Keep a task from running", schedulePauseCommand},
    Command{"schedule resume", "Let a paused task run again", scheduleResumeCommand},
    Command{"schedule run", "Run a scheduled task now", scheduleRunCommand},
    Command{"schedule remove", "Delete a scheduled task", scheduleRemoveCommand},
    Command{"schedule history", "List the slots of a task, and how each went", scheduleHistoryCommand},
    Command{"hook add", "Run a prompt when a webhook arrives", hookAddCommand},
    Command{"hook edit", "Change a webhook task", hookEditCommand},
    Command{"hook deliveries", "List a webhook task's deliveries, or print one", hookDeliveriesCommand},
    Command{"hook redeliver", "Run a logged delivery again", hookRedeliverCommand},
    Command{"hook rotate", "Give a webhook task a new URL", hookRotateCommand},
    Command{"hook test", "Show what a request would do, and run nothing", hookTestCommand},
    Command{"pr link", "Link pull requests to a thread", prLinkCommand},
    Command{"pr unlink", "Take a link away", prUnlinkCommand},
    Command{"pr list", "List a thread's pull requests", prListCommand},
    Command{"pr watch", "Wake a thread with the news of a pull request", prWatchCommand},
    Command{"pr unwatch", "End a watch; the link stays", prUnwatchCommand},
    Command{"thread limit", "Say what a thread does when its usage limit lifts", threadLimitCommand},
    Command{"relay", "Hold webhooks for a daemon that cannot be reached", relayCommand},
    Command{"project add", "Register a folder as a project", projectAddCommand},
    Command{"project clone", "Clone a repository, and register it", projectCloneCommand},
    Command{"project list", "List the projects", projectListCommand},
    Command{"project remove", "Forget a project; its files stay", projectRemoveCommand},
    Command{"project rename", "Change a project's title", projectRenameCommand},
    Command{"provider list", "List the agents, with their models and modes", providerListCommand},
    Command{"usage", "Print each provider's allowances, tokens and cost", usageCommand},
    Command{"environment link", "Link this machine to another, to give it work", environmentLinkCommand},
    Command{"environment list", "List the linked machines, and whether they answer", environmentListCommand},
    Command{"environment unlink", "End the link to a machine", environmentUnlinkCommand},
    Command{"pair", "Print a one-time link and QR code for a client", pairCommand},
    Command{"auth pairing create", "Make a one-time pairing code", authPairingCreateCommand},
    Command{"auth pairing list", "List the pairing codes that are still good", authPairingListCommand},
    Command{"auth pairing revoke", "Revoke a pairing code", authPairingRevokeCommand},
    Command{"auth session issue", "Issue a bearer token", authSessionIssueCommand},
    Command{"auth session list", "List the sessions", authSessionListCommand},
    Command{"auth session revoke", "Revoke a session, and close its sockets", authSessionRevokeCommand},
    Command{"serve", "Run the daemon in the foreground", serveCommand},
    Command{"start", "Like serve, and register the folder as a project (also: t3 <cwd>)", startCommand},
    Command{"status", "Say whether the daemon runs, and with which agents", statusCommand},
    Command{"restart", "Replace the daemon with the binary on disk; agents go on", restartCommand},
    Command{"stop", "Stop the daemon and its agents", stopCommand},
    Command{"service install", "Have the daemon start with the machine, and start it now",
            serviceInstallCommand},
    Command{"service status", "Say whether the service runs, and what is amiss", serviceStatusCommand},
    Command{"service restart", "Start the service anew; agents go on", serviceRestartCommand},
    Command{"service uninstall", "Remove the service; the data stays", serviceUninstallCommand},
    Command{"service protect", "Shield the service from the out-of-memory killer", serviceProtectCommand},
    Command{"service run", "What the service runs: serve, with service.env", serviceRunCommand},
    Command{"policy show", "Print the organisation's policy", policyShowCommand},
    Command{"policy check", "Check a draft of a policy", policyCheckCommand},
    Command{"doctor", "Check the installation, and say how to mend it", doctorCommand},
    Command{"triage", "Start an agent on a redacted report of the installation", triageCommand},
    Command{"backup", "Write all the data to one file, also while the daemon runs", backupCommand},
    Command{"restore", "Put a backup in the place of the data", restoreCommand},
    Command{"events", "Print the event log, one JSON object a line", eventsCommand},
    Command{"call", "Call any operation, with JSON in and out", callCommand},
    Command{"mcp", "Serve the agents' tools over stdio, to an outside agent", mcpCommand},
    Command{"acp-mcp-call", "Call one of the agents' tools from a shell", acpMcpCallCommand},
};

/// These can be given a linked machine.
constexpr auto remoteCommands = std::to_array<std::string_view>(
    {"thread send", "thread show", "thread list", "thread tree", "thread wait", "thread watch", "thread stop",
     "thread diff", "project list", "provider list", "usage"});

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

const Command* findCommand(std::string_view name) {
  const auto* const found = std::ranges::find(commands, name, &Command::name);
  return found == commands.end() ? nullptr : found;
}

/// "start, send, show" for "thread"; empty for a word that is not a group.
std::string membersOf(const std::string& group) {
  std::vector<std::string_view> members;
  for (const Command& command : commands) {
    if (command.name.starts_with(group + ' ')) {
      const std::string_view rest = command.name.substr(group.size() + 1);
      members.push_back(rest.substr(0, rest.find(' ')));
    }
  }
  members.erase(std::unique(members.begin(), members.end()), members.end());
  return fmt::format("{}", fmt::join(members, ", "));
}

ExitCode printOverview(std::string_view group) {
  std::string text = "t3d " T3_VERSION ": runs coding agents for people, scripts and other agents.\n\n"
                     "Usage: t3 <command> [options]\n\n";
  for (const Command& command : commands) {
    if (command.name.starts_with(group)) {
      text += fmt::format("  {:<21}{}\n", command.name, command.summary);
    }
  }
  printText(text + "\nEvery command takes --json, --base-dir DIR and --help. To begin, in a repository:\n\n"
                   "  t3 thread start . \"fix the flaky test\" --new-worktree --follow");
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

Result<ExitCode> dispatch(const Words& commandLine) {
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
  while (!membersOf(name).empty()) {
    const std::string member = takeWord(rest);
    if (member.empty() && wantsHelp) {
      return printOverview(name);
    }
    const std::string longer = name + ' ' + member;
    T3_TRY(checkNotLeftOut(longer));
    if (findCommand(longer) == nullptr && membersOf(longer).empty()) {
      return invalid("`t3 {}` is not a command. After `t3 {}` comes one of: {}.",
                     trim(name + ' ' + ellipsize(member, 40)), name, membersOf(name));
    }
    name = longer;
  }
  const Command* command = findCommand(name);
  if (command == nullptr) {
    T3_TRY(checkBareFolder(name));
    command = findCommand(name.empty() && !hasServerFlag(arguments) ? "open" : "start");
    rest = arguments;
  }
  Parser parser(command->name, command->summary, commandLine, rest);
  if (std::ranges::count(remoteCommands, command->name) > 0) {
    parser.allowEnvironment();
  }
  return command->run(parser);
}

/// Otherwise the next file to be opened would take the place of a closed stream.
void fillStandardStreams() {
  Descriptor spare;
  do {
    spare.release();
    spare.reset(open("/dev/null", O_RDWR));
  } while (spare && spare.get() <= STDERR_FILENO);
}

Result<ExitCode> dispatchGuarded(const Words& commandLine) {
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
