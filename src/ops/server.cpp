#include "automation/relay_link.hpp"
#include "table.hpp"

#include <unistd.h>

namespace t3::ops {
namespace {

Reply serverStatus(Call& call) {
  T3_CO_LET(daemon, call.daemon());
  Json agents = Json::array();
  for (const engine::RunningAgent& agent : call.engine.agents()) {
    agents.push_back({{"threadId", agent.threadId.value},
                      {"pid", agent.pid},
                      {"rssBytes", process::residentBytes(agent.pid)}});
  }
  co_return Json{{"running", true},
                 {"hooksOrigin", encode(daemon->hooksOrigin())},
                 {"relay", call.services.relay->status()},
                 {"pid", getpid()},
                 {"origin", daemon->origin()},
                 {"version", T3_VERSION},
                 {"agents", std::move(agents)},
                 {"settingsProblem", encode(call.engine.settingsProblem())}};
}

Reply metrics(Call& call) {
  const engine::Load load = call.engine.load();
  co_return Json{{"threadsInMemory", load.threadsInMemory},
                 {"activeRuns", load.activeRuns},
                 {"queuedRuns", load.queuedRuns},
                 {"pendingRequests", load.pendingRequests},
                 {"agentProcesses", call.engine.agents().size()},
                 {"sockets", call.services.authority.connectionCount()},
                 {"eventSequence", load.sequence},
                 {"residentMemoryBytes", process::residentBytes(getpid())}};
}

Reply stop(Call& call) {
  T3_CO_LET(daemon, call.daemon());
  daemon->stop(call.flag("keepAgents"));
  co_return Json{{"pid", getpid()}};
}

Reply restart(Call& call) {
  T3_CO_LET(daemon, call.daemon());
  T3_CO_TRY(daemon->restart());
  co_return Json{{"pid", getpid()}};
}

} // namespace

Operations serverOperations() {
  using namespace schema;
  return {
      {"server_status", "Describes the daemon and its agent processes.", Right::Read, noArguments,
       serverStatus},
      {"server_metrics", "Gives the figures of /metrics.", Right::Read, noArguments, metrics},
      {"server_stop", "Ends the agents, then the daemon.", Right::Maintain,
       [] {
         return object({optional("keepAgents", boolean(), "Leave the agents running, for the next daemon.")});
       },
       stop},
      {"server_restart", "Replaces the daemon with the binary now on disk. Agents go on.", Right::Maintain,
       noArguments, restart},
  };
}

} // namespace t3::ops
