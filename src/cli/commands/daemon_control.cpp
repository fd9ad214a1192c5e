#include "daemon_control.hpp"

// `t3 status`, `t3 restart` and `t3 stop`.

#include "../daemon.hpp"
#include "../endpoint.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/config/server_runtime.hpp"
#include "t3/engine/engine.hpp"
#include "t3/process/keeper.hpp"
#include "t3/process/platform.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace t3::cli {
namespace {

using namespace std::chrono_literals;
using Found = std::optional<RunningDaemon>;

constexpr auto daemonTimeout = 30s;
/// For a daemon that has not answered, and has been sent a signal.
constexpr auto signalTimeout = 5s;

bool holdsWithin(Duration limit, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(5ms);
  }
  return true;
}

/// Also one that holds the lock and does not serve, of which only the id is known.
Found findAnyDaemon(const config::Layout& layout) {
  if (auto found = findDaemon(layout, promptAnswerLimit)) {
    return std::move(*found);
  }
  const auto pid = daemonPid(layout);
  return pid ? Found(RunningDaemon{.pid = *pid}) : std::nullopt;
}

/// Empty while the holder of the lock does not serve.
std::string servingOwnerId(const config::Layout& layout, int pid) {
  const auto runtime = config::readServerRuntime(layout.serverRuntime());
  return runtime && runtime->pid == pid ? runtime->ownerId : "";
}

/// Whether it has neither ended, nor closed its doors, nor been replaced.
bool isAsFound(const config::Layout& layout, const RunningDaemon& daemon) {
  return daemonPid(layout) == daemon.pid && servingOwnerId(layout, daemon.pid) == daemon.ownerId;
}

void signalDaemon(const config::Layout& layout, int pid, int signal) {
  // The lock shows 0 for a process of another namespace, and to `kill` that means this whole group.
  if (pid > 0 && daemonPid(layout) == pid) {
    kill(pid, signal);
  }
}

/// The operation and the signal that ask the same of a daemon.
struct LeaveOrder {
  std::string_view operation;
  Json arguments;
  int signal = 0;
};

/// Asks it, signals it if it does not take that, and at last kills it, which loses nothing that was
/// acknowledged. Gives whether it agreed and went by itself.
Result<bool> makeLeave(const Context& context, const RunningDaemon& daemon, const LeaveOrder& order) {
  const config::Layout& layout = context.layout;
  signalDaemon(layout, daemon.pid, SIGCONT);
  bool agreed = false;
  if (!daemon.origin.empty()) {
    const auto answer = context.call(order.operation, order.arguments, WithoutDaemon::Refuse);
    // Another version's reason, such as that its own program is gone, does not hold for this one.
    if (!answer && answer.error().code == ErrorCode::InvalidRequest && daemon.version == T3_VERSION) {
      return std::unexpected(answer.error());
    }
    agreed = answer.has_value();
  }
  if (!agreed && isAsFound(layout, daemon)) {
    signalDaemon(layout, daemon.pid, order.signal);
  }
  if (holdsWithin(agreed ? daemonTimeout : signalTimeout, [&] { return !isAsFound(layout, daemon); })) {
    return agreed;
  }
  printNote(fmt::format("The daemon (pid {}) does not react, so it is killed.", daemon.pid));
  signalDaemon(layout, daemon.pid, SIGKILL);
  return false;
}

Result<Json> readStatus(const Context& context, WithoutDaemon policy) {
  return context.call("server_status", Json::object(), policy);
}

std::string describeDaemon(const Json& status) {
  return fmt::format("t3d {} is running at {} (pid {}).", textAt(status, "version"), textAt(status, "origin"),
                     integerAt(status, "pid").value_or(0));
}

ExitCode showUnresponsive(const Context& context, const RunningDaemon& daemon, const std::string& problem) {
  context.report({{"running", true},
                  {"pid", daemon.pid},
                  {"origin", daemon.origin},
                  {"version", daemon.version},
                  {"agents", Json::array()},
                  {"problem", problem}},
                 fmt::format("t3d (pid {}) gives no status. {}", daemon.pid, problem));
  return ExitCode::Failure;
}

