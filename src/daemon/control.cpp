

#include "t3/daemon/control.hpp"

#include "t3/base/text.hpp"
#include "t3/config/server_runtime.hpp"
#include "t3/contract/server.hpp"
#include "t3/daemon/serve.hpp"
#include "t3/engine/engine.hpp"
#include "t3/engine/terminals.hpp"
#include "t3/process/keeper.hpp"
#include "t3/process/platform.hpp"

#include <unistd.h>

#include <csignal>

namespace t3::daemon {
namespace {

constexpr auto daemonTimeout = 30s;
/// For a daemon that has not answered, and has been sent a signal.
constexpr auto signalTimeout = 5s;

/// Empty while the holder of the lock does not serve.
std::string servingOwnerId(const config::Layout& layout, int pid) {
  const auto runtime = config::readServerRuntime(layout.serverRuntime());
  return runtime && runtime->pid == pid ? runtime->ownerId : "";
}

void signalDaemon(const config::Layout& layout, int pid, int signal) {
  // The lock shows 0 for a process of another namespace, and to `kill` that means this whole group.
  if (pid > 0 && daemonPid(layout) == pid) {
    kill(pid, signal);
  }
}

/// Asks it, signals it if it does not take that, and at last kills it, which loses nothing that was
/// acknowledged. Gives whether it agreed and went by itself.
template <class Op>
Result<bool> makeLeave(const Client& client, const RunningDaemon& daemon, const typename Op::Args& args,
                       int signal) {
  const config::Layout& layout = client.layout;
  signalDaemon(layout, daemon.pid, SIGCONT);
  bool agreed = false;
  if (!daemon.origin.empty()) {
    const auto answer = client.call<Op>(args);
    // Another version's reason, such as that its own program is gone, does not hold for this one.
    if (!answer && answer.error().code == ErrorCode::InvalidRequest && daemon.version == T3_VERSION) {
      return std::unexpected(answer.error());
    }
    agreed = answer.has_value();
  }
  if (!agreed && isAsFound(layout, daemon)) {
    signalDaemon(layout, daemon.pid, signal);
  }
  if (holdsWithin(agreed ? daemonTimeout : signalTimeout, [&] { return !isAsFound(layout, daemon); })) {
    return agreed;
  }
  printNotice(fmt::format("The daemon (pid {}) does not react, so it is killed.", daemon.pid));
  signalDaemon(layout, daemon.pid, SIGKILL);
  return false;
}

/// Returns once a new daemon serves, or none is left.
Result<> replaceDaemon(const Client& client, const RunningDaemon& old) {
  const config::Layout& layout = client.layout;
  if (const auto settings = engine::openSettings(layout); !settings) {
    return refuseRestart(settings.error());
  }
  T3_TRY(layout.create());
  T3_TRY(replaceFile(layout.nextProgram(), process::ownProgram().string(), Durability::Unsynced));
  const auto left = makeLeave<ServerRestart>(client, old, {}, SIGUSR1);
  const bool settled = left && awaitDaemon(layout, [&](const Found& found) {
                         return !found || found->ownerId != old.ownerId;
                       });
  unlink(layout.nextProgram().c_str());
  T3_TRY(left);
  // One that agreed and is gone could not start again, and one with other options is no restart of it.
  if (!settled || (*left && !daemonPid(layout))) {
    return fail(ErrorCode::Unavailable, "The daemon did not come back. Run `{}` to see why.",
                client.suggest({"serve"}));
  }
  return {};
}

/// Gives whether it went by itself, and so has seen to its agents.
Result<bool> endDaemon(const Client& client, const RunningDaemon& daemon, bool keepAgents) {
  const config::Layout& layout = client.layout;
  T3_LET(agreed, makeLeave<ServerStop>(client, daemon, {keepAgents}, keepAgents ? SIGHUP : SIGTERM));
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
Result<Found> endOrphanedAgents(const Client& client) {
  if (const auto started = client.call<ServerStatus>({}, Needs::LastingDaemon); !started) {
    if (client.noStart) {
      return std::unexpected(started.error());
    }
    printNotice(fmt::format("{} Its agents are ended without it.", started.error().message));
    process::endKeepers(client.layout.agents(), process::Keepers::All);
  }
  Found daemon = findAnyDaemon(client.layout);
  if (daemon) {
    T3_TRY(endDaemon(client, *daemon, false));
  }
  return daemon;
}

} // namespace

Found findAnyDaemon(const config::Layout& layout) {
  if (auto found = findDaemon(layout, promptAnswerLimit)) {
    return std::move(*found);
  }
  const auto pid = daemonPid(layout);
  return pid ? Found(RunningDaemon{.pid = *pid}) : std::nullopt;
}

bool isAsFound(const config::Layout& layout, const RunningDaemon& daemon) {
  return daemonPid(layout) == daemon.pid && servingOwnerId(layout, daemon.pid) == daemon.ownerId;
}

bool awaitDaemon(const config::Layout& layout, const std::function<bool(const Found&)>& wanted) {
  return holdsWithin(daemonTimeout, [&] {
    const auto found = findDaemon(layout);
    return found && wanted(*found);
  });
}

Result<Found> stopDaemon(const Client& client, bool keepAgents) {
  const config::Layout& layout = client.layout;
  T3_TRY(checkIsPerson(layout, "stop or restart the daemon"));
  const std::size_t terminals = engine::countLiveTerminals(layout);
  Found daemon = findAnyDaemon(layout);
  T3_LET(sawToAgents, daemon ? endDaemon(client, *daemon, keepAgents) : false);
  if (keepAgents) {
    return daemon;
  }
  process::endKeepers(engine::terminalsFolder(layout), process::Keepers::All);
  printNotice(terminals > 0 ? fmt::format("Closed {}.", counted(terminals, "terminal")) : "");
  if (!sawToAgents && hasLiveAgents(layout)) {
    T3_LET(helper, endOrphanedAgents(client));
    daemon = daemon ? daemon : helper;
  }
  process::endKeepers(layout.agents(), process::Keepers::Lost);
  return daemon;
}

Result<> restartDaemon(const Client& client) {
  T3_TRY(checkIsPerson(client.layout, "stop or restart the daemon"));
  if (const Found old = findAnyDaemon(client.layout)) {
    const auto command = process::commandOf(old->pid);
    T3_TRY(replaceDaemon(client, *old));
    if (command && !daemonPid(client.layout)) {
      T3_LET(started, startDaemon(client.layout, command));
      printNotice(started.notice);
    }
  }
  return {};
}

} // namespace t3::daemon
