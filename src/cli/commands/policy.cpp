#include "../command.hpp"

#include "t3/config/provider_names.hpp"
#include "t3/config/server_runtime.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::cli {
namespace {

Exit showPolicy(const Context& context) {
  T3_LET(policy, config::loadPolicy());
  T3_LET(daemon, findDaemon(context.layout));
  const auto runtime = daemon ? config::readServerRuntime(context.layout.serverRuntime()) : std::nullopt;
  const bool loaded = runtime && encode(runtime->managedPolicy) == encode(policy.identity);
  Json view{{"installed", policy.identity.has_value()}, {"loaded", runtime ? Json(loaded) : Json()}};
  if (policy.identity) {
    view.update(encode(*policy.identity));
    view["policy"] = *policy.document;
  }
  context.report(view, policy.identity ? fmt::format("The policy of {} is in {}, with the fingerprint {}.",
                                                     policy.identity->organization, config::policyFile,
                                                     policy.identity->fingerprint)
                                       : fmt::format("There is no policy in {}.", config::policyFile));
  if (context.json) {
    return ExitCode::Success;
  }
  if (runtime && (policy.identity || !loaded)) {
    printLine(loaded ? "The daemon has loaded it."
                     : "The daemon started before that was so. Run `t3 restart`.");
  }
  if (policy.document) {
    printIndentedJson(*policy.document);
  }
  return ExitCode::Success;
}

T3_RECORD(PolicyFlags, (string, file, argument("file", "The draft")));

Exit checkPolicy(const Context& context, const PolicyFlags& flags) {
  const string& file = flags.file;
  T3_LET(text, readFile(config::expandPath(file), 1U << 20U));
  T3_LET(policy, config::parsePolicy(text, file));
  for (const auto& [driver, fields] :
       member(member(member(*policy.document, "limits"), "providers"), "instances").items()) {
    if (drivers::findDriver(config::driverNamed(driver)) == nullptr) {
      printNote(fmt::format(
          "t3d has no driver {}, so that entry of limits.providers.instances does nothing here.", driver));
    }
  }
  for (const std::string& driver : policy.allowedDrivers.value_or(std::vector<std::string>{})) {
    if (drivers::findDriver(driver) == nullptr) {
      printNote(fmt::format(
          "t3d has no driver {}, so that entry of limits.providers.allowedDrivers allows nothing here.",
          driver));
    }
  }
  printWarnings({{"warnings", config::warningsOf(policy.unreadKeys, file)}});
  Json view = encode(policy.identity);
  view["valid"] = true;
  return context.report(view, fmt::format("{} is a valid policy of {}, with the fingerprint {}.", file,
                                          policy.identity->organization, policy.identity->fingerprint));
}

} // namespace

Commands policyCommands() {
  return {command<showPolicy>("policy show", "Print the organisation's policy"),
          command<checkPolicy>("policy check", "Check a draft of a policy")};
}

} // namespace t3::cli
