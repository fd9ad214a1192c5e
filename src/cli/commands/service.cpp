#include "../daemon.hpp"
#include "../endpoint.hpp"
#include "../output.hpp"
#include "../service/environment.hpp"
#include "../service/manager.hpp"
#include "commands.hpp"
#include "daemon_control.hpp"

#include "t3/config/server_runtime.hpp"
#include "t3/engine/engine.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>

namespace t3::cli {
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

Result<ExitCode> showServiceStatus(const Context& context) {
  const auto manager = findManager();
  const bool installed = isInstalled(*manager, context.layout);
  T3_LET(daemon, findDaemon(context.layout));
  const auto runtime = daemon ? config::readServerRuntime(context.layout.serverRuntime()) : std::nullopt;
  const bool running = runtime && runtime->serviceManaged;
  std::vector<ServiceProblem> problems;
  if (const auto reachable = manager->checkReachable(); !reachable) {
    problems.push_back({"user-manager-unavailable", reachable.error().message});
  } else if (installed) {
    problems = manager->problems();
  }
  if (running && runtime->serverVersion != T3_VERSION) {
    problems.push_back({"restart-pending", "It runs another version. Run `t3 service restart`."});
  }
  Json view{{"installed", installed},
            {"running", running},
            {"pid", running ? Json(runtime->pid) : Json()},
            {"file", manager->file().string()},
            {"log", context.layout.serverLog().string()},
            {"problems", Json::array()}};
  for (const ServiceProblem& problem : problems) {
    view["problems"].push_back(problem.code);
  }
  context.report(view, !installed
                           ? "No service is installed. `t3 service install` has t3d start with the machine."
                           : fmt::format("The service is {}. Its log is {}.",
                                         running ? "running at " + runtime->origin : "not running",
                                         textAt(view, "log")));
  for (const ServiceProblem& problem : context.json ? std::vector<ServiceProblem>{} : problems) {
    printLine(fmt::format("{}: {}", problem.code, problem.advice));
  }
  return ExitCode::Success;
}

Result<ExitCode> startAnew(const Context& context, const ServiceManager& manager) {
  T3_TRY(stopDaemon(context, true));
  T3_TRY(manager.start());
  if (!awaitDaemon(context, [](const auto& daemon) { return daemon.has_value(); })) {
    return fail(ErrorCode::Unavailable, "The service did not start. See {}.",
                context.layout.serverLog().string());
  }
  return showServiceStatus(context);
}

Result<ExitCode> install(const Context& context) {
  T3_TRY(checkIsPerson(context.layout, "install the service"));
  if (geteuid() == 0) {
    return invalid(
        "The service would run agents as root. Run this as the user whose agents they are, without sudo.");
  }
  const auto manager = findManager();
  T3_TRY(manager->checkReachable());
  if (pathExists(manager->file()) && !isInstalled(*manager, context.layout)) {
    return invalid("{} is for another data directory. Run `t3 service uninstall` with that --base-dir first.",
                   manager->file().string());
  }
  T3_TRY(checkCanStart(context.layout));
  T3_LET(plan, planService(context.layout));
  T3_TRY(context.layout.create());
  std::error_code ignored;
  std::filesystem::create_directories(manager->file().parent_path(), ignored);
  T3_TRY(replaceFile(manager->file(), manager->definition(plan)));
  return startAnew(context, *manager);
}

Result<ExitCode> restart(const Context& context) {
  T3_TRY(checkIsPerson(context.layout, "restart the service"));
  const auto manager = findManager();
  T3_TRY(checkInstalled(*manager, context.layout));
  T3_TRY(checkCanStart(context.layout));
  return startAnew(context, *manager);
}

Result<ExitCode> uninstall(const Context& context) {
  T3_TRY(checkIsPerson(context.layout, "remove the service"));
  const auto manager = findManager();
  const bool installed = isInstalled(*manager, context.layout);
  if (installed) {
    T3_TRY(manager->checkReachable());
    T3_TRY(stopDaemon(context, true));
    T3_TRY(manager->disable());
    T3_TRY(unlink(manager->file().c_str()) == 0 ? Result<>()
                                                : systemFailure("Cannot remove " + manager->file().string()));
  }
  context.report(
      {{"removed", installed}},
      !installed
          ? "No service is installed."
          : fmt::format("Removed the service. The data stays.{}",
                        hasLiveAgents(context.layout)
                            ? " Agents are still running: `t3 serve` adopts them, and `t3 stop` ends them."
                            : ""));
  return ExitCode::Success;
}

/// The file is read here, not by the manager, so that it means the same on every system.
Result<ExitCode> runService(const Context& context) {
  T3_LET(variables, readServiceEnvironment(context.layout));
  variables.merge(process::currentEnvironment());
  return std::unexpected(process::replaceSelf(
      {{process::ownProgram().string(), "serve", "--as-service", "--base-dir", context.layout.base.string()},
       context.layout.base,
       std::move(variables)}));
}

} // namespace

Result<ExitCode> serviceInstallCommand(Parser& parser) {
  return parser.run(install);
}

Result<ExitCode> serviceStatusCommand(Parser& parser) {
  return parser.run(showServiceStatus);
}

Result<ExitCode> serviceRestartCommand(Parser& parser) {
  return parser.run(restart);
}

Result<ExitCode> serviceUninstallCommand(Parser& parser) {
  return parser.run(uninstall);
}

Result<ExitCode> serviceRunCommand(Parser& parser) {
  return parser.run(runService);
}

} // namespace t3::cli
