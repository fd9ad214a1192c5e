#pragma once

#include "t3/config/layout.hpp"

#include <memory>
#include <vector>

namespace t3::daemon {

/// What the service runs.
struct ServicePlan {
  config::Layout layout;
  std::vector<std::string> argv;
  /// The installer's, since a service's own has none of the folders where agents live.
  std::string searchPath;
};

struct ServiceProblem {
  std::string code;
  std::string advice;
};

/// The system's keeper of a user's services. Nothing that it does here ends an agent.
class ServiceManager {
public:
  virtual ~ServiceManager() = default;

  [[nodiscard]] virtual Path file() const = 0;
  [[nodiscard]] virtual std::string definition(const ServicePlan& plan) const = 0;

  [[nodiscard]] virtual Result<> checkReachable() const = 0;
  /// Takes up the file as it now is, has it start with the machine, and starts it anew.
  [[nodiscard]] virtual Result<> start() const = 0;
  /// Stops it, and keeps it from starting.
  [[nodiscard]] virtual Result<> disable() const = 0;
  [[nodiscard]] virtual std::vector<ServiceProblem> problems() const = 0;
};

std::unique_ptr<ServiceManager> systemdManager();
std::unique_ptr<ServiceManager> launchdManager();
/// This system's.
std::unique_ptr<ServiceManager> findManager();

/// Whether the installed service is this data directory's.
bool isInstalled(const ServiceManager& manager, const config::Layout& layout);

/// Its output, trimmed. An exit code other than 0 is an error.
Result<std::string> runTool(std::vector<std::string> argv, std::string input = {});

/// Where systemd reads a user's configuration.
Path systemdUserFolder();

} // namespace t3::daemon
