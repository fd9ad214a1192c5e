#include "t3/engine/providers.hpp"

#include "stale_locks.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/config/provider_names.hpp"
#include "t3/drivers/sandbox_needs.hpp"
#include "t3/process/launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace t3::engine {
namespace {

bool knowsModel(const Provider& provider, std::string_view model) {
  return std::ranges::any_of(provider.driver->traits().modelPrefixes,
                             [&](std::string_view prefix) { return model.starts_with(prefix); });
}

/// A proxy would get the thread's token, and could not reach t3's tools.
void keepLoopbackDirect(process::Environment& variables) {
  const auto isProxy = [](const auto& each) {
    const std::string name = lowerAscii(each.first);
    return (name == "http_proxy" || name == "https_proxy" || name == "all_proxy") && !each.second.empty();
  };
  if (std::ranges::any_of(variables, isProxy)) {
    const std::string listed = variables["no_proxy"].empty() ? variables["NO_PROXY"] : variables["no_proxy"];
    variables["no_proxy"] = variables["NO_PROXY"] =
        listed == "*" ? listed : listed + (listed.empty() ? "" : ",") + "localhost,127.0.0.1,::1";
  }
}

process::Command commandOf(const Provider& provider, drivers::Program program, Path cwd,
                           const process::Environment& variables) {
  process::Command command{std::move(program.argv), std::move(cwd),
                           Providers::environmentOf(provider.instance, variables)};
  for (auto& [name, value] : program.environment) {
    command.environment[name] = std::move(value);
  }
  command.environment["PWD"] = command.cwd.string();
  keepLoopbackDirect(command.environment);
  return command;
}

Result<Path> findLauncher(const Provider& provider) {
  auto path = process::findProgram(provider.instance.launcher.argv.front(),
                                   Providers::environmentOf(provider.instance));
  return path ? path
              : fail(ErrorCode::ProviderUnavailable, "The launcher of {} is missing. {}",
                     provider.instance.id, path.error().message);
}

} // namespace

Providers::Providers(const config::Settings& settings) : policy_(settings.policy) {
  for (const drivers::Driver* driver : drivers::allDrivers()) {
    const std::string name(driver->traits().name);
    const auto& configured = settings.providerInstances;
    if (driver->traits().hasDefaultInstance &&
        std::ranges::find(configured, name, &config::ProviderInstance::id) == configured.end()) {
      providers_.push_back({{.id = name, .driver = name}, driver});
    }
    for (const config::ProviderInstance& instance : configured) {
      if (instance.driver == name) {
        providers_.push_back({instance, driver});
      }
    }
  }
  for (Provider& provider : providers_) {
    provider.instance.enabled = provider.instance.enabled && policy_.allowsDriver(provider.instance.driver);
  }
  const auto unread =
      std::ranges::find(settings.unreadKeys, config::UnreadKey::Kind::Restriction, &config::UnreadKey::kind);
  if (unread != settings.unreadKeys.end()) {
    unreadRestriction_ = unread->message;
  }
}

std::string Providers::idOf(std::string_view name) const {
  const bool isId =
      std::ranges::any_of(providers_, [&](const Provider& provider) { return provider.instance.id == name; });
  return isId ? std::string(name) : config::driverNamed(name);
}

process::Environment Providers::environmentOf(const config::ProviderInstance& instance,
                                              process::Environment variables) {
  for (const auto& [name, value] : instance.environment) {
    variables[name] = value;
  }
  return variables;
}

drivers::Host Providers::host(const process::Environment& variables) const {
  return {
      .ownProgram = process::ownProgram().string(),
      .isRoot = geteuid() == 0,
      .secret = randomToken(),
      .variable =
          [variables](const std::string& name) { return variables.contains(name) ? variables.at(name) : ""; },
      .readFile = [](const Path& file) { return readFile(file, 16U << 20U).value_or(""); },
      .exists = pathExists,
      .realPath = realPath};
}

