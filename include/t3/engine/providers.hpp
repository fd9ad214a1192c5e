#pragma once

#include "t3/drivers/driver.hpp"
#include "t3/engine/variables.hpp"

namespace t3::engine {

/// A provider instance whose driver this binary has.
struct Provider {
  config::ProviderInstance instance;
  const drivers::Driver* driver = nullptr;

  [[nodiscard]] bool hasLauncher() const { return !instance.launcher.argv.empty(); }
};

/// The provider instances under one version of the settings. Nothing here runs a program.
class Providers {
public:
  explicit Providers(const config::Settings& settings);

  [[nodiscard]] const std::vector<Provider>& all() const { return providers_; }
  /// The id that a name stands for. An instance's own id comes before a plain name, like "claude".
  [[nodiscard]] std::string idOf(std::string_view name) const;
  /// An enabled one. The error lists those that there are.
  [[nodiscard]] Result<Provider> find(std::string_view instanceId) const;

  [[nodiscard]] Result<core::ModelSelection>
  choose(const core::ModelRequest& wish, const std::optional<core::ModelSelection>& fallback) const;

  /// Also refuses while the settings have an unknown key that was meant as a cap or a right.
  [[nodiscard]] Result<> checkPolicy(const core::AgentSetup& setup) const;
  /// The command line for an agent. A mode or option that cannot be honoured is InvalidRequest, and
  /// a missing program ProviderUnavailable. `variables` are the thread's, and do not pass a launcher.
  [[nodiscard]] Result<process::Command>
  command(const drivers::LaunchRequest& request,
          const process::Environment& variables = daemonVariables()) const;
  /// For a program that is run here. One behind a launcher is refused.
  [[nodiscard]] Result<process::Command>
  locate(const Provider& provider, drivers::Program program, Path cwd,
         const process::Environment& variables = daemonVariables()) const;
  /// The last step for what `command` gave.
  [[nodiscard]] static Result<process::Command> throughLauncher(const Provider& provider,
                                                                process::Command command);

  [[nodiscard]] bool isInstalled(const Provider& provider) const;
  [[nodiscard]] bool looksSignedIn(const Provider& provider) const;
  [[nodiscard]] drivers::Host host(const process::Environment& variables = daemonVariables()) const;
  [[nodiscard]] static process::Environment environmentOf(const config::ProviderInstance& instance,
                                                          process::Environment variables = daemonVariables());

private:
  [[nodiscard]] Result<std::string> firstReady(const std::optional<std::string>& model) const;

  config::Policy policy_;
  std::optional<std::string> unreadRestriction_;
  std::vector<Provider> providers_;
};

} // namespace t3::engine
