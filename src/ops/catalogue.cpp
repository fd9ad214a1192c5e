#include "t3/ops/catalogue.hpp"

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/agent_cli.hpp"
#include "t3/engine/commands.hpp"

namespace t3::ops {
namespace {

using drivers::SignIn;

OptionDescriptor optionDescriptor(const drivers::OptionInfo& option) {
  const auto choice = [&](const std::string& value) {
    return SelectValue{value, value, value == option.defaultValue};
  };
  return {option.id, option.label.empty() ? option.id : option.label, option.isFlag ? "boolean" : "select",
          onlyIf(!option.isFlag, mapped(option.values, choice))};
}

ModelView modelRecord(const drivers::ModelInfo& model, bool isCustom) {
  const std::string name = oneLine(model.name);
  return {model.slug,      name.empty() ? model.slug : name,         model.aliases, isCustom,
          model.isDefault, {mapped(model.options, optionDescriptor)}};
}

std::vector<ModelView> modelRecords(const drivers::Catalogue& catalogue,
                                    const config::ProviderInstance& instance) {
  std::vector<ModelView> records;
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

std::vector<RuntimeMode> runtimeModes(const engine::Providers& providers, const engine::Provider& provider) {
  std::vector<RuntimeMode> modes;
  for (const std::string_view name : enumNames(RuntimeMode{})) {
    const AgentSetup setup{.modelSelection = {.instanceId = provider.instance.id},
                           .runtimeMode = *enumFromName<RuntimeMode>(name)};
    if (provider.driver->program(provider.instance, providers.host(), {setup})) {
      modes.push_back(setup.runtimeMode);
    }
  }
  return modes;
}

ProviderView describeProvider(engine::Engine& engine, const engine::Providers& providers,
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
  ProviderView view{.instanceId = instance.id,
                    .driver = instance.driver,
                    .displayName = instance.displayName.value_or(std::string(usualName)),
                    .enabled = instance.enabled,
                    .installed = providers.isInstalled(provider),
                    .version = onlyIf(!version.empty(), version),
                    .status = !instance.enabled ? ProviderStatus::Disabled
                              : !command        ? ProviderStatus::Error
                              : warns           ? ProviderStatus::Warning
                                                : ProviderStatus::Ready,
                    .auth = {catalogue.signIn},
                    .checkedAt = probed.checkedAt,
                    .models = modelRecords(catalogue, instance),
                    .supportedRuntimeModes = runtimeModes(providers, provider),
                    .daemonAppliesModes = catalogue.daemonAppliesModes,
                    .nativeCapabilities = catalogue.capabilities};
  const std::string advice = fmt::format("{} {}", tooOld.value_or(""), catalogue.advice.value_or(""));
  const std::string message =
      oneLine(!command ? command.error().message : probed.problem.value_or(std::string(trim(advice))));
  // It may quote what the CLI wrote.
  if (!message.empty() && caller.may(Right::Read)) {
    view.message = message;
  }
  return view;
}

Reply<ProviderCommands> providerCommands(Call& call, const ProviderCommands::Args& args) {
  engine::CommandSite site;
  std::optional<ModelSelection> usual = call.engine.settings()->threadDefaults.defaultModelSelection;
  if (args.threadId) {
    T3_CO_LET(record, call.thread());
    const std::string cwd = call.engine.folderOf(record);
    site = {cwd, record.thread.worktreePath.value_or(cwd),
            engine::variablesOf(call.engine.layout(), record.thread)};
    usual = record.thread.modelSelection;
  } else if (args.projectId) {
    T3_CO_LET(project, call.project());
    site = {project.workspaceRoot, project.workspaceRoot};
    usual = call.engine.settings()->defaultsFor(project.id).defaultModelSelection;
  }
  const auto providers = call.engine.providers();
  T3_CO_LET(selection, providers->choose({.instanceId = args.provider}, usual));
  T3_CO_LET(provider, providers->find(selection.instanceId));
  T3_CO_LET(commands, co_await engine::listCommands(call.engine, provider, std::move(site)));
  if (const auto probed = call.engine.catalogues().known(provider); probed && probed->problem) {
    call.warnings.push_back("The CLI's own commands are missing. " + *probed->problem);
  }
  co_return ProviderCommands::Result{mapped(commands, [](const drivers::SlashCommand& each) {
    return SlashCommandView{each.name, each.description, each.kind, each.hint};
  })};
}

Reply<ProviderList> providerList(Call& call, const ProviderList::Args& args) {
  const auto& only = args.instanceId;
  if (only) {
    T3_CO_TRY(call.engine.providers()->find(*only));
  }
  co_await call.engine.catalogues().refresh(args.refresh ? 0ms : catalogueLife, 45s, only);
  auto providers = providerCatalogue(call.engine, call.caller);
  std::erase_if(providers, [&](const ProviderView& view) { return only && view.instanceId != *only; });
  co_return ProviderList::Result{std::move(providers)};
}

} // namespace

std::vector<ProviderView> providerCatalogue(engine::Engine& engine, const auth::Caller& caller) {
  const auto providers = engine.providers();
  return mapped(providers->all(), [&](const engine::Provider& provider) {
    return describeProvider(engine, *providers, provider, caller);
  });
}

Handlers catalogueHandlers() {
  return {serve<ProviderList, providerList>(), serve<ProviderCommands, providerCommands>()};
}

} // namespace t3::ops