Result<Provider> Providers::find(std::string_view instanceId) const {
  std::vector<std::string_view> known;
  for (const Provider& provider : providers_) {
    if (provider.instance.id == instanceId && !policy_.allowsDriver(provider.instance.driver)) {
      return policy_.forbid("the driver " + provider.instance.driver);
    }
    if (provider.instance.id == instanceId && !provider.instance.enabled) {
      return fail(ErrorCode::ProviderUnavailable,
                  "Provider {} is disabled. Enable it in settings.json, or use another.", instanceId);
    }
    if (provider.instance.id == instanceId) {
      return provider;
    }
    if (provider.instance.enabled) {
      known.push_back(provider.instance.id);
    }
  }
  return fail(
      ErrorCode::ProviderUnavailable,
      "There is no provider \"{}\". Use one of {}, or add it to settings.json with a driver that t3d has.",
      ellipsize(instanceId, 80), fmt::join(known, ", "));
}

Result<core::ModelSelection> Providers::choose(const core::ModelRequest& wish,
                                               const std::optional<core::ModelSelection>& fallback) const {
  core::ModelSelection selection = fallback.value_or(core::ModelSelection{});
  std::string instanceId = idOf(wish.instanceId.value_or(selection.instanceId));
  if (!wish.instanceId && wish.model) {
    // A model's name may show that it is not the default provider's.
    const auto usual = find(instanceId);
    const bool elsewhere = std::ranges::any_of(
        providers_, [&](const Provider& other) { return knowsModel(other, *wish.model); });
    if (elsewhere && !(usual && knowsModel(*usual, *wish.model))) {
      instanceId.clear();
    }
  }
  if (instanceId.empty()) {
    T3_LET(ready, firstReady(wish.model));
    instanceId = std::move(ready);
  }
  T3_TRY(find(instanceId));
  if (instanceId != selection.instanceId) {
    selection = {.instanceId = std::move(instanceId)};
  }
  if (wish.model && *wish.model != selection.model) {
    selection.model = *wish.model;
    selection.options.clear();
  }
  selection.options = wish.options.value_or(selection.options);
  return selection;
}

Result<std::string> Providers::firstReady(const std::optional<std::string>& model) const {
  const Provider* best = nullptr;
  int bestRank = 0;
  std::string hints;
  for (const Provider& provider : providers_) {
    const drivers::Traits& traits = provider.driver->traits();
    if (!traits.pickedByDefault || !provider.instance.enabled) {
      continue;
    }
    const bool installed = isInstalled(provider);
    const int rank = (model && knowsModel(provider, *model) ? 4 : 0) + (installed ? 1 : 0) +
                     (installed && looksSignedIn(provider) ? 1 : 0);
    if (rank > bestRank) {
      best = &provider;
      bestRank = rank;
    }
    if (provider.instance.id == traits.name) {
      hints += fmt::format("{}: {} ", traits.displayName, traits.installHint);
    }
  }
  if (best == nullptr) {
    return fail(
        ErrorCode::ProviderUnavailable,
        "No coding agent is installed. Any one will do. {}To try t3 without one, pass --provider scripted.",
        hints);
  }
  return best->instance.id;
}

Result<> Providers::checkPolicy(const core::AgentSetup& setup) const {
  if (unreadRestriction_) {
    return invalid(
        "Fix settings.json: {} It looks like a cap or a right, so no turn starts until it is fixed.",
        *unreadRestriction_);
  }
  if (policy_.maxRuntimeMode && setup.runtimeMode > *policy_.maxRuntimeMode) {
    return policy_.forbid(fmt::format("a runtime mode above {}", nameOf(*policy_.maxRuntimeMode)));
  }
  const auto provider = find(setup.modelSelection.instanceId);
  return provider || provider.error().code != ErrorCode::CapabilityDenied ? Result<>()
                                                                          : std::unexpected(provider.error());
}

