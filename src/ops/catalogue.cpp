#include "catalogue.hpp"

#include "table.hpp"

#include "t3/base/text.hpp"

namespace t3::ops {
namespace {

using namespace core;
using namespace std::chrono_literals;
using drivers::SignIn;

Json optionDescriptor(const drivers::OptionInfo& option) {
  Json descriptor = {
      {"id", option.id}, {"label", option.label.empty() ? option.id : option.label}, {"type", "boolean"}};
  if (!option.isFlag) {
    descriptor.update({{"type", "select"}, {"options", Json::array()}});
    for (const std::string& value : option.values) {
      descriptor["options"].push_back(
          {{"id", value}, {"label", value}, {"isDefault", value == option.defaultValue}});
    }
  }
  return descriptor;
}

Json modelRecord(const drivers::ModelInfo& model, bool isCustom) {
  Json descriptors = Json::array();
  std::ranges::transform(model.options, std::back_inserter(descriptors), optionDescriptor);
  const std::string name = oneLine(model.name);
  return {{"slug", model.slug},           {"name", name.empty() ? model.slug : name},
          {"aliases", model.aliases},     {"isCustom", isCustom},
          {"isDefault", model.isDefault}, {"capabilities", {{"optionDescriptors", std::move(descriptors)}}}};
}

Json modelRecords(const drivers::Catalogue& catalogue, const config::ProviderInstance& instance) {
  Json records = Json::array();
  if (std::ranges::none_of(catalogue.models, &drivers::ModelInfo::isDefault)) {
    records.push_back(modelRecord(
        {.slug = std::string(defaultModel), .name = "The agent's default", .isDefault = true}, false));
  }
  for (const drivers::ModelInfo& model : catalogue.models) {
    records.push_back(modelRecord(model, false));
  }
  for (const std::string& slug : instance.customModels) {
    if (!trim(slug).empty()) {
      records.push_back(modelRecord({.slug = std::string(trim(slug))}, true));
    }
  }
  return records;
}

Json runtimeModes(const engine::Providers& providers, const engine::Provider& provider) {
  Json modes = Json::array();
  for (const std::string_view name : enumNames(RuntimeMode{})) {
    const AgentSetup setup{.modelSelection = {.instanceId = provider.instance.id},
                           .runtimeMode = *enumFromName<RuntimeMode>(name)};
    if (provider.driver->program(provider.instance, providers.host(), {setup})) {
      modes.push_back(name);
    }
  }
  return modes;
}

Json describeProvider(engine::Engine& engine, const engine::Providers& providers,
                      const engine::Provider& provider, const auth::Caller& caller) {
  const config::ProviderInstance& instance = provider.instance;
  const auto command = providers.command({.setup = {.modelSelection = {.instanceId = instance.id}}});
  const engine::Probed probed =
      engine.catalogues().known(provider).value_or(engine::Probed{.checkedAt = currentTime()});
  const drivers::Catalogue& catalogue = probed.catalogue;
  const std::string version = oneLine(catalogue.version.value_or(""));
  const auto tooOld = drivers::versionWarning(provider.driver->traits(), version);
  const bool warns = probed.problem || tooOld || catalogue.signIn == SignIn::No;
  const std::string_view usualName =
      instance.id == instance.driver ? provider.driver->traits().displayName : instance.id;
  Json view = {{"instanceId", instance.id},
               {"driver", instance.driver},
               {"displayName", instance.displayName.value_or(std::string(usualName))},
               {"enabled", instance.enabled},
               {"installed", providers.isInstalled(provider)},
               {"version", version.empty() ? Json() : Json(version)},
               {"status", !instance.enabled ? "disabled"
                          : !command        ? "error"
                          : warns           ? "warning"
                                            : "ready"},
               {"auth", {{"status", nameOf(catalogue.signIn)}}},
               {"checkedAt", formatTime(probed.checkedAt)},
               {"models", modelRecords(catalogue, instance)},
               {"supportedRuntimeModes", runtimeModes(providers, provider)},
               {"daemonAppliesModes", catalogue.daemonAppliesModes},
               {"nativeCapabilities", encode(catalogue.capabilities)}};
  const std::string advice = fmt::format("{} {}", tooOld.value_or(""), catalogue.advice.value_or(""));
  const std::string message =
      oneLine(!command ? command.error().message : probed.problem.value_or(std::string(trim(advice))));
  // It may quote what the CLI wrote.
  if (!message.empty() && caller.may(Right::Read)) {
    view["message"] = message;
  }
  return view;
}

Reply providerList(Call& call) {
  const auto only = call.get<std::string>("instanceId");
  if (only) {
    T3_CO_TRY(call.engine.providers()->find(*only));
  }
  co_await call.engine.catalogues().refresh(call.flag("refresh") ? 0ms : catalogueLife, 45s, only);
  Json providers = providerCatalogue(call.engine, call.caller);
  std::erase_if(providers.get_ref<Json::array_t&>(),
                [&](const Json& view) { return only && textAt(view, "instanceId") != *only; });
  co_return Json{{"providers", std::move(providers)}};
}

} // namespace

Json providerCatalogue(engine::Engine& engine, const auth::Caller& caller) {
  const auto providers = engine.providers();
  Json all = Json::array();
  for (const engine::Provider& provider : providers->all()) {
    all.push_back(describeProvider(engine, *providers, provider, caller));
  }
  return all;
}

Operations catalogueOperations() {
  using namespace schema;
  return {{"provider_list",
           "Lists the provider instances, with their models, options and modes, as their CLIs give them.",
           Right::SeeStatus,
           [] {
             return object({optional("instanceId", text(256), "Only this one."),
                            optional("refresh", boolean(),
                                     "Ask again, even if the last answer is under an hour old.")});
           },
           providerList}};
}

} // namespace t3::ops
