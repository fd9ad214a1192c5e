#include "command_table.hpp"

#include "commands/commands.hpp"

#include <algorithm>
#include <array>

namespace t3::cli {
namespace {

constexpr std::array commandTable{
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
    Command{"thread revert", "Take back a thread's later turns, in files and conversation, or undo that",
            threadRevertCommand},
    Command{"thread commit", "Commit a thread's change", threadCommitCommand},
    Command{"thread push", "Push a thread's branch", threadPushCommand},
    Command{"thread fork", "Copy a thread's conversation into a new thread", threadForkCommand},
    Command{"thread import", "List the conversations begun outside t3d, or adopt one", threadImportCommand},
    Command{"thread search", "Find threads by the words of their titles and messages", threadSearchCommand},
    Command{"thread export", "Print a whole thread as Markdown or JSON", threadExportCommand},
    Command{"thread rename", "Change a thread's title", threadRenameCommand},
    Command{"thread pin", "Pin a thread", threadPinCommand},
    Command{"thread unpin", "Take a thread's pin away", threadUnpinCommand},
    Command{"thread allow", "Let a thread's sandbox reach a host", threadAllowCommand},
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
    Command{"project move", "Point a project at the folder that it has moved to", projectMoveCommand},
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
    Command{"restart", "Replace the daemon with this t3; agents go on", restartCommand},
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
    Command{"doctor", "Check the installation, and say how to fix it", doctorCommand},
    Command{"triage", "Start an agent on a redacted report of the installation", triageCommand},
    Command{"backup", "Write all the data to one file, also while the daemon runs", backupCommand},
    Command{"restore", "Put a backup in the place of the data", restoreCommand},
    Command{"events", "Print the event log, one JSON object a line", eventsCommand},
    Command{"call", "Call any operation, with JSON in and out", callCommand},
    Command{"mcp", "Serve the agents' tools over stdio, to an outside agent", mcpCommand},
    Command{"acp-mcp-call", "Call one of the agents' tools from a shell", acpMcpCallCommand},
    Command{"completions", "Print the completions for bash, zsh or fish", completionsCommand},
    Command{"manual", "Print every command with its flags, as Markdown or a man page", manualCommand},
};

/// These can be given a linked machine.
constexpr auto remoteCommands = std::to_array<std::string_view>(
    {"thread send", "thread show", "thread list", "thread tree", "thread wait", "thread watch", "thread stop",
     "thread diff", "project list", "provider list", "usage"});

} // namespace

Result<ExitCode> Command::runWith(Parser& parser) const {
  if (std::ranges::count(remoteCommands, name) > 0) {
    parser.allowEnvironment();
  }
  return run(parser);
}

std::vector<Parameter> Command::parameters() const {
  Parser parser(name, summary, {}, {});
  parser.onlyDeclare();
  std::ignore = runWith(parser);
  return parser.parameters();
}

std::span<const Command> allCommands() {
  return commandTable;
}

const Command* findCommand(std::string_view name) {
  const auto* const found = std::ranges::find(commandTable, name, &Command::name);
  return found == commandTable.end() ? nullptr : found;
}

std::vector<std::string_view> membersOf(const std::string& group) {
  const std::string prefix = group.empty() ? "" : group + ' ';
  std::vector<std::string_view> members;
  for (const Command& command : commandTable) {
    if (command.name.starts_with(prefix)) {
      const std::string_view rest = command.name.substr(prefix.size());
      if (const std::string_view word = rest.substr(0, rest.find(' '));
          std::ranges::count(members, word) == 0) {
        members.push_back(word);
      }
    }
  }
  return members;
}

} // namespace t3::cli
