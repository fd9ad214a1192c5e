#include "../command.hpp"

#include "t3/contract/server.hpp"
#include "t3/daemon/bootstrap.hpp"
#include "t3/daemon/control.hpp"
#include "t3/daemon/relay.hpp"

namespace t3::cli {
namespace {

constexpr std::array serveRefusals{
    Refusal{"--tailscale,--tailscale-serve,--tailscale-serve-port",
            "is not in t3d. Run `t3 serve --port 3773`, then `tailscale serve 3773`."},

    Refusal{"--dev-url", "is not in t3d. Use --base-dir to keep a development daemon's data apart."}};

/// T3 Code's desktop app and scripts pass the last four.
T3_RECORD(ForegroundFlags,
  (ServeFlags, own, inlined)
  (optional<string>, mode, flag("--mode MODE", "web, or desktop for a daemon that a desktop app owns"))
  (optional<int>, bootstrapFd,
   atLeast(0).upTo(1023).flag("--bootstrap-fd FD", "Read a desktop app's port and token from this descriptor"))
  (bool, noBrowser, flag("--no-browser", "Has no effect: it opens none"))
  (bool, logsEvents,
    flag("--log-ws-events,--log-websocket-events", "Has no effect: `t3 events` prints them")));

Exit serveForDesktop(const Context& context, const ForegroundFlags& flags) {
  // The app does not start a server again that ends with this.
  constexpr auto refusedByPolicy = static_cast<ExitCode>(77);
  T3_LET(bootstrap, flags.bootstrapFd ? readBootstrap(*flags.bootstrapFd) : Json());
  const auto home = optionalTextAt(bootstrap, "t3Home");
  T3_LET(layout, home && !context.baseDirGiven ? config::Layout::resolve(home) : context.layout);
  if (flagAt(bootstrap, "tailscaleServeEnabled")) {
    printNote("t3d does not set Tailscale up. Run `tailscale serve` with its port.");
  }
  // The app sets it for its own server, and it would break every Electron program that an agent starts.
  unsetenv("ELECTRON_RUN_AS_NODE");
  const auto served = serveDesktop(layout, flags.own, context.commandLine, bootstrap);
  if (!served && served.error().code == ErrorCode::CapabilityDenied) {
    printNote(served.error().message);
    return refusedByPolicy;
  }
  T3_TRY(served);
  return {};
}

template <bool RegistersCwd>
Exit serveInForeground(const Context& context, ForegroundFlags& flags) {
  const string mode = flags.mode.value_or(flags.bootstrapFd ? "desktop" : "web");
  if (mode != "desktop" && (mode != "web" || flags.bootstrapFd)) {
    return invalid("--mode is web or desktop, and only desktop takes --bootstrap-fd. Leave the flag out.");
  }
  if (flags.logsEvents) {
    printNote("The log holds no events, since they hold prompts. `t3 events --follow` prints them.");
  }
  log::setLevel(context.logLevel.value_or(log::Level::Info));
  // An app starts it in the home folder, which is no project.
  if (mode == "desktop") {
    return serveForDesktop(context, flags);
  }
  flags.own.registerCwd = flags.own.registerCwd || RegistersCwd;
  T3_TRY(serve(context.layout, flags.own, context.commandLine));
  return {};
}

Exit runRelay(const Context& context, const RelayFlags& flags) {
  log::setLevel(context.logLevel.value_or(log::Level::Info));
  T3_TRY(serveRelay(context.layout, flags, [&](const RelayAddress& address) {
    context.report(encode(address),
                   fmt::format("The relay listens on {} port {}. Put its address, and the token in {}, under "
                               "relay in the daemon's settings.json.",
                               address.host, address.port, address.tokenFile));
  }));
  return {};
}

string describeDaemon(const ServerStatus::Result& status) {
  return fmt::format("t3d {} is running at {} (pid {}).", status.version, status.origin, status.pid);
}

void printStatus(const ServerStatus::Result& status) {
  printLine(describeDaemon(status));
  for (const AgentProcessView& agent : status.agents) {
    printLine("  agent of thread {}: pid {}, {} MiB", agent.threadId.value, agent.pid, agent.rssBytes >> 20U);
  }
  if (status.hooksOrigin) {
    printLine("Webhooks: " + *status.hooksOrigin);
  }
  if (const auto& relay = status.relay) {
    printLine("Relay {}: {}", relay->url,
              relay->connected ? fmt::format("connected, {} held.", relay->held)
                               : relay->problem.value_or("connecting."));
  }
  if (status.settingsProblem) {
    printLine("Settings: " + *status.settingsProblem);
  }
}

ExitCode showUnresponsive(const Context& context, const RunningDaemon& found, const string& problem) {
  context.report({{"running", true},
                  {"pid", found.pid},
                  {"origin", found.origin},
                  {"version", found.version},
                  {"agents", Json::array()},
                  {"problem", problem}},
                 fmt::format("t3d (pid {}) gives no status. {}", found.pid, problem));
  return ExitCode::Failure;
}

Exit showStatus(const Context& context) {
  const bool isPerson = !inAgentShell(context.layout);
  const string restart = context.suggest({"restart"});
  // It may be on its way out, or be restarting.
  for (int tries = 1;; ++tries) {
    const Found found = findAnyDaemon(context.layout);
    if (!found) {
      return context.report(
          {{"running", false},
           {"pid", nullptr},
           {"origin", nullptr},
           {"version", T3_VERSION},
           {"agents", Json::array()}},
          fmt::format("t3d is not running. `{}` runs it, and `t3 thread start` starts it when needed.",
                      context.suggest({"serve"})));
    }
    if (found->origin.empty() && isPerson) {
      return showUnresponsive(context, *found,
                              fmt::format("It is still starting, or stuck. `{}` replaces it.", restart));
    }
    const auto status = context.call<ServerStatus>();
    if (status) {
      context.json ? printJson(status->raw) : printStatus(*status);
      return {};
    }
    if (isPerson && isAsFound(context.layout, *found)) {
      return showUnresponsive(context, *found,
                              fmt::format("{} If that lasts, run `{}`.", status.error().message, restart));
    }
    if (!isPerson || tries == 3) {
      return std::unexpected(status.error());
    }
  }
}

Exit restartAndReport(const Context& context) {
  T3_TRY(restartDaemon(context));
  T3_LET(status, context.call<ServerStatus>({}, Needs::LastingDaemon));
  return context.report(status.raw, describeDaemon(status));
}

Exit stopAndReport(const Context& context, const ServerStop::Args& args) {
  T3_LET(stopped, stopDaemon(context, args.keepAgents));
  return context.report({{"stopped", stopped.has_value()}, {"pid", stopped ? Json(stopped->pid) : Json()}},
                        stopped ? fmt::format("Stopped t3d (pid {}).{}", stopped->pid,
                                              args.keepAgents ? " Its agents go on." : "")
                                : "t3d is not running.");
}

} // namespace

Commands daemonCommands() {
  return {
      command<serveInForeground<false>>("serve", "Run the daemon in the foreground").refusing(serveRefusals),
      command<serveInForeground<true>>("start",
                                       "Like serve, and register the folder as a project (also: t3 <cwd>)")
          .refusing(serveRefusals),
      command<showStatus>("status", "Say whether the daemon runs, and with which agents"),
      command<restartAndReport>("restart", "Replace the daemon with this t3; agents go on"),
      command<stopAndReport>("stop", "Stop the daemon and its agents"),
      command<runRelay>("relay", "Hold webhooks for a daemon that cannot be reached"),
  };
}

} // namespace t3::cli