Result<process::Command> Providers::command(const drivers::LaunchRequest& request,
                                            const process::Environment& variables) const {
  T3_TRY(checkPolicy(request.setup));
  T3_LET(provider, find(request.setup.modelSelection.instanceId));
  T3_LET(program, provider.driver->program(provider.instance,
                                           provider.hasLauncher() ? host() : host(variables), request));
  if (!provider.hasLauncher()) {
    return locate(provider, std::move(program), request.setup.cwd, variables);
  }
  if (request.setup.sandbox != core::Sandbox::None && !provider.instance.launcher.remote) {
    return invalid(
        "A sandbox cannot be enforced behind the launcher of {}. Set its config.launcherRemote to true.",
        provider.instance.id);
  }
  T3_TRY(findLauncher(provider));
  // The far side looks the program up.
  return commandOf(provider, std::move(program), request.setup.cwd, daemonVariables());
}

Result<process::Command> Providers::throughLauncher(const Provider& provider, process::Command command) {
  if (!provider.hasLauncher()) {
    return command;
  }
  const config::Launcher& launcher = provider.instance.launcher;
  const std::string nearProgram = process::ownProgram();
  const std::string farProgram = launcher.program.value_or(nearProgram);
  std::ranges::replace(command.argv, nearProgram, farProgram);
  T3_LET(path, findLauncher(provider));
  process::Route route{launcher.argv, launcher.shell,
                       launcher.remote ? std::optional(farProgram) : std::nullopt, command.environment};
  route.launcher.front() = path;
  // The far side has its own PATH, home and logins, so it is given only what was set for this agent.
  for (const auto& [name, value] : environmentOf({})) {
    if (const auto same = route.carried.find(name); same != route.carried.end() && same->second == value &&
                                                    !provider.instance.environment.contains(name) &&
                                                    !name.starts_with("T3CODE_")) {
      route.carried.erase(same);
    }
  }
  return process::through(route, std::move(command));
}

Result<process::Command> Providers::locate(const Provider& provider, drivers::Program program, Path cwd,
                                           const process::Environment& variables) const {
  if (provider.hasLauncher()) {
    return invalid(
        "{} runs behind a launcher, which is used only for a thread's turns. Use another provider for this.",
        provider.instance.id);
  }
  process::Command command = commandOf(provider, std::move(program), std::move(cwd), variables);
  const auto path = process::findProgram(command.argv.at(0), command.environment);
  if (!path) {
    const drivers::Traits& traits = provider.driver->traits();
    return fail(ErrorCode::ProviderUnavailable, "{} is not installed. {} {}", traits.displayName,
                traits.installHint, path.error().message);
  }
  command.argv.front() = path->string();
  if (const Path locks = drivers::sandboxNeedsOf(provider.instance.driver, command.environment).ownedLocks;
      !locks.empty()) {
    clearOpenCodeLocks(locks);
  }
  // A CLI from npm needs the `node` that is beside it, and a service's PATH may have neither.
  std::string& searchPath =
      command.environment.try_emplace("PATH", "/usr/local/bin:/usr/bin:/bin").first->second;
  if (const std::string folder = path->parent_path().string();
      !(":" + searchPath + ":").contains(":" + folder + ":")) {
    searchPath += ":" + folder;
  }
  return command;
}

bool Providers::isInstalled(const Provider& provider) const {
  auto program = provider.driver->program(provider.instance, host(), {});
  return program && (provider.hasLauncher() ? findLauncher(provider).has_value()
                                            : locate(provider, std::move(*program), {}).has_value());
}

bool Providers::looksSignedIn(const Provider& provider) const {
  process::Environment environment = environmentOf(provider.instance);
  const drivers::SignInHints hints = provider.driver->signInHints(provider.instance);
  return std::ranges::any_of(hints.variables,
                             [&](const std::string& name) { return !environment[name].empty(); }) ||
         std::ranges::any_of(hints.files, [&](const std::string& file) {
           return pathExists(Path(environment["HOME"]) / file);
         });
}

} // namespace t3::engine
