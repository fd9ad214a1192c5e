#include "settings.hpp"

#include "../translate.hpp"
#include "gemini.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

using core::FailureCode;

constexpr std::size_t maxListCharacters = 300;

void addEntries(Choice& choice, const Json& entries, std::string_view valueKey) {
  for (const Json& entry : entries) {
    if (const auto value = optionalTextAt(entry, valueKey)) {
      choice.entries.emplace_back(*value, optionalTextAt(entry, "name").value_or(*value));
    }
  }
}

Choice choiceOf(const Json& option) {
  Choice choice{textAt(option, "id"), textAt(option, "currentValue")};
  addEntries(choice, arrayAt(option, "options"), "value");
  for (const Json& group : arrayAt(option, "options")) {
    addEntries(choice, arrayAt(group, "options"), "value");
  }
  return choice;
}

std::optional<Choice> configChoice(const Json& session, std::string_view name) {
  for (const std::string_view key : {"id", "category"}) {
    for (const Json& option : arrayAt(session, "configOptions")) {
      if (textAt(option, key) == name) {
        return choiceOf(option);
      }
    }
  }
  return std::nullopt;
}

/// Whether that option could lift the thread's mode, as Copilot's `allow_all` would. A category is optional,
/// so the id counts too.
bool setsRights(const Json& session, const std::string& id) {
  const auto isOfRights = [&](const Json& option) {
    const std::string& category = textAt(option, "category");
    return textAt(option, "id") == id && (category == "mode" || category == "permissions");
  };
  return id.empty() || id == "mode" || std::ranges::any_of(arrayAt(session, "configOptions"), isOfRights) ||
         mentionsAny(id, {"allow", "approv", "bypass", "permission", "sandbox", "yolo"});
}

core::Failure optionSetsMode() {
  return {FailureCode::ModeRefused,
          "A model option cannot set the agent's mode. Set the thread's mode instead."};
}

std::string listed(const Choice& choice) {
  return ellipsize(oneLine(fmt::format("{}", fmt::join(choice.values(), ", "))), maxListCharacters);
}

bool seemsToAskNothing(std::string_view mode) {
  constexpr std::array signs = {"auto", "accept", "bypass", "danger", "dont", "full", "yolo"};
  return std::ranges::any_of(
      signs, [name = lowerAscii(modeName(mode))](const char* sign) { return name.contains(sign); });
}

/// For an agent with no mode of our name. It may start in a mode that asks nothing, or be resumed
/// in plan mode.
std::optional<std::string> ordinaryMode(const Choice& modes) {
  std::vector<std::string> candidates = {"default", "approve", modes.current};
  std::ranges::copy(modes.values(), std::back_inserter(candidates));
  const auto found = std::ranges::find_if(candidates, [&](const std::string& mode) {
    return modes.offers(mode) && modeName(mode) != "plan" && !seemsToAskNothing(mode);
  });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

std::optional<core::Failure> chooseMode(State& state, const Json& session) {
  const Choice modes = modeChoice(session);
  const core::RuntimeMode runtimeMode = state.setup.runtimeMode;
  const bool planning = state.setup.interactionMode == core::InteractionMode::Plan;
  if (planning && !findMode(modes, "plan")) {
    return core::Failure{
        FailureCode::ModeRefused,
        "This agent has no plan mode. Use the default interaction mode, or another provider."};
  }
  std::optional<std::string> mode;
  if (planning) {
    mode = findMode(modes, "plan");
  } else if (!state.presetMode.empty()) {
    mode = state.presetMode;
  } else if (hasModeOfOurs(modes, runtimeMode)) {
    mode = nameOf(runtimeMode);
  }
  state.agentHasMode = mode.has_value();
  mode = mode ? mode : ordinaryMode(modes);
  if (mode) {
    state.settings.push_back({modes.configId.empty() ? Step::SetMode : Step::SetOption, modes.configId, *mode,
                              FailureCode::ModeRefused});
  } else if (seemsToAskNothing(modes.current) && runtimeMode != core::RuntimeMode::FullAccess) {
    return core::Failure{
        FailureCode::ModeRefused,
        "This agent has no mode in which it asks first. Use full-access, or another provider."};
  }
  return std::nullopt;
}

std::optional<core::Failure> chooseModel(State& state, const Json& session) {
  const std::string& wanted = state.setup.modelSelection.model;
  const Choice models = modelChoice(session);
  if (wanted == core::defaultModel || wanted == models.current) {
    return std::nullopt;
  }
  if (models.entries.empty()) {
    return core::Failure{
        FailureCode::ModelUnavailable,
        fmt::format("This agent offers no choice of model, so it cannot use {}. Leave the model out.",
                    wanted)};
  }
  if (!models.offers(wanted) &&
      !(state.dialect == Dialect::Gemini && wanted.starts_with(geminiModelPrefix))) {
    return core::Failure{
        FailureCode::ModelUnavailable,
        fmt::format("This agent has no model {}. Choose one of: {}.", wanted, listed(models))};
  }
  state.settings.push_back(
      {models.configId.empty() ? Step::SetModel : Step::SetOption, models.configId, wanted});
  return std::nullopt;
}

} // namespace

