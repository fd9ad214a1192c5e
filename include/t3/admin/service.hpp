#pragma once

// The daemon as a service of the system.

#include "t3/config/server_runtime.hpp"
#include "t3/daemon/client.hpp"
#include "t3/daemon/service_manager.hpp"

namespace t3::admin {

using namespace daemon;

struct ServiceStatus {
  bool installed = false;
  Path file;
  /// Unless the daemon that runs is the service's, nothing.
  std::optional<config::ServerRuntime> running;
  std::vector<ServiceProblem> problems;
};

Result<ServiceStatus> serviceStatus(const config::Layout& layout);

// These two return once it serves. Agents go on.
Result<> installService(const Client& client);
Result<> restartService(const Client& client);
/// Whether there was one.
Result<bool> uninstallService(const Client& client);

/// Becomes the daemon, with the variables of service.env. It returns only if that fails.
Result<> runService(const config::Layout& layout);

/// Those of service.env, which may be missing.
Result<process::Environment> readServiceEnvironment(const config::Layout& layout);

T3_RECORD(Protection,
  (bool, ssh, flag("--ssh", "Shield the SSH server too"))
  (bool, tailscale, flag("--tailscale", "Shield Tailscale too"))
  (bool, undo, flag("--undo", "Take all of it back")));

/// The shell commands that shield the service from the out-of-memory killer.
Result<std::string> protectionScript(const config::Layout& layout, const Protection& options);

} // namespace t3::admin
