
#include "t3/base/text.hpp"
#include "t3/daemon/service_manager.hpp"

#include <unistd.h>

namespace t3::daemon {
namespace {

constexpr const char* unit = "t3d.service";

/// `signs` are doubled, which makes them plain.
std::string doubling(std::string_view text, std::string_view signs) {
  std::string plain;
  for (const char letter : text) {
    plain.append(signs.contains(letter) ? 2 : 1, letter);
  }
  return plain;
}

std::string inQuotes(std::string_view text) {
  return '"' + replaced(replaced(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

Result<> systemctl(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"systemctl", "--user"});
  T3_TRY(runTool(std::move(arguments)));
  return {};
}

Result<std::string> lingering() {
  return runTool({"loginctl", "show-user", std::to_string(getuid()), "--property=Linger", "--value"});
}

class Systemd final : public ServiceManager {
public:
  [[nodiscard]] Path file() const override { return systemdUserFolder() / "user" / unit; }

  [[nodiscard]] std::string definition(const ServicePlan& plan) const override {
    std::string command;
    for (const std::string& word : plan.argv) {
      // Variables are not expanded in the program's own path.
      command += command.empty() ? inQuotes(doubling(word, "%")) : " " + inQuotes(doubling(word, "%$"));
    }
    return fmt::format(R"([Unit]
Description=t3d, which runs coding agents
StartLimitIntervalSec=0

[Service]
ExecStart={}
Environment={}
StandardOutput=append:{}
StandardError=inherit
Restart=on-failure
RestartSec=2
# Another daemon has the data directory.
RestartPreventExitStatus=78
# Agents outlive the daemon. On SIGHUP it leaves them to the next one.
KillMode=process
KillSignal=SIGHUP
OOMPolicy=continue
LimitNOFILE=65536

[Install]
WantedBy=default.target
)",
                       command, inQuotes("PATH=" + doubling(plan.searchPath, "%")),
                       doubling(plan.layout.serverLog().native(), "%"));
  }

  [[nodiscard]] Result<> checkReachable() const override {
    const auto reached = systemctl({"show-environment"});
    return reached ? reached
                   : invalid("There is no systemd for this user. Log in to the machine directly or by ssh, "
                             "or have your own supervisor run `t3 serve`. {}",
                             reached.error().message);
  }

  [[nodiscard]] Result<> start() const override {
    // If this is refused, `problems` says so.
    if (lingering() != "yes") {
      std::ignore = runTool({"loginctl", "enable-linger", "--no-ask-password"});
    }
    T3_TRY(systemctl({"daemon-reload"}));
    T3_TRY(systemctl({"enable", unit}));
    return systemctl({"restart", unit});
  }

  [[nodiscard]] Result<> disable() const override { return systemctl({"disable", "--now", unit}); }

  [[nodiscard]] std::vector<ServiceProblem> problems() const override {
    std::vector<ServiceProblem> found;
    if (const auto linger = lingering(); !linger) {
      found.push_back({"linger-unavailable",
                       "It cannot be told whether it outlasts your login. See `loginctl show-user`."});
    } else if (*linger != "yes") {
      found.push_back(
          {"linger-disabled", "It stops when you log out. Run `sudo loginctl enable-linger $USER`."});
    }
    if (!systemctl({"is-enabled", unit})) {
      found.push_back({"service-disabled", "It does not start with the machine. Run `t3 service install`."});
    }
    if (!systemctl({"is-active", unit})) {
      found.push_back({"service-stopped", "It is not running. See its log, and run `t3 service restart`."});
    }
    return found;
  }
};

} // namespace

Path systemdUserFolder() {
  const char* folder = std::getenv("XDG_CONFIG_HOME");
  return config::expandPath(folder != nullptr && *folder == '/' ? folder : "~/.config") / "systemd";
}

std::unique_ptr<ServiceManager> systemdManager() {
  return std::make_unique<Systemd>();
}

} // namespace t3::daemon
