#include "catalogue.hpp"

#include "table.hpp"

namespace t3::ops {
namespace {

using namespace core;

Json optionDescriptors(const drivers::Driver& driver) {
  Json descriptors = Json::array();
  for (const drivers::OptionRule& rule : driver.options()) {
    Json descriptor = {{"id", rule.id}, {"label", rule.id}, {"type", "boolean"}};
    if (rule.type == drivers::OptionType::Text) {
      descriptor.update({{"type", "select"}, {"options", Json::array()}});
      for (const std::string_view choice : rule.choices) {
        descriptor["options"].push_back({{"id", choice}, {"label", choice}});
      }
    }
    descriptors.push_back(std::move(descriptor));
  }
  return descriptors;
}

Json describe(const engine::Providers& providers, const engine::Provider& provider) {
  const config::ProviderInstance& instance = provider.instance;
  Json modes = Json::array();
  for (const std::string_view name : enumNames(RuntimeMode{})) {
    const AgentSetup setup{.modelSelection = {.instanceId = instance.id},
                           .runtimeMode = *enumFromName<RuntimeMode>(name)};
    if (provider.driver->program(instance, providers.host(), {setup})) {
      modes.push_back(name);
    }
  }
  const auto command = providers.command({.setup = {.modelSelection = {.instanceId = instance.id}}});
  const Json model = {{"slug", defaultModel},
                      {"name", "The agent's default"},
                      {"isCustom", false},
                      {"isDefault", true},
                      {"capabilities", {{"optionDescriptors", optionDescriptors(*provider.driver)}}}};
  Json view = {
      {"instanceId", instance.id},
      {"driver", instance.driver},
      {"displayName", instance.displayName.value_or(instance.id == instance.driver
                                                        ? std::string(provider.driver->traits().displayName)
                                                        : instance.id)},
      {"enabled", instance.enabled},
      {"installed", command.has_value()},
      {"version", nullptr},
      {"status", !instance.enabled ? "disabled"
                 : command         ? "ready"
                                   : "error"},
      {"auth", {{"status", "unknown"}}},
      {"checkedAt", formatTime(currentTime())},
      {"models", Json::array({model})},
      {"supportedRuntimeModes", std::move(modes)}};
  if (!command) {
    view["message"] = command.error().message;
  }
  return view;
}

Reply list(Call& call) {
  co_return Json{{"providers", providerCatalogue(call.engine)}};
}

} // namespace

Json providerCatalogue(engine::Engine& engine) {
  const auto providers = engine.providers();
  Json all = Json::array();
  for (const engine::Provider& provider : providers->all()) {
    all.push_back(describe(*providers, provider));
  }
  return all;
}

Operations catalogueOperations() {
  return {{"provider_list", "Lists the provider instances, with their models, options and modes.",
           Right::SeeStatus, noArguments, list}};
}

} // namespace t3::ops
