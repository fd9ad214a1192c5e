#include "table.hpp"

#include <unistd.h>

namespace t3::ops {
namespace {

Result<Daemon*> daemonOf(const Call& call) {
  if (call.services.daemon == nullptr) {
    return invalid("No daemon is running. Start one with `t3 restart`.");
  }
  return call.services.daemon;
}

Reply status(Call& call) {
  T3_CO_LET(daemon, daemonOf(call));
  Json agents = Json::array();
  for (const engine::RunningAgent& agent : call.engine.agents()) {
    agents.push_back({{"threadId", agent.threadId.value},
                      {"pid", agent.pid},
                      {"rssBytes", process::residentBytes(agent.pid)}});
  }
  co_return Json{{"running", true},
                 {"pid", getpid()},
                 {"origin", daemon->origin()},
                 {"version", T3_VERSION},
                 {"agents", std::move(agents)},
                 {"settingsProblem", encode(call.engine.settingsProblem())}};
}

Reply stop(Call& call) {
  T3_CO_LET(daemon, daemonOf(call));
  daemon->stop(call.flag("keepAgents"));
  co_return Json{{"pid", getpid()}};
}

Reply restart(Call& call) {
  T3_CO_LET(daemon, daemonOf(call));
  if (const auto problem = call.engine.settingsProblem()) {
    co_return invalid("{} The daemon would not start again, so it is left running.", *problem);
  }
  T3_CO_TRY(daemon->restart());
  co_return Json{{"pid", getpid()}};
}

} // namespace

Operations serverOperations() {
  using namespace schema;
  return {
      {"server_status", "Describes the daemon and its agent processes.", [] { return object({}); }, status},
      {"server_stop", "Ends the agents, then the daemon.",
       [] {
         return object({optional("keepAgents", boolean(), "Leave the agents running, for the next daemon.")});
       },
       stop},
      {"server_restart", "Replaces the daemon with the binary now on disk. Agents go on.",
       [] { return object({}); }, restart},
  };
}

} // namespace t3::ops
