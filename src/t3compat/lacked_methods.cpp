#include "lacked_methods.hpp"

#include "t3/base/text.hpp"
#include "t3/t3compat/methods.hpp"

#include <algorithm>
#include <array>

namespace t3::t3compat {
namespace {

constexpr std::string_view noUpdates =
    "t3d updates nothing. Install the new version on the daemon's machine.";

constexpr auto lackedMethods = std::to_array<LackedMethods>({
    {"sourceControl.lookupRepository sourceControl.publishRepository", "SourceControlRepositoryError",
     "t3d does not look up or make repositories on a forge. Do so there, and clone by URL."},
    {"sourceControl. projectClone.", "",
     "t3d has only the cloning of a repository by its URL. Do the rest on the forge."},
    {"pullRequests.", "", "t3d does not show pull requests this way. Use `t3 pr`, or the forge."},
    {"server.updateProvider", "ServerProviderUpdateError", noUpdates},
    {"server.updateServer server.updateServerWithProgress server.commitDesktopUpdate",
     "ServerSelfUpdateError", noUpdates},
    {"server.signalProcess", "", "t3d signals no process for a client. Stop its thread."},
    {"server.getResourceTelemetryHistory server.retryResourceTelemetry server.prepareTriage", "",
     "t3d records no telemetry. Use `t3 status`, `t3 doctor` or `t3 triage`."},
    {"server.getBackgroundPolicy server.reportHostPowerState", "",
     "t3d works the same whoever watches, and on any power."},
    {"server.refreshUsageRates", "", "t3d fetches no prices. Set them under prices in settings.json."},
    {"orchestration.subscribeArchivedShell", "OrchestrationV2GetShellSnapshotError",
     "t3d has no stream of the archive alone. Use orchestration.subscribeShell."},
    {"orchestration.getOlderSettledThreads", "",
     "t3d's shell has every thread. Read them from orchestration.subscribeShell."},
    {"orchestration.searchThread orchestration.searchThreadStream", "",
     "t3d does not search inside one thread. Use orchestration.searchThreads."},
    {"orchestration.getNativeChildWork orchestration.getWorkflowScript orchestration.stopWorkflow", "",
     "t3d does not follow an agent's own workflows. Stop the thread to end them."},
    {"projects.createFromThread", "", "t3d does not make a project this way. Add a folder as a project."},
    {"preview. previewAutomation. device. mcpApps.", "",
     "t3d has no devices or embedded apps, and shows previews only in its own app."},
    {"cloud.", "", "t3d has no hosted service. Use `t3 pair` or `t3 relay`."},
    {"provider.", "", "t3d does not manage providers for a client. Sign in with the agent's own command."},
    {"agentSessions.", "", "t3d does not import conversations this way. Use `t3 thread import`."},
    {"peerLinks.", "", "t3d does not link machines this way. Use `t3 environment link`."},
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
  constexpr auto silent = std::to_array<std::string_view>(
      {"subscribeWorktreeSetup", "subscribeProjectClones", "subscribePreviewEvents",
       "subscribeDiscoveredLocalServers", "subscribeDeviceState", "previewAutomation.connect",
       "subscribeResourceTelemetry", "subscribeBackgroundPolicy", "pullRequests.subscribeRefreshes"});
  return std::ranges::find(silent, method) != silent.end();
}

} // namespace t3::t3compat
