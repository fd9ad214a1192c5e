#include "t3/contract/server.hpp"

#include "handlers.hpp"

#include "t3/workers/relay_link.hpp"
#include "t3/workers/workers.hpp"

#include <unistd.h>

namespace t3::ops {
namespace {

Reply<ServerStatus> serverStatus(Call& call) {
  const auto view = [](const engine::RunningAgent& agent) {
    return AgentProcessView{agent.threadId, agent.pid, process::residentBytes(agent.pid)};
  };
  co_return ServerStatus::Result{.running = true,
                                 .pid = getpid(),
                                 .version = T3_VERSION,
                                 .origin = call.services.daemon.origin(),
                                 .hooksOrigin = call.services.daemon.hooksOrigin(),
                                 .relay = call.workers.relay.status(),
                                 .agents = mapped(call.engine.agents(), view),
                                 .settingsProblem = call.engine.settingsProblem(),
                                 .failingWorkers = call.workers.failing()};
}

Reply<ServerMetrics> metrics(Call& call) {
  const engine::Load load = call.engine.load();
  co_return ServerMetrics::Result{.threadsInMemory = load.threadsInMemory,
                                  .activeRuns = load.activeRuns,
                                  .queuedRuns = load.queuedRuns,
                                  .pendingRequests = load.pendingRequests,
                                  .agentProcesses = call.engine.agents().size(),
                                  .sockets = call.services.authority.connectionCount(),
                                  .eventSequence = load.sequence,
                                  .residentMemoryBytes = process::residentBytes(getpid())};
}

Reply<ServerStop> stop(Call& call, const ServerStop::Args& args) {
  call.services.daemon.stop(args.keepAgents);
  co_return DaemonProcess{getpid()};
}

Reply<ServerRestart> restart(Call& call) {
  T3_CO_TRY(call.services.daemon.restart());
  co_return DaemonProcess{getpid()};
}

} // namespace

Handlers serverHandlers() {
  return {serve<ServerStatus, serverStatus>(), serve<ServerMetrics, metrics>(), serve<ServerStop, stop>(),
          serve<ServerRestart, restart>()};
}

} // namespace t3::ops
