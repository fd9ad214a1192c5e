
#include "t3/admin/service.hpp"

#include "t3/config/service_environment.hpp"
#include "t3/daemon/control.hpp"
#include "t3/daemon/serve.hpp"
#include "t3/engine/engine.hpp"

#include <unistd.h>

#include <algorithm>

namespace t3::admin {
namespace {

Result<ServicePlan> planService(const config::Layout& layout) {
  ServicePlan plan{layout,
                   {process::ownProgram().string(), "service", "run", "--base-dir", layout.base.string()},
                   process::currentEnvironment()["PATH"]};
  if (std::ranges::any_of(plan.argv.front() + plan.argv.back() + plan.searchPath,
                          [](unsigned char letter) { return letter < ' '; })) {
    return invalid("The path of t3, the data directory or PATH has a control character, which a service file "
                   "cannot hold. Rename it.");
  }
  return plan;
}

Result<> checkInstalled(const ServiceManager& manager, const config::Layout& layout) {
  return isInstalled(manager, layout)
             ? manager.checkReachable()
             : invalid("No service is installed for {}. Run `t3 service install`.", layout.base.string());
}

/// A daemon that could not start again must not be stopped.
Result<> checkCanStart(const config::Layout& layout) {
  T3_TRY(readServiceEnvironment(layout));
  T3_TRY(engine::openSettings(layout));
  return {};
}

Result<> startAnew(const Client& client, const ServiceManager& manager) {
  T3_TRY(stopDaemon(client, true));
  T3_TRY(manager.start());
  if (!awaitDaemon(client.layout, [](const auto& daemon) { return daemon.has_value(); })) {
    return fail(ErrorCode::Unavailable, "The service did not start. See {}.",
                client.layout.serverLog().string());
  }
  return {};
}

} // namespace

Result<process::Environment> readServiceEnvironment(const config::Layout& layout) {
  const Path file = layout.serviceEnvironment();
  T3_LET(text, pathExists(file) ? readFile(file, 1U << 20U) : "");
  auto variables = config::parseServiceEnvironment(text);
  return variables ? std::move(variables) : invalid("Fix {}: {}", file.string(), variables.error().message);
}

Result<ServiceStatus> serviceStatus(const config::Layout& layout) {
  const auto manager = findManager();
  ServiceStatus status{isInstalled(*manager, layout), manager->file()};
  T3_LET(daemon, findDaemon(layout));
  if (auto runtime = config::readServerRuntime(layout.serverRuntime());
      daemon && runtime && runtime->serviceManaged) {
    status.running = std::move(runtime);
  }
  if (const auto reachable = manager->checkReachable(); !reachable) {
    status.problems.push_back({"user-manager-unavailable", reachable.error().message});
  } else if (status.installed) {
    status.problems = manager->problems();
  }
  if (status.running && status.running->serverVersion != T3_VERSION) {
    status.problems.push_back({"restart-pending", "It runs another version. Run `t3 service restart`."});
  }
  return status;
}

Result<> installService(const Client& client) {
  T3_TRY(checkIsPerson(client.layout, "install the service"));
  if (geteuid() == 0) {
    return invalid(
        "The service would run agents as root. Run this as the user whose agents they are, without sudo.");
  }
  const auto manager = findManager();
  T3_TRY(manager->checkReachable());
  if (pathExists(manager->file()) && !isInstalled(*manager, client.layout)) {
    return invalid("{} is for another data directory. Run `t3 service uninstall` with that --base-dir first.",
                   manager->file().string());
  }
  T3_TRY(checkCanStart(client.layout));
  T3_LET(plan, planService(client.layout));
  T3_TRY(client.layout.create());
  std::error_code ignored;
  fs::create_directories(manager->file().parent_path(), ignored);
  T3_TRY(replaceFile(manager->file(), manager->definition(plan)));
  return startAnew(client, *manager);
}

Result<> restartService(const Client& client) {
  T3_TRY(checkIsPerson(client.layout, "restart the service"));
  const auto manager = findManager();
  T3_TRY(checkInstalled(*manager, client.layout));
  T3_TRY(checkCanStart(client.layout));
  return startAnew(client, *manager);
}

Result<bool> uninstallService(const Client& client) {
  T3_TRY(checkIsPerson(client.layout, "remove the service"));
  const auto manager = findManager();
  const bool installed = isInstalled(*manager, client.layout);
  if (installed) {
    T3_TRY(manager->checkReachable());
    T3_TRY(stopDaemon(client, true));
    T3_TRY(manager->disable());
    T3_TRY(unlink(manager->file().c_str()) == 0 ? Result<>()
                                                : systemFailure("Cannot remove " + manager->file().string()));
  }
  return installed;
}

// The file is read here, not by the manager, so that it means the same on every system.
Result<> runService(const config::Layout& layout) {
  T3_LET(variables, readServiceEnvironment(layout));
  variables.merge(process::currentEnvironment());
  return std::unexpected(process::replaceSelf(
      {{process::ownProgram().string(), "serve", "--as-service", "--base-dir", layout.base.string()},
       layout.base,
       std::move(variables)}));
}

} // namespace t3::admin
