#include "target.hpp"

#include "t3/base/text.hpp"
#include "t3/config/provider_names.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;

Result<std::string> chooseInstance(const engine::Providers& providers, const std::string& own,
                                   const Json& target) {
  const auto named = optionalTextAt(target, "providerInstanceId");
  const auto driver = optionalTextAt(target, "driverKind").transform(config::driverNamed);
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

Result<std::vector<ModelOption>> mergeOptions(std::vector<ModelOption> options, const Json& given) {
  Json list = given.is_array() ? given : Json::array();
  for (auto entry = given.begin(); given.is_object() && entry != given.end(); ++entry) {
    list.push_back({{"id", entry.key()}, {"value", entry.value()}});
  }
  const auto wanted = decode<std::vector<ModelOption>>(list);
  if (!wanted) {
    return invalid("target.options must give each option an id and a text or boolean value. {}",
                   wanted.error().message);
  }
  if (!given.is_null() && wanted->empty()) {
    options.clear();
  }
  for (const ModelOption& option : *wanted) {
    std::erase_if(options, [&](const ModelOption& old) { return old.id == option.id; });
    options.push_back(option);
  }
  return options;
}

template <NamedEnum Mode>
Json modeOrInherit() {
  Json choice = schema::choice<Mode>();
  choice["enum"].push_back("inherit");
  return choice;
}

} // namespace

std::vector<schema::Property> withTarget(std::vector<schema::Property> properties) {
  using namespace schema;
  const Json options = {
      {"anyOf", Json::array({member(member(modelSelection(true), "properties"), "options"), object({})})}};
  properties.insert(
      properties.end(),
      {optional("target",
                object({optional("providerInstanceId", text(256)),
                        optional("driverKind", text(256), "Such as codex or claudeAgent."),
                        optional("model", text(256)),
                        optional("options", options, "Such as {\"effort\": \"high\"}."),
                        optional("environmentId", text(256),
                                 "For a task: a linked machine, or auto for the one with most room."),
                        optional("projectId", text(256),
                                 "A project there. By default the one with your repository.")}),
                "The provider and model. Your own by default."),
       optional("runtimeMode", modeOrInherit<RuntimeMode>(), "Your own by default, and never more."),
       optional("interactionMode", modeOrInherit<InteractionMode>())});
  return properties;
}

Result<engine::ModelWish> modelFor(const engine::Providers& providers, const ModelSelection& own,
                                   const Json& target) {
  T3_LET(instanceId, chooseInstance(providers, own.instanceId, target));
  const bool sameInstance = instanceId == own.instanceId;
  std::string model =
      optionalTextAt(target, "model").value_or(sameInstance ? own.model : std::string(defaultModel));
  T3_LET(options, mergeOptions(sameInstance && model == own.model ? own.options : std::vector<ModelOption>{},
                               member(target, "options")));
  return engine::ModelWish{std::move(instanceId), std::move(model), std::move(options)};
}

Result<Launch> launchFor(const Call& call, const Thread& own, const Json& holder) {
  const Json& target = member(holder, "target");
  if (optionalTextAt(target, "environmentId").value_or(call.engine.environmentId()) !=
          call.engine.environmentId() ||
      optionalTextAt(target, "projectId").value_or(own.projectId.value) != own.projectId.value) {
    return invalid("Only a task can be on another machine, and only there in another project. For the rest "
                   "use t3_thread_launch.");
  }
  T3_LET(model, modelFor(*call.engine.providers(), own.modelSelection, target));
  return Launch{.projectId = own.projectId.value,
                .title = optionalTextAt(holder, "title"),
                .origin = call.origin(),
                .model = std::move(model),
                .runtimeMode = enumFromName<RuntimeMode>(textAt(holder, "runtimeMode")),
                .interactionMode = enumFromName<InteractionMode>(textAt(holder, "interactionMode")),
                .key = call.key(),
                .caller = call.caller,
                .sharesCheckout = true};
}

} // namespace t3::ops
