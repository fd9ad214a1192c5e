#include "target.hpp"

#include "t3/config/provider_names.hpp"

namespace t3::workflows {
namespace {

using namespace core;

Result<std::string> chooseInstance(const engine::Providers& providers, const std::string& own,
                                   const Target& target) {
  const auto& named = target.providerInstanceId;
  const auto driver = target.driverKind.transform(config::driverNamed);
  if (named || !driver) {
    T3_LET(provider, providers.find(providers.idOf(named.value_or(own))));
    if (driver && provider.instance.driver != *driver) {
      return invalid("Provider {} has the driver {}, not {}. Name only one of the two.", *named,
                     provider.instance.driver, *driver);
    }
    return provider.instance.id;
  }
  std::optional<std::string> best;
  for (const engine::Provider& provider : providers.all()) {
    const config::ProviderInstance& instance = provider.instance;
    if (instance.driver == *driver && instance.enabled && (!best || instance.id == own) &&
        providers.isInstalled(provider)) {
      best = instance.id;
    }
  }
  if (!best) {
    return fail(ErrorCode::ProviderUnavailable,
                "No provider with the driver {} is installed and enabled. Tell the user; "
                "orchestrator_capabilities lists those that are.",
                *driver);
  }
  return *best;
}

Result<std::vector<ModelOption>> mergeOptions(std::vector<ModelOption> options, const TargetOptions& given) {
  const auto* byId = std::get_if<Map<Json>>(&given);
  Json list = byId == nullptr ? encode(given) : Json::array();
  for (const auto& [id, value] : byId == nullptr ? Map<Json>() : *byId) {
    list.push_back({{"id", id}, {"value", value}});
  }
  const auto wanted = decode<std::vector<ModelOption>>(list);
  if (!wanted) {
    return invalid("target.options must give each option an id and a text or boolean value. {}",
                   wanted.error().message);
  }
  if (wanted->empty()) {
    options.clear();
  }
  for (const ModelOption& option : *wanted) {
    std::erase_if(options, [&](const ModelOption& old) { return old.id == option.id; });
    options.push_back(option);
  }
  return options;
}

} // namespace

Result<core::ModelRequest> modelFor(const engine::Providers& providers, const ModelSelection& own,
                                    const Target& target) {
  T3_LET(instanceId, chooseInstance(providers, own.instanceId, target));
  const bool sameInstance = instanceId == own.instanceId;
  std::string model = target.model.value_or(sameInstance ? own.model : std::string(defaultModel));
  auto kept = sameInstance && model == own.model ? own.options : std::vector<ModelOption>{};
  T3_LET(options, target.options ? mergeOptions(std::move(kept), *target.options) : std::move(kept));
  return core::ModelRequest{std::move(instanceId), std::move(model), std::move(options)};
}

Result<Launch> launchFor(const Context& context, const Thread& own, const AgentChoice& agent) {
  const Target target = agent.target.value_or(Target{});
  if (target.environmentId.value_or(context.engine.environmentId()) != context.engine.environmentId() ||
      target.projectId.value_or(own.projectId.value) != own.projectId.value) {
    return invalid("Only a task can be on another machine, and only there in another project. For the rest "
                   "use t3_thread_launch.");
  }
  T3_LET(model, modelFor(*context.engine.providers(), own.modelSelection, target));
  return Launch{.projectId = own.projectId.value,
                .origin = context.origin(),
                .model = std::move(model),
                .runtimeMode = enumFromName<RuntimeMode>(agent.runtimeMode),
                .interactionMode = enumFromName<InteractionMode>(agent.interactionMode),
                .key = context.key(),
                .caller = context.caller,
                .sharesCheckout = true};
}

} // namespace t3::workflows
