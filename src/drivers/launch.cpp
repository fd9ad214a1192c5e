#include "launch.hpp"

#include "t3/config/edited_json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::drivers {
namespace {

Result<> checkValue(const core::ModelOption& option, const OptionRule& rule) {
  const auto* text = std::get_if<std::string>(&option.value);
  if (rule.type == OptionType::Flag) {
    return text == nullptr ? Result<>{} : invalid("The option {} must be true or false.", rule.id);
  }
  if (rule.choices.empty()) {
    return text != nullptr && !text->empty() ? Result<>{} : invalid("The option {} must be a word.", rule.id);
  }
  if (text == nullptr || std::ranges::find(rule.choices, *text) == rule.choices.end()) {
    return invalid("The option {} must be one of: {}.", rule.id, fmt::join(rule.choices, ", "));
  }
  return {};
}

} // namespace

Program Cli::bareProgram(const config::ProviderInstance& instance,
                         const std::vector<std::string>& arguments) const {
  Program program{.argv = {instance.binaryPath.value_or(std::string(binary))}};
  std::ranges::copy(arguments, std::back_inserter(program.argv));
  if (instance.homePath) {
    program.environment.emplace(homeVariable, *instance.homePath);
  } else if (const auto moved = instance.environment.find(std::string(homeVariable));
             moved != instance.environment.end()) {
    program.environment.insert(*moved);
  }
  return program;
}

Program Cli::program(const config::ProviderInstance& instance,
                     const std::vector<std::string>& leading) const {
  Program program = bareProgram(instance, leading);
  std::ranges::copy(instance.launchArgs, std::back_inserter(program.argv));
  return program;
}

Program Cli::terminalProgram(const config::ProviderInstance& instance, const std::string& prompt,
                             const std::optional<std::string>& model) const {
  return bareProgram(instance, model ? std::vector{"--model=" + *model, prompt} : std::vector{prompt});
}

std::string Cli::fileInHome(const config::ProviderInstance& instance, std::string_view name) const {
  const std::string home =
      valueIn(instance.environment, std::string(homeVariable)).value_or(std::string(defaultHome));
  return fmt::format("{}/{}", instance.homePath.value_or(home), name);
}

Path Cli::home(const config::ProviderInstance& instance, const ProviderIo& io) const {
  const std::string moved = instance.homePath.value_or(io.variable(std::string(homeVariable)).value_or(""));
  return moved.empty() ? Path(io.variable("HOME").value_or("/")) / defaultHome : Path(moved);
}

std::string variableOf(const config::ProviderInstance& instance, const Host& host, const std::string& name) {
  return valueIn(instance.environment, name).value_or(host.variable(name));
}

Json settingsIn(const Host& host, const Path& file) {
  return config::parseEditedJson(host.readFile(file)).value_or(nullptr);
}

std::vector<Path> foldersToTop(const Host& host, const Path& folder) {
  std::vector<Path> folders;
  for (Path next = folder; !next.empty(); next = next.parent_path()) {
    folders.push_back(next);
    if (!next.has_relative_path() || host.exists(next / ".git")) {
      break;
    }
  }
  return folders;
}

bool asksNothing(const core::AgentSetup& setup) {
  return setup.runtimeMode == core::RuntimeMode::FullAccess &&
         setup.interactionMode != core::InteractionMode::Plan;
}

Result<> checkOptions(const core::ModelSelection& selection, std::string_view provider,
                      const std::vector<OptionRule>& rules) {
  for (const auto& option : selection.options) {
    const auto rule = std::ranges::find(rules, option.id, &OptionRule::id);
    if (rule == rules.end()) {
      return invalid("{} has no option \"{}\". Its options are: {}.", provider, option.id,
                     fmt::join(mapped(rules, &OptionRule::id), ", "));
    }
    T3_TRY(checkValue(option, *rule));
  }
  return {};
}

} // namespace t3::drivers
