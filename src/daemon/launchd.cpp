
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/daemon/service_manager.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace t3::daemon {
namespace {

constexpr std::string_view label = "t3d";

std::string element(std::string_view text) {
  return "<string>" + replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;") +
         "</string>";
}

std::string domain() {
  return fmt::format("gui/{}", getuid());
}

std::string target() {
  return fmt::format("{}/{}", domain(), label);
}

class Launchd final : public ServiceManager {
public:
  [[nodiscard]] Path file() const override {
    return config::expandPath(fmt::format("~/Library/LaunchAgents/{}.plist", label));
  }

  [[nodiscard]] std::string definition(const ServicePlan& plan) const override {
    return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>{0}
  <key>ProgramArguments</key><array>{1}</array>
  <key>EnvironmentVariables</key><dict><key>PATH</key>{2}</dict>
  <key>StandardOutPath</key>{3}
  <key>StandardErrorPath</key>{3}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
)",
                       element(label), joined(plan.argv, "", element), element(plan.searchPath),
                       element(plan.layout.serverLog().native()));
  }

  [[nodiscard]] Result<> checkReachable() const override {
    const auto reached = runTool({"launchctl", "print", domain()});
    return reached ? Result<>()
                   : invalid("launchd has no session for this user. Log in at the machine's screen first.");
  }

  /// launchd ends a service with SIGTERM, which would end the agents, so the caller has stopped the daemon.
  [[nodiscard]] Result<> start() const override {
    std::ignore = runTool({"launchctl", "bootout", target()});
    T3_TRY(runTool({"launchctl", "enable", target()}));
    T3_TRY(runTool({"launchctl", "bootstrap", domain(), file().string()}));
    return {};
  }

  [[nodiscard]] Result<> disable() const override {
    // That fails only for one that is not loaded.
    std::ignore = runTool({"launchctl", "bootout", target()});
    return {};
  }

  [[nodiscard]] std::vector<ServiceProblem> problems() const override {
    const auto state = runTool({"launchctl", "print", target()});
    if (!state) {
      return {{"service-disabled", "launchd has not loaded it. Run `t3 service install`."}};
    }
    if (!state->contains("state = running")) {
      return {{"service-stopped", "It is not running. See its log, and run `t3 service restart`."}};
    }
    return {};
  }
};

} // namespace

std::unique_ptr<ServiceManager> launchdManager() {
  return std::make_unique<Launchd>();
}

} // namespace t3::daemon