bool Choice::offers(std::string_view value) const {
  return std::ranges::any_of(entries, [&](const auto& entry) { return entry.first == value; });
}

std::vector<std::string> Choice::values() const {
  return mapped(entries, [](const auto& entry) { return entry.first; });
}

std::string_view modeName(std::string_view id) {
  return id.substr(id.rfind('#') + 1);
}

std::optional<std::string> findMode(const Choice& modes, std::string_view name) {
  const auto found =
      std::ranges::find(modes.entries, name, [](const auto& entry) { return modeName(entry.first); });
  return found == modes.entries.end() ? std::nullopt : std::optional(found->first);
}

Choice modeChoice(const Json& session) {
  const Json& modes = member(session, "modes");
  Choice older{.current = textAt(modes, "currentModeId")};
  addEntries(older, arrayAt(modes, "availableModes"), "id");
  return configChoice(session, "mode").value_or(std::move(older));
}

Choice modelChoice(const Json& session) {
  const Json& models = member(session, "models");
  Choice older{.current = textAt(models, "currentModelId")};
  addEntries(older, arrayAt(models, "availableModels"), "modelId");
  return configChoice(session, "model").value_or(std::move(older));
}

std::vector<OptionInfo> optionsOf(const Json& session) {
  const std::string model = modelChoice(session).configId;
  std::vector<OptionInfo> options;
  for (const Json& option : arrayAt(session, "configOptions")) {
    if (const std::string& id = textAt(option, "id"); id != model && !setsRights(session, id)) {
      options.push_back({id, optionalTextAt(option, "name").value_or(id), textAt(option, "type") == "boolean",
                         choiceOf(option).values(), optionalTextAt(option, "currentValue")});
    }
  }
  return options;
}

bool hasModeOfOurs(const Choice& modes, core::RuntimeMode mode) {
  // On its own, "auto" is some agents' word for full access.
  return modes.offers(nameOf(mode)) &&
         (mode != core::RuntimeMode::Auto || modes.offers(nameOf(core::RuntimeMode::AutoAcceptEdits)));
}

bool takesImages(const Json& greeting) {
  return flagAt(member(member(greeting, "agentCapabilities"), "promptCapabilities"), "image");
}

std::optional<core::Failure> checkOption(const Setting& setting, const Json& answer) {
  // It may have come with the model.
  if (setting.step == Step::SetOption && setting.refusal != FailureCode::ModeRefused &&
      setsRights(answer, setting.configId)) {
    return optionSetsMode();
  }
  const auto* value = std::get_if<std::string>(&setting.value);
  const auto choice = setting.step == Step::SetOption ? configChoice(answer, setting.configId) : std::nullopt;
  if (value == nullptr || !choice || choice->entries.empty() || choice->offers(*value)) {
    return std::nullopt;
  }
  return core::Failure{setting.refusal, fmt::format("This agent has no {} {}. Choose one of: {}.",
                                                    setting.configId, *value, listed(*choice))};
}

std::optional<core::Failure> chooseSettings(State& state, const Json& session) {
  if (auto failure = chooseModel(state, session)) {
    return failure;
  }
  // Which options exist depends on the model, so they follow it. The mode goes last, so that no
  // option can change it.
  for (const auto& option : state.setup.modelSelection.options) {
    if (setsRights(session, option.id)) {
      return optionSetsMode();
    }
    state.settings.push_back({Step::SetOption, option.id, option.value});
  }
  return chooseMode(state, session);
}

std::string reportedMode(const Json& update) {
  const auto modes = configChoice(update, "mode");
  return modes ? modes->current : textAt(update, "currentModeId");
}

} // namespace t3::drivers::acp
