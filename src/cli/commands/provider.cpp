#include "../output.hpp"
#include "commands.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

/// Some providers have hundreds.
constexpr std::size_t maxModelsInOverview = 10;

struct ProviderListOptions {
  std::optional<std::string> instance;
  bool refresh = false;
};

std::string describeInstallation(const Json& provider) {
  if (!flagAt(provider, "installed")) {
    return "Not installed";
  }
  const std::string& signIn = textAt(member(provider, "auth"), "status");
  return fmt::format("Installed, version {}, {}", optionalTextAt(provider, "version").value_or("unknown"),
                     signIn == "authenticated"     ? "signed in"
                     : signIn == "unauthenticated" ? "not signed in"
                                                   : "sign-in unknown");
}

/// Like "effort=low|high", as `--option` takes it.
std::string describeOption(const Json& option) {
  std::vector<std::string> values;
  for (const Json& value : arrayAt(option, "options")) {
    values.push_back(textAt(value, "id"));
  }
  if (values.empty()) {
    values.emplace_back(textAt(option, "type") == "boolean" ? "true|false" : "<text>");
  }
  return fmt::format("{}={}", textAt(option, "id"), fmt::join(values, "|"));
}

std::string describeModel(const Json& model) {
  std::string line = textAt(model, "slug");
  if (flagAt(model, "isDefault") && line != "default") {
    line += " (default)";
  }
  for (const Json& option : arrayAt(member(model, "capabilities"), "optionDescriptors")) {
    line += "  " + describeOption(option);
  }
  return line;
}

void printModes(const Json& provider) {
  const auto modes = arrayAt(provider, "supportedRuntimeModes").get<std::vector<std::string>>();
  printLine(fmt::format("  Modes: {}", fmt::join(modes, ", ")));
  if (flagAt(provider, "daemonAppliesModes")) {
    printLine(
        "    The daemon applies them to what the agent asks for, and cannot stop what it does unasked.");
  }
}

void printModels(const Context& context, const Json& provider, bool all) {
  const Json& models = arrayAt(provider, "models");
  const std::size_t shown = all ? models.size() : std::min(models.size(), maxModelsInOverview);
  printLine("  Models:");
  for (std::size_t index = 0; index < shown; ++index) {
    printLine("    " + describeModel(models[index]));
  }
  if (shown < models.size()) {
    printLine(fmt::format("    and {} more: {}", models.size() - shown,
                          context.suggest({"provider", "list", textAt(provider, "instanceId")})));
  }
}

Result<ExitCode> listProviders(const Context& context, const ProviderListOptions& options) {
  Json arguments{{"refresh", options.refresh}};
  if (options.instance) {
    arguments["instanceId"] = *options.instance;
  }
  T3_LET(result, context.callRetrying("provider_list", arguments, WithoutDaemon::UseStore));
  const Json& providers = arrayAt(result, "providers");
  if (context.json) {
    printJson(providers);
    return ExitCode::Success;
  }
  for (const Json& provider : providers) {
    const std::string& status = textAt(provider, "status");
    printLine(fmt::format("{:<11}  {:<8}  {}", textAt(provider, "instanceId"), status,
                          textAt(provider, "displayName")));
    printLine("  " + describeInstallation(provider));
    if (const auto message = optionalTextAt(provider, "message")) {
      printLine("  " + *message);
    }
    if (status == "ready" || status == "warning") {
      printModes(provider);
      printModels(context, provider, options.instance.has_value());
    }
  }
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> providerListCommand(Parser& parser) {
  ProviderListOptions options;
  parser.argument("instance", options.instance, "Only this one, with all its models");
  parser.flag("--refresh", options.refresh, "Ask the agents again; their answers are kept for an hour");
  return parser.run([&](const Context& context) { return listProviders(context, options); });
}

} // namespace t3::cli
