#include "lacked_methods.hpp"

#include "t3/base/text.hpp"
#include "t3/t3compat/methods.hpp"

#include <algorithm>
#include <array>

namespace t3::t3compat {
namespace {

constexpr std::string_view noGitChange = "t3d does not change a checkout for a client. Use git in it.";
constexpr std::string_view noUpdates =
    "t3d updates nothing. Install the new version on the daemon's machine.";

constexpr auto lackedMethods = std::to_array<LackedMethods>({
    {"shell.", "", "t3d opens no editor. Open the files on the daemon's machine."},
    {"vcs.createRef vcs.switchRef vcs.pull", "GitCommandError", noGitChange},
    {"vcs.init", "VcsUnsupportedOperationError", noGitChange},
    {"vcs.createWorktree", "GitCommandError",
     "t3d makes a worktree only for a thread. Launch one in a new worktree."},
    {"vcs.removeWorktree", "GitCommandError",
     "t3d does not remove a worktree this way. Use `t3 worktree remove`."},
    {"git.runStackedAction", "GitManagerError",
     "t3d commits and pushes a thread's change, not a folder. Use `t3 thread commit`, `t3 pr create` or `t3 "
     "land`."},
    {"git.preparePullRequestThread", "GitManagerError",
     "t3d does not check pull requests out. Fetch the branch, and launch a thread from it."},
    {"review.getBranchCommits", "GitCommandError", "t3d does not list a branch's commits. Use git log."},
    {"sourceControl.lookupRepository sourceControl.publishRepository", "SourceControlRepositoryError",
     "t3d does not look up or make repositories on a forge. Do so there, and clone by URL."},
    {"sourceControl. projectClone.", "",
     "t3d has only the cloning of a repository by its URL. Do the rest on the forge."},
    {"pullRequests.", "", "t3d does not show pull requests this way. Use `t3 pr`, or the forge."},
    {"server.upsertKeybinding server.removeKeybinding", "KeybindingsConfigParseError",
     "t3d keeps no shortcuts, so they cannot be changed."},
    {"server.updateProvider", "ServerProviderUpdateError", noUpdates},
    {"server.updateServer", "ServerSelfUpdateError", noUpdates},
    {"server.getTraceDiagnostics server.getProcessDiagnostics server.getProcessResourceHistory "
     "server.getHostResources server.signalProcess server.prepareTriage",
     "", "t3d does not show its processes and traces to a client. Use `t3 status` or `t3 doctor`."},
    {"server.getUsageSummary server.refreshUsageRates", "",
     "t3d does not report usage this way. Use `t3 usage`."},
    {"orchestration.subscribeArchivedShell", "OrchestrationV2GetShellSnapshotError",
     "t3d has no stream of the archive alone. Use orchestration.subscribeShell."},
    {"orchestration.getOlderSettledThreads orchestration.getThreadFamily orchestration.getThreadTitles "
     "orchestration.getWorktreeThreadIds",
     "", "t3d's shell has every thread. Read them from orchestration.subscribeShell."},
    {"orchestration.searchThread orchestration.searchThreadStream", "",
     "t3d does not search inside one thread. Use orchestration.searchThreads."},
    {"orchestration.forceStopThread worktreeSetup.", "",
     "t3d has one way to stop a thread, which always works. Use Stop."},
    {"orchestration.getNativeChildWork orchestration.getWorkflowScript orchestration.stopWorkflow", "",
     "t3d does not follow an agent's own workflows. Stop the thread to end them."},
    {"projects.createFromThread projects.createNew projects.ensureScratch", "",
     "t3d does not make a project this way. Add a folder as a project."},
    {"preview. previewAutomation. device. mcpApps.", "",
     "t3d has no devices or embedded apps, and shows previews only in its own app."},
    {"cloud.", "", "t3d has no hosted service. Use `t3 pair` or `t3 relay`."},
    {"provider.", "", "t3d does not manage providers for a client. Sign in with the agent's own command."},
    {"agentSessions.", "", "t3d does not import conversations this way. Use `t3 thread import`."},
    {"peerLinks.", "", "t3d does not link machines this way. Use `t3 environment link`."},
    {"secrets.", "", "t3d does not take a secret this way. Answer in its own app, or with `t3 inbox`."},
    {"guestShare.", "", "t3d does not make a guest link this way. Use `t3 thread share`."},
});

} // namespace

const LackedMethods* findLacked(std::string_view method) {
  const auto matches = [&](std::string_view name) {
    return name.ends_with('.') ? method.starts_with(name) : method == name;
  };
  const auto* found = std::ranges::find_if(lackedMethods, [&](const LackedMethods& each) {
    return std::ranges::any_of(split(each.names, ' '), matches);
  });
  return found == lackedMethods.end() ? nullptr : found;
}

bool isSilentStream(std::string_view method) {
  constexpr std::array<std::string_view, 8> silent{
      "subscribeWorktreeSetup",     "subscribeProjectClones",
      "subscribePreviewEvents",     "subscribeDiscoveredLocalServers",
      "subscribeDeviceState",       "previewAutomation.connect",
      "subscribeResourceTelemetry", "orchestration.subscribeCommandOutput"};
  return std::ranges::find(silent, method) != silent.end();
}

} // namespace t3::t3compat
