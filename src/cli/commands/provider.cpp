#include "../command.hpp"

#include "t3/contract/agent_cli.hpp"
#include "t3/contract/providers.hpp"

namespace t3::cli {
namespace {

/// Some providers have hundreds.
constexpr std::size_t maxModelsInOverview = 10;

string describeInstallation(const ProviderView& provider) {
  if (!provider.installed) {
    return "Not installed";
  }
  return fmt::format("Installed, version {}, {}", provider.version.value_or("unknown"),
                     provider.auth.status == drivers::SignIn::Yes  ? "signed in"
                     : provider.auth.status == drivers::SignIn::No ? "not signed in"
                                                                   : "sign-in unknown");
}

/// With its options like "effort=low|high", as `--option` takes them.
string describeModel(const ModelView& model) {
  string line = model.slug + (model.isDefault && model.slug != "default" ? " (default)" : "");
  for (const OptionDescriptor& option : model.capabilities.optionDescriptors) {
    auto values =
        mapped(option.options.value_or(vector<SelectValue>()), [](const auto& each) { return each.id; });
    if (values.empty()) {
      values.emplace_back(option.type == "boolean" ? "true|false" : "<text>");
    }
    line += fmt::format("  {}={}", option.id, fmt::join(values, "|"));
  }
  return line;
}

void printProvider(const Context& context, const ProviderView& provider, bool withAllModels) {
  printLine("{:<11}  {:<8}  {}", provider.instanceId, nameOf(provider.status), provider.displayName);
  printLine("  " + describeInstallation(provider));
  if (provider.message) {
    printLine("  " + *provider.message);
  }
  if (provider.status != ProviderStatus::Ready && provider.status != ProviderStatus::Warning) {
    return;
  }
  const auto modes = mapped(provider.supportedRuntimeModes, nameOf<core::RuntimeMode>);
  printLine(fmt::format("  Modes: {}", fmt::join(modes, ", ")));
  if (provider.daemonAppliesModes) {
    printLine(
        "    The daemon applies them to what the agent asks for, and cannot stop what it does unasked.");
  }
  const std::size_t count = provider.models.size();
  const std::size_t shown = withAllModels ? count : std::min(count, maxModelsInOverview);
  printLine("  Models:");
  for (const ModelView& model : std::span(provider.models).first(shown)) {
    printLine("    " + describeModel(model));
  }
  if (shown < count) {
    printLine("    and {} more: {}", count - shown,
              context.suggest({"provider", "list", provider.instanceId}));
  }
}

Exit listProviders(const Context& context, const ProviderList::Args& args) {
  T3_LET(found, context.call<ProviderList>(args));
  const auto print = [&](const ProviderView& each) {
    printProvider(context, each, args.instanceId.has_value());
  };
  return context.list(found.raw["providers"], found.providers, print, "There is no provider.");
}

Exit listSlashCommands(const Context& context, const ProviderCommands::Args& args) {
  T3_LET(found, context.call<ProviderCommands>(args));
  printWarnings(found.raw);
  const auto print = [](const SlashCommandView& each) {
    printLine("{:<28}  {:<7}  {}", fmt::format("/{} {}", each.name, each.hint.value_or("")),
              nameOf(each.kind), each.description);
  };
  return context.list(found.raw["commands"], found.commands, print, "That provider has no commands.");
}

/// Like "45 min", "3 h 5 min" or "6 d 2 h".
std::string describeSpan(Duration span) {
  const auto minutes = std::max<std::int64_t>(std::chrono::ceil<std::chrono::minutes>(span).count(), 0);
  const auto hours = minutes / 60;
  if (hours >= 24) {
    return fmt::format("{} d {} h", hours / 24, hours % 24);
  }
  return hours > 0 ? fmt::format("{} h {} min", hours, minutes % 60) : fmt::format("{} min", minutes);
}

string describeWindow(const WindowView& view) {
  const core::UsageWindow& window = view.window;
  const string resetsAt = window.resetsAt.transform(formatTime).value_or("");
  if (view.hasReset) {
    return fmt::format("{}: was reset at {}, and has not been reported since", window.id, resetsAt);
  }
  return fmt::format("{}: {:.0f}% used", window.id, window.usedPercent) +
         (window.resetsAt
              ? fmt::format(", resets in {} ({})", describeSpan(*window.resetsAt - currentTime()), resetsAt)
              : "");
}

Exit showUsage(const Context& context, const UsageReport::Args& args) {
  T3_LET(found, context.call<UsageReport>(args));
  std::erase_if(found.providers,
                [](const ProviderUsage& each) { return each.runs == 0 && each.windows.empty(); });
  const auto print = [&](const ProviderUsage& provider) {
    printLine(provider.providerInstanceId);
    for (const WindowView& window : provider.windows) {
      printLine("  " + describeWindow(window));
    }
    const core::Usage& usage = provider.usage;
    printLine("  Runs {}: {}", args.days == 1 ? "today" : fmt::format("in {} days", args.days),
              provider.runs);
    printLine("  Tokens: {} input, {} cached input, {} output", usage.inputTokens, usage.cachedInputTokens,
              usage.outputTokens);
    printLine(usage.costUsd ? fmt::format("  Cost: ${:.2f}", *usage.costUsd) : "  Cost: not reported");
  };
  return context.list(found.raw, found.providers, print,
                      "No run has ended in that time, and no provider has reported its allowance.");
}

} // namespace

Commands providerCommands() {
  return {
      command<ProviderList, listProviders>("provider list", "List the agents, with their models and modes"),
      command<ProviderCommands, listSlashCommands>("provider commands",
                                                   "List an agent's slash commands, prompts and skills"),
      command<UsageReport, showUsage>("usage", "Print each provider's allowances, tokens and cost"),
  };
}

} // namespace t3::cli
