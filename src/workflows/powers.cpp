#include "powers.hpp"

#include "t3/engine/sandbox.hpp"
#include "t3/sandbox/plan.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

using core::Network;
using core::RuntimeMode;
using core::Sandbox;

bool inheritsMode(const Launch& launch) {
  return launch.caller.threadId || launch.delegatedFrom;
}

/// Blocks.
Result<> checkSandboxCanBeMade(const core::Project& project, const Launch& launch,
                               const engine::Provider& provider, Sandbox sandbox) {
  if (provider.hasLauncher()) {
    return provider.instance.launcher.remote ? Result<>()
                                             : invalid("A sandbox cannot be enforced behind the launcher of "
                                                       "{}. Set its config.launcherRemote to true.",
                                                       provider.instance.id);
  }
  const bool isInWorktree =
      launch.sharesCheckout || (launch.strategy && launch.strategy->type != core::StrategyType::Root);
  T3_TRY(sandbox == Sandbox::Workspace && !isInWorktree ? sandbox::checkHoldsNoHome(project.workspaceRoot)
                                                        : Result<>());
  return engine::probeSandbox();
}

} // namespace

bool namesMode(engine::Engine& engine, const core::ProjectId& project, const Launch& launch) {
  return launch.runtimeMode || inheritsMode(launch) ||
         engine.settings()->defaultsFor(project).defaultRuntimeMode;
}

Async<Result<ChosenPowers>> choosePowers(engine::Engine& engine, const core::Project& project,
                                         const Launch& launch, const engine::Provider& provider) {
  const auto settings = engine.settings();
  const core::Powers ceiling = launch.caller.ceiling.value_or(core::Powers{});
  const RuntimeMode highest =
      std::min(ceiling.runtimeMode, settings->policy.maxRuntimeMode.value_or(ceiling.runtimeMode));
  const auto usual =
      inheritsMode(launch) ? std::nullopt : settings->defaultsFor(project.id).defaultRuntimeMode;
  const bool isNamed = namesMode(engine, project.id, launch);
  ChosenPowers chosen{.powers = {launch.runtimeMode.value_or(std::min(usual.value_or(highest), highest)),
                                 launch.interactionMode.value_or(ceiling.interactionMode)},
                      .isOpen = !launch.runtimeMode && (launch.caller.ceiling || !isNamed)};
  core::Powers& powers = chosen.powers;

  // What a person approves should work, so a mode that asks before commands gets no sandbox unasked.
  const bool wantsSandbox = isNamed ? powers.runtimeMode == RuntimeMode::Auto && (launch.runtimeMode || usual)
                                    : powers.runtimeMode >= RuntimeMode::Auto;
  const bool limitsNetwork = launch.network.value_or(ceiling.network) != Network::Open;
  const Sandbox required =
      launch.sandbox.value_or(std::min(ceiling.sandbox, limitsNetwork ? Sandbox::Workspace : Sandbox::None));
  powers.sandbox =
      required == Sandbox::None && !launch.sandbox && wantsSandbox ? Sandbox::Workspace : required;
  const bool isForStrangers = launch.isForWebhook && !isNamed && powers.sandbox != Sandbox::None;
  powers.network =
      launch.network.value_or(std::min(ceiling.network, isForStrangers ? Network::Listed : Network::Open));
  if (launch.network && limitsNetwork && powers.sandbox == Sandbox::None) {
    co_return invalid("Only a sandbox can limit the network. Leave out the sandbox none, or the network.");
  }
  T3_CO_TRY(checkWithin(powers, launch.caller));

  Result<> possible;
  if (powers.sandbox != Sandbox::None) {
    possible = co_await engine.loop().offload(engine::Pool::Chores, {}, [&] {
      return checkSandboxCanBeMade(project, launch, provider, powers.sandbox);
    });
  }
  if (!possible && required != Sandbox::None) {
    co_return std::unexpected(possible.error());
  }
  // Not every provider allows root full access outside a sandbox.
  if (!isNamed && (!possible || (powers.sandbox == Sandbox::None && engine.providers()->host().isRoot))) {
    powers.runtimeMode = std::min(powers.runtimeMode, RuntimeMode::AutoAcceptEdits);
  }
  if (!possible) {
    powers.sandbox = Sandbox::None;
    powers.network = Network::Open;
    chosen.warning = fmt::format("The mode is {}, with no sandbox. {}", nameOf(powers.runtimeMode),
                                 possible.error().message);
  }
  co_return chosen;
}

} // namespace t3::workflows
