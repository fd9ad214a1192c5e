#include "daemon_control.hpp"

// `t3 status`, `t3 restart` and `t3 stop`.

#include "../daemon.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include <nlohmann/json.hpp>

#include <thread>

namespace t3::cli {
namespace {

using namespace std::chrono_literals;
using Found = std::optional<RunningDaemon>;

constexpr auto daemonTimeout = 30s;

/// Whether the daemon came to be as wanted in time.
/// The daemon may go before its answer arrives, so a broken connection is no failure yet.
Result<> askToLeave(const Context& context, std::string_view operation, const Json& arguments) {
  const auto answer = context.call(operation, arguments, WithoutDaemon::Refuse);
  if (!answer && answer.error().code != ErrorCode::Unavailable) {
    return std::unexpected(answer.error());
  }
  return {};
}

Result<Json> readStatus(const Context& context, WithoutDaemon policy) {
  return context.call("server_status", Json::object(), policy);
}

std::string describeDaemon(const Json& status) {
  return fmt::format("t3d {} is running at {} (pid {}).", textAt(status, "version"), textAt(status, "origin"),
                     integerAt(status, "pid").value_or(0));
}

Result<ExitCode> showStatus(const Context& context) {
  T3_LET(daemon, findDaemon(context.layout));
  if (!daemon) {
    context.report(
        {{"running", false},
         {"pid", nullptr},
         {"origin", nullptr},
         {"version", T3_VERSION},
         {"agents", Json::array()}},
        fmt::format("t3d is not running. `{}` runs it, and `t3 thread start` starts it when needed.",
                    context.suggest({"serve"})));
    return ExitCode::Success;
  }
  T3_LET(status, readStatus(context, WithoutDaemon::Refuse));
  context.report(status, describeDaemon(status));
  if (context.json) {
    return ExitCode::Success;
  }
  for (const Json& agent : arrayAt(status, "agents")) {
    printLine(fmt::format("  agent of thread {}: pid {}, {} MiB", textAt(agent, "threadId"),
                          integerAt(agent, "pid").value_or(0),
                          integerAt(agent, "rssBytes").value_or(0) / (1 << 20)));
  }
  if (const auto hooks = optionalTextAt(status, "hooksOrigin")) {
    printLine("Webhooks: " + *hooks);
  }
  if (const Json& relay = member(status, "relay"); relay.is_object()) {
    printLine(fmt::format("Relay {}: {}", textAt(relay, "url"),
                          flagAt(relay, "connected")
                              ? fmt::format("connected, {} held.", integerAt(relay, "held").value_or(0))
                              : optionalTextAt(relay, "problem").value_or("connecting.")));
  }
  if (const auto problem = optionalTextAt(status, "settingsProblem")) {
    printLine("Settings: " + *problem);
  }
  return ExitCode::Success;
}

Result<ExitCode> restartDaemon(const Context& context) {
  T3_LET(old, findDaemon(context.layout));
  if (old) {
    T3_TRY(askToLeave(context, "server_restart", Json::object()));
    if (!awaitDaemon(context, [&](const Found& found) { return found && found->ownerId != old->ownerId; })) {
      return fail(ErrorCode::Unavailable, "The daemon did not come back within {} s. Run `{}` to see why.",
                  daemonTimeout.count(), context.suggest({"serve"}));
    }
  }
  T3_LET(status, readStatus(context, old ? WithoutDaemon::Refuse : context.needingDaemon()));
  context.report(status, describeDaemon(status));
  return ExitCode::Success;
}

/// Agents that outlived their daemon get a new one, which can end them and record that it did.
Result<Found> daemonToStop(const Context& context, bool keepAgents) {
  T3_LET(daemon, findDaemon(context.layout));
  if (daemon || keepAgents || !hasLiveAgents(context.layout)) {
    return daemon;
  }
  T3_TRY(readStatus(context, context.needingDaemon()));
  return findDaemon(context.layout);
}

} // namespace

bool awaitDaemon(const Context& context, const std::function<bool(const Found&)>& wanted) {
  const auto deadline = std::chrono::steady_clock::now() + daemonTimeout;
  while (std::chrono::steady_clock::now() < deadline) {
    if (const auto found = findDaemon(context.layout); found && wanted(*found)) {
      return true;
    }
    std::this_thread::sleep_for(10ms);
  }
  return false;
}

Result<Found> stopDaemon(const Context& context, bool keepAgents) {
  T3_LET(daemon, daemonToStop(context, keepAgents));
  if (!daemon) {
    return daemon;
  }
  T3_TRY(askToLeave(context, "server_stop", {{"keepAgents", keepAgents}}));
  if (!awaitDaemon(context,
                   [&](const Found& found) { return !found || found->ownerId != daemon->ownerId; })) {
    return fail(ErrorCode::Unavailable, "The daemon did not stop within {} s. End it with `kill -9 {}`.",
                daemonTimeout.count(), daemon->pid);
  }
  return daemon;
}

Result<ExitCode> statusCommand(Parser& parser) {
  return parser.run(showStatus);
}

Result<ExitCode> restartCommand(Parser& parser) {
  return parser.run(restartDaemon);
}

Result<ExitCode> stopCommand(Parser& parser) {
  bool keepAgents = false;
  parser.flag("--keep-agents", keepAgents, "Leave the agents running, for the next daemon to adopt");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(daemon, stopDaemon(context, keepAgents));
    context.report(
        {{"stopped", daemon.has_value()}, {"pid", daemon ? Json(daemon->pid) : Json()}},
        daemon ? fmt::format("Stopped t3d (pid {}).{}", daemon->pid, keepAgents ? " Its agents go on." : "")
               : "t3d is not running.");
    return ExitCode::Success;
  });
}

} // namespace t3::cli
