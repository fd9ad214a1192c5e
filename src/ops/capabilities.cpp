#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/tasks.hpp"
#include "t3/ops/catalogue.hpp"
#include "t3/workflows/rights.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

constexpr std::size_t shortList = 8;

bool fits(const ModelView& model, const std::string& search) {
  const std::string words = foldCase(model.slug + " " + model.name);
  return std::ranges::all_of(split(search, ' '), [&](std::string_view word) { return words.contains(word); });
}

OptionBrief optionBrief(const OptionDescriptor& descriptor) {
  if (!descriptor.options) {
    return {descriptor.id, {true, false}};
  }
  OptionBrief option{descriptor.id};
  for (const SelectValue& choice : *descriptor.options) {
    option.values.emplace_back(choice.id);
    if (choice.isDefault) {
      option.usual = choice.id;
    }
  }
  return option;
}

std::vector<std::string> constraintsOf(const ProviderView& provider) {
  if (!provider.enabled) {
    return {"It is disabled in the settings."};
  }
  if (provider.status == ProviderStatus::Error || provider.auth.status == drivers::SignIn::No) {
    return {provider.message.value_or("It is not signed in.")};
  }
  return {};
}

ProviderBrief providerBrief(const ProviderView& provider, const std::string& search,
                            const std::optional<core::ModelSelection>& own) {
  // A gateway to other makers' models lists hundreds.
  const bool listsAll =
      search.empty() && !drivers::findDriver(provider.driver)->traits().modelPrefixes.empty();
  const auto constraints = constraintsOf(provider);
  ProviderBrief brief{.providerInstanceId = provider.instanceId,
                      .driverKind = provider.driver,
                      .displayName = provider.displayName,
                      .runtimeModes = provider.supportedRuntimeModes,
                      .canRunChildTask = constraints.empty(),
                      .canRunCrossProviderChildTask = constraints.empty(),
                      .constraints = constraints};
  for (const ModelView& model : provider.models) {
    const bool isOwn = own && own->instanceId == provider.instanceId && own->model == model.slug;
    if (!fits(model, search)) {
      continue;
    }
    if (listsAll || brief.models.size() < shortList || (search.empty() && (isOwn || model.isCustom))) {
      const auto& options = model.capabilities.optionDescriptors;
      brief.models.push_back(
          {model.slug, model.name, onlyIf(!options.empty(), mapped(options, optionBrief))});
    } else {
      brief.omittedModels = brief.omittedModels.value_or(0) + 1;
    }
  }
  return brief;
}

Reply<OrchestratorCapabilities> capabilities(Call& call, const OrchestratorCapabilities::Args& args) {
  co_await call.engine.catalogues().refresh(catalogueLife, 20s);
  const core::Powers ceiling = call.caller.ceiling.value_or(core::Powers{});
  OrchestratorCapabilities::Result result{.parentThreadId = call.caller.threadId,
                                          .runtimeMode = ceiling.runtimeMode,
                                          .interactionMode = ceiling.interactionMode,
                                          .sandbox = ceiling.sandbox,
                                          .network = ceiling.network,
                                          .features = {.maxBatchThreads = maxThreadsAtOnce}};
  std::optional<core::ModelSelection> own;
  if (call.caller.threadId) {
    T3_CO_LET(record, call.ownThread());
    own = record.thread.modelSelection;
    result.inheritedProviderInstanceId = own->instanceId;
    result.inheritedModel = own->model;
    result.inheritedOptions = own->options;
  }
  const std::string search = foldCase(oneLine(args.search));
  for (const ProviderView& provider : providerCatalogue(call.engine, call.caller)) {
    result.providers.push_back(providerBrief(provider, search, own));
  }
  co_return result;
}

} // namespace

Handlers capabilityHandlers() {
  return {serve<OrchestratorCapabilities, capabilities>()};
}

} // namespace t3::ops
