#include "t3/admin/service.hpp"

#include "../asking.hpp"
#include "../command.hpp"

#include "t3/daemon/serve.hpp"

namespace t3::cli {
namespace {

Exit showService(const Context& context) {
  T3_LET(status, admin::serviceStatus(context.layout));
  const auto& running = status.running;
  const string logFile = context.layout.serverLog().string();
  context.report({{"installed", status.installed},
                  {"running", running.has_value()},
                  {"pid", running ? Json(running->pid) : Json()},
                  {"file", status.file.string()},
                  {"log", logFile},
                  {"problems", mapped(status.problems, [](const auto& problem) { return problem.code; })}},
                 status.installed
                     ? fmt::format("The service is {}. Its log is {}.",
                                   running ? "running at " + running->origin : "not running", logFile)
                     : "No service is installed. `t3 service install` has t3d start with the machine.");
  for (const ServiceProblem& problem : context.json ? vector<ServiceProblem>() : status.problems) {
    printLine("{}: {}", problem.code, problem.advice);
  }
  return {};
}

template <auto Start>
Exit startAndShowService(const Context& context) {
  T3_TRY(Start(context));
  return showService(context);
}

Exit removeService(const Context& context) {
  T3_LET(removed, admin::uninstallService(context));
  const char* agents = hasLiveAgents(context.layout)
                           ? " Agents are still running: `t3 serve` adopts them, and `t3 stop` ends them."
                           : "";
  return context.report({{"removed", removed}},
                        removed ? fmt::format("Removed the service. The data stays.{}", agents)
                                : "No service is installed.");
}

Exit becomeService(const Context& context) {
  T3_TRY(admin::runService(context.layout));
  return {};
}

T3_RECORD(ProtectFlags, (admin::Protection, own, inlined) (bool, yes, flag("--yes", "Do not ask")));

Exit protectService(const Context& context, const ProtectFlags& flags) {
  T3_LET(script, admin::protectionScript(context.layout, flags.own));
  writeText(stderr, fmt::format("This will run:\n{}\n", quotedLines(script)));
  if (!flags.yes && !(canAsk() && agrees("Go on?"))) {
    return invalid("Nothing was changed. Add --yes to go on.");
  }
  // sudo needs the terminal.
  const std::string_view done =
      context.json ? R"({"changed":true})" : "Done. It takes effect at the next reboot.";
  return std::unexpected(process::replaceSelf(
      {{"/bin/sh", "-ec", fmt::format("{}\necho '{}'", script, done)}, "/", process::currentEnvironment()}));
}

} // namespace

Commands serviceCommands() {
  return {
      command<startAndShowService<admin::installService>>(
          "service install", "Have the daemon start with the machine, and start it now"),
      command<showService>("service status", "Say whether the service runs, and what is amiss"),
      command<startAndShowService<admin::restartService>>("service restart",
                                                          "Start the service anew; agents go on"),
      command<removeService>("service uninstall", "Remove the service; the data stays"),
      command<protectService>("service protect", "Shield the service from the out-of-memory killer"),
      command<becomeService>("service run", "What the service runs: serve, with service.env"),
  };
}

} // namespace t3::cli