Result<ExitCode> showStatus(const Context& context) {
  Found daemon;
  Result<Json> answer;
  // It may be on its way out, or be restarting.
  for (int tries = 0; tries < 3; ++tries) {
    daemon = findAnyDaemon(context.layout);
    if (daemon && daemon->origin.empty() && !inAgentShell(context.layout)) {
      return showUnresponsive(
          context, *daemon,
          fmt::format("It is still starting, or stuck. `{}` replaces it.", context.suggest({"restart"})));
    }
    answer = daemon ? readStatus(context, WithoutDaemon::Refuse) : Json();
    if (answer || inAgentShell(context.layout)) {
      break;
    }
    if (isAsFound(context.layout, *daemon)) {
      const std::string& cause = answer.error().message;
      return showUnresponsive(
          context, *daemon, fmt::format("{} If that lasts, run `{}`.", cause, context.suggest({"restart"})));
    }
  }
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
  T3_LET(status, std::move(answer));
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

/// Returns once a new daemon serves, or none is left.
Result<> replaceDaemon(const Context& context, const RunningDaemon& old) {
  const config::Layout& layout = context.layout;
  if (const auto settings = engine::openSettings(layout); !settings) {
    return refuseRestart(settings.error());
  }
  T3_TRY(layout.create());
  T3_TRY(replaceFile(layout.nextProgram(), process::ownProgram().string(), Durability::Unsynced));
  const auto left = makeLeave(context, old, {"server_restart", Json::object(), SIGUSR1});
  const bool settled = left && awaitDaemon(context, [&](const Found& found) {
                         return !found || found->ownerId != old.ownerId;
                       });
  unlink(layout.nextProgram().c_str());
  T3_TRY(left);
  // One that agreed and is gone could not start again, and one with other options is no restart of it.
  if (!settled || (*left && !daemonPid(layout))) {
    return fail(ErrorCode::Unavailable, "The daemon did not come back. Run `{}` to see why.",
                context.suggest({"serve"}));
  }
  return {};
}

Result<ExitCode> restartDaemon(const Context& context) {
  T3_TRY(checkIsPerson(context.layout, "stop or restart the daemon"));
  if (const Found old = findAnyDaemon(context.layout)) {
    const auto command = process::commandOf(old->pid);
    T3_TRY(replaceDaemon(context, *old));
    if (command && !daemonPid(context.layout)) {
      T3_TRY(startDaemon(context.layout, command));
    }
  }
  T3_LET(status, readStatus(context, context.needingDaemon()));
  context.report(status, describeDaemon(status));
  return ExitCode::Success;
}

/// Gives whether it went by itself, and so has seen to its agents.
Result<bool> endDaemon(const Context& context, const RunningDaemon& daemon, bool keepAgents) {
  const config::Layout& layout = context.layout;
  T3_LET(agreed, makeLeave(context, daemon,
                           {"server_stop", {{"keepAgents", keepAgents}}, keepAgents ? SIGHUP : SIGTERM}));
  const auto isGone = [&] { return daemonPid(layout) != daemon.pid; };
  if (holdsWithin(daemonTimeout, isGone)) {
    return agreed;
  }
  signalDaemon(layout, daemon.pid, SIGKILL);
  if (!holdsWithin(signalTimeout, isGone)) {
    return fail(ErrorCode::Unavailable,
                "The daemon (pid {}) cannot be killed from here. End it where it was started.", daemon.pid);
  }
  return false;
}

/// Agents that outlived their daemon get a new one, which can end them and record that it did.
Result<Found> endOrphanedAgents(const Context& context) {
  if (const auto started = readStatus(context, context.needingDaemon()); !started) {
    T3_TRY(context.noStart ? started : Json());
    printNote(fmt::format("{} Its agents are ended without it.", started.error().message));
    process::endKeepers(context.layout.agents(), process::Keepers::All);
  }
  Found daemon = findAnyDaemon(context.layout);
  if (daemon) {
    T3_TRY(endDaemon(context, *daemon, false));
  }
  return daemon;
}

} // namespace

bool awaitDaemon(const Context& context, const std::function<bool(const Found&)>& wanted) {
  return holdsWithin(daemonTimeout, [&] {
    const auto found = findDaemon(context.layout);
    return found && wanted(*found);
  });
}

Result<Found> stopDaemon(const Context& context, bool keepAgents) {
  const config::Layout& layout = context.layout;
  T3_TRY(checkIsPerson(layout, "stop or restart the daemon"));
  Found daemon = findAnyDaemon(layout);
  T3_LET(sawToAgents, daemon ? endDaemon(context, *daemon, keepAgents) : false);
  if (keepAgents) {
    return daemon;
  }
  if (!sawToAgents && hasLiveAgents(layout)) {
    T3_LET(helper, endOrphanedAgents(context));
    daemon = daemon ? daemon : helper;
  }
  process::endKeepers(layout.agents(), process::Keepers::Lost);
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
