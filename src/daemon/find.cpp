

#include "t3/daemon/find.hpp"

#include "t3/auth/caller.hpp"
#include "t3/base/text.hpp"
#include "t3/config/server_runtime.hpp"
#include "t3/daemon/service_manager.hpp"
#include "t3/engine/variables.hpp"
#include "t3/net/client.hpp"
#include "t3/process/platform.hpp"
#include "t3/store/lock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <thread>

namespace t3::daemon {

namespace {

constexpr auto startPause = 2ms;

std::string agentOrigin() {
  const std::string url = ownVariable("T3_MCP_URL");
  return url.substr(0, url.rfind("/mcp"));
}

Result<Endpoint> agentEndpoint() {
  const auto token = readFile(ownVariable("T3_MCP_TOKEN_FILE"), 4096);
  if (!token || agentOrigin().empty()) {
    return fail(ErrorCode::Unauthenticated,
                "This is an agent's shell, but T3_MCP_TOKEN_FILE or T3_MCP_URL leads nowhere. An agent's "
                "credential ends with its process: run the command from a live one.");
  }
  return Endpoint{agentOrigin(), std::string(trim(*token))};
}

Result<Endpoint> ownerEndpoint(const config::Layout& layout, const RunningDaemon& daemon) {
  // It would take the connection, and never answer.
  if (!holdsWithin(250ms, [&] { return process::livenessOf(daemon.pid) != process::Liveness::Suspended; })) {
    return fail(ErrorCode::Unavailable, "The daemon (pid {0}) is suspended. `kill -CONT {0}` resumes it.",
                daemon.pid);
  }
  if (daemon.origin.starts_with("https://") && !pathExists(layout.certificate())) {
    return fail(ErrorCode::Internal, "{} is gone, so the daemon cannot be recognised. Run `t3 restart`.",
                layout.certificate().string());
  }
  T3_LET(token, auth::loadOwnerToken(layout));
  // Its certificate is for the name that other machines use, so it is known by its content.
  return Endpoint{daemon.origin, std::move(token),
                  daemon.origin.starts_with("https://")
                      ? std::optional(readFile(layout.certificate(), 1U << 20U).value_or(""))
                      : std::nullopt,
                  daemon.notice};
}

/// The last line that was added to a file after it had this size.
std::string lastLineAfter(const Path& file, std::uintmax_t size) {
  const std::string content = readFile(file, 64U << 20U).value_or("");
  const std::string_view added =
      trim(std::string_view(content).substr(std::min<std::size_t>(size, content.size())));
  return cleanUtf8(added.substr(added.rfind('\n') + 1));
}

/// A daemon started beside its service would lack service.env, and not come back after a crash.
std::optional<RunningDaemon> startService(const config::Layout& layout) {
  const auto manager = findManager();
  if (!isInstalled(*manager, layout) || !manager->checkReachable() || !manager->start()) {
    return std::nullopt;
  }
  for (const auto limit = Clock::now() + daemonStartLimit; Clock::now() < limit;
       std::this_thread::sleep_for(startPause)) {
    if (auto daemon = findDaemon(layout).value_or(std::nullopt)) {
      daemon->notice = "Started the t3 service. `t3 stop` ends it.";
      return daemon;
    }
  }
  return std::nullopt;
}

/// The daemon serves every project, so it keeps nothing of this one. An agent could write to a folder of it
/// that is on PATH, such as a virtual environment's.
process::Environment variablesForDaemon() {
  process::Environment variables = engine::baseVariables(process::currentEnvironment());
  std::error_code ignored;
  Path top = fs::current_path(ignored);
  while (top.has_relative_path() && !pathExists(top / ".git")) {
    top = top.parent_path();
  }
  const bool isInProject = !liesIn(variables.contains("HOME") ? variables.at("HOME") : "/", top);
  std::vector<std::string_view> folders = split(variables["PATH"], ':');
  std::erase_if(folders, [&](std::string_view folder) {
    return !folder.starts_with('/') || (isInProject && liesIn(folder, top));
  });
  variables["PATH"] =
      folders.empty() ? "/usr/local/bin:/usr/bin:/bin" : fmt::format("{}", fmt::join(folders, ":"));
  return variables;
}

} // namespace

Result<RunningDaemon> startDaemon(const config::Layout& layout, std::optional<process::Command> as) {
  constexpr int anotherDaemonWon = 78;
  T3_TRY(layout.create());
  if (const auto service = startService(layout)) {
    return *service;
  }
  // It would be part of that terminal's tree, and end with it.
  if (!ownVariable("T3_TERMINAL").empty() && realPath(ownVariable("T3CODE_HOME")) == realPath(layout.base)) {
    return fail(ErrorCode::Unavailable, "No daemon is running, and none can be started from one of its own "
                                        "terminals. Run `t3 restart` in another.");
  }
  const Path log = layout.serverLog();
  std::error_code missing;
  const std::uintmax_t logSize = fs::file_size(log, missing);
  if (!as || !isFolder(as->cwd)) {
    as = {{"t3", "serve", "--base-dir", layout.base.string()}, layout.base, variablesForDaemon()};
  }
  as->argv.front() = process::ownProgram();
  T3_LET(child, process::Background::start(*as, log));
  for (const auto limit = Clock::now() + daemonStartLimit; Clock::now() < limit;
       std::this_thread::sleep_for(startPause)) {
    const auto exit = child.exitStatus();
    T3_LET(daemon, findDaemon(layout));
    if (daemon) {
      if (daemon->pid == child.pid()) {
        daemon->notice = fmt::format("Started the t3 daemon (pid {}). `t3 stop` ends it.", daemon->pid);
      }
      return *daemon;
    }
    if (exit) {
      return fail(exit->code == anotherDaemonWon ? ErrorCode::Unavailable : ErrorCode::Internal,
                  "The daemon did not start. {}", lastLineAfter(log, missing ? 0 : logSize));
    }
  }
  return fail(ErrorCode::Internal, "The daemon did not start in time. See {}.", log.string());
}

void printNotice(const std::string& notice) {
  if (!notice.empty()) {
    std::fputs((notice + '\n').c_str(), stderr);
  }
}

Result<net::Response> Endpoint::post(std::string_view path, std::string body, Duration timeout,
                                     Pairs headers) const {
  headers.emplace_back("authorization", "Bearer " + token);
  headers.emplace_back("content-type", "application/json");
  return net::fetch({.method = "POST",
                     .url = origin + std::string(path),
                     .headers = std::move(headers),
                     .body = std::move(body),
                     .timeout = timeout,
                     .pinnedCertificate = certificate,
                     .direct = true});
}

bool inAgentShell(const config::Layout& layout) {
  const Path file = ownVariable("T3_MCP_TOKEN_FILE");
  // The directory may have been named through a link, which a sandbox may not let us follow.
  return !file.empty() && (liesIn(file, layout.base) || liesIn(realPath(file), realPath(layout.base)));
}

Result<> checkIsPerson(const config::Layout& layout, std::string_view action) {
  return inAgentShell(layout)
             ? fail(ErrorCode::CapabilityDenied,
                    "Only a person may {}, and this is an agent's shell. Ask the user.", action)
             : Result<>();
}

std::optional<int> daemonPid(const config::Layout& layout) {
  for (const auto limit = Clock::now() + promptAnswerLimit;; std::this_thread::sleep_for(startPause)) {
    const auto pid = store::DataLock::daemonPid(layout.lock());
    if (!pid || Clock::now() > limit) {
      return pid ? pid : process::holderOfDeleted(layout.lock());
    }
    // One that is gone by now looks like any other, so the lock is asked again.
    if (process::livenessOf(*pid) != process::Liveness::Ending &&
        store::DataLock::daemonPid(layout.lock()) == pid) {
      return pid;
    }
  }
}

Result<std::optional<RunningDaemon>> findDaemon(const config::Layout& layout, Duration limit) {
  if (inAgentShell(layout)) {
    return RunningDaemon{.origin = agentOrigin()};
  }
  auto nudgeAt = Clock::now() + 200ms;
  for (const auto end = Clock::now() + limit;; std::this_thread::sleep_for(startPause)) {
    const auto pid = daemonPid(layout);
    if (!pid) {
      return std::nullopt;
    }
    if (const auto runtime = config::readServerRuntime(layout.serverRuntime());
        runtime && runtime->pid == *pid) {
      return RunningDaemon{*pid, runtime->origin, runtime->ownerId, runtime->serverVersion};
    }
    // It writes the file again at this signal, of which one that is still starting takes no notice.
    if (*pid > 0 && Clock::now() > nudgeAt) {
      kill(*pid, SIGWINCH);
      nudgeAt = Clock::now() + 200ms;
    }
    if (Clock::now() > end) {
      return fail(ErrorCode::Internal, "The daemon (pid {}) holds {} but does not serve. Run `t3 restart`.",
                  *pid, layout.base.string());
    }
  }
}

Result<std::optional<Endpoint>> reachDaemon(const config::Layout& layout, bool mayStart) {
  if (inAgentShell(layout)) {
    return agentEndpoint();
  }
  T3_LET(daemon, findDaemon(layout));
  if (daemon) {
    return ownerEndpoint(layout, *daemon);
  }
  if (!mayStart) {
    return std::nullopt;
  }
  T3_LET(started, startDaemon(layout));
  return ownerEndpoint(layout, started);
}

} // namespace t3::daemon
