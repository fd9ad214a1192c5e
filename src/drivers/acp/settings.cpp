#include "settings.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

using core::FailureCode;

constexpr std::size_t maxListCharacters = 300;

/// The values among which a session lets its client choose.
struct Choice {
  std::string configId;
  std::string current;
  std::vector<std::string> values;

  [[nodiscard]] bool offers(std::string_view value) const { return std::ranges::count(values, value) > 0; }
};

std::optional<Choice> configChoice(const Json& session, std::string_view category) {
  for (const Json& option : arrayAt(session, "configOptions")) {
    if (textAt(option, "category") != category && textAt(option, "id") != category) {
      continue;
    }
    Choice choice{textAt(option, "id"), textAt(option, "currentValue")};
    for (const Json& entry : arrayAt(option, "options")) {
      if (auto value = optionalTextAt(entry, "value")) {
        choice.values.push_back(std::move(*value));
      }
      for (const Json& grouped : arrayAt(entry, "options")) {
        choice.values.push_back(textAt(grouped, "value"));
      }
    }
    return choice;
  }
  return std::nullopt;
}

Choice modeChoice(const Json& session) {
  if (auto choice = configChoice(session, "mode")) {
    return *choice;
  }
  const Json& modes = member(session, "modes");
  Choice choice{.current = textAt(modes, "currentModeId")};
  for (const Json& mode : arrayAt(modes, "availableModes")) {
    choice.values.push_back(textAt(mode, "id"));
  }
  return choice;
}

/// For an agent with no mode of our name. It may start in a mode that asks nothing, or be resumed
/// in plan mode.
std::optional<std::string> ordinaryMode(const Choice& modes) {
  if (modes.offers("default")) {
    return "default";
  }
  const auto other = std::ranges::find_if(modes.values, [](const auto& mode) { return mode != "plan"; });
  return modes.current == "plan" && other != modes.values.end() ? std::optional(*other) : std::nullopt;
}

std::optional<core::Failure> chooseMode(State& state, const Json& session) {
  const Choice modes = modeChoice(session);
  const bool planning = state.setup.interactionMode == core::InteractionMode::Plan;
  const std::string wanted(planning ? "plan" : nameOf(state.setup.runtimeMode));
  state.agentHasMode = modes.offers(wanted);
  if (planning && !state.agentHasMode) {
    return core::Failure{
        FailureCode::ModeRefused,
        "This agent has no plan mode. Use the default interaction mode, or another provider."};
  }
  if (const auto mode = state.agentHasMode ? wanted : ordinaryMode(modes)) {
    state.settings.push_back({modes.configId, *mode, FailureCode::ModeRefused});
  }
  return std::nullopt;
}

std::optional<core::Failure> chooseModel(State& state, const Json& session) {
  const std::string& wanted = state.setup.modelSelection.model;
  if (wanted == core::defaultModel || wanted == currentModel(session)) {
    return std::nullopt;
  }
  const auto models = configChoice(session, "model");
  if (!models) {
    return core::Failure{FailureCode::ModelUnavailable,
                         fmt::format("This agent offers no choice of model, so it cannot use {}. Leave the "
                                     "model out.",
                                     wanted)};
  }
  if (!models->offers(wanted)) {
    const std::string offered = fmt::format("{}", fmt::join(models->values, ", "));
    return core::Failure{FailureCode::ModelUnavailable,
                         fmt::format("This agent has no model {}. Choose one of: {}.", wanted,
                                     ellipsize(oneLine(offered), maxListCharacters))};
  }
  state.settings.push_back({models->configId, wanted});
  return std::nullopt;
}

} // namespace

std::optional<core::Failure> chooseSettings(State& state, const Json& session) {
  if (auto failure = chooseModel(state, session)) {
    return failure;
  }
  // Which options exist depends on the model, so the agent is left to judge them. The mode goes
  // last, so that no option can change it.
  for (const auto& option : state.setup.modelSelection.options) {
    if (const Choice modes = modeChoice(session); option.id.empty() || option.id == modes.configId) {
      return core::Failure{FailureCode::ModeRefused,
                           "A model option cannot set the agent's mode. Set the thread's mode instead."};
    }
    state.settings.push_back({option.id, option.value});
  }
  return chooseMode(state, session);
}

std::string currentModel(const Json& answer) {
  const auto models = configChoice(answer, "model");
  return models ? models->current : textAt(member(answer, "models"), "currentModelId");
}

std::string reportedMode(const Json& update) {
  const auto modes = configChoice(update, "mode");
  return modes ? modes->current : textAt(update, "currentModeId");
}

} // namespace t3::drivers::acp
