#include "client.hpp"
#include "settings.hpp"

#include <thread>

namespace t3::drivers::acp {
namespace {

/// Each answer lists every model again.
constexpr std::size_t maxModelsTried = 100;

std::vector<Capability> capabilitiesOf(const Preset& preset, const Json& greeting, const Json& session) {
  std::vector<Capability> all = preset.capabilities;
  const auto add = [&](Capability capability, bool offered) {
    if (offered) {
      all.push_back(capability);
    }
  };
  const bool loads = offersSessionMethod(greeting, "load");
  add(Capability::Resume, loads || offersSessionMethod(greeting, "resume"));
  add(Capability::Fork, offersSessionMethod(greeting, "fork"));
  add(Capability::Import, loads);
  add(Capability::Images, takesImages(greeting));
  add(Capability::Plan, findMode(modeChoice(session), "plan").has_value());
  std::ranges::sort(all);
  return all;
}

std::vector<ModelInfo> modelsOf(Client& client, const Preset& preset, const Json& session) {
  const Choice choice = modelChoice(session);
  const std::vector<OptionInfo> ofCurrent = optionsOf(session);
  // For a model that is not tried, the agent is left to judge the values.
  const auto guessed = mapped(
      ofCurrent, [](const OptionInfo& option) { return OptionInfo{option.id, option.label, option.isFlag}; });
  std::vector<ModelInfo> models;
  for (const auto& [slug, name] : choice.entries) {
    ModelInfo& model = models.emplace_back(ModelInfo{slug, name, slug == choice.current});
    model.options = model.isDefault ? ofCurrent : guessed;
    if (!model.isDefault && preset.optionsVaryByModel && models.size() <= maxModelsTried) {
      const auto answer = client.call(
          "session/set_config_option",
          {{"sessionId", textAt(session, "sessionId")}, {"configId", choice.configId}, {"value", slug}});
      model.options = answer ? optionsOf(*answer) : guessed;
    }
  }
  return models;
}

/// An agent announces them just after its session, or never. Only a call reads on, and any agent must refuse
/// this one.
std::vector<SlashCommand> announcedCommands(Client& client) {
  using namespace std::chrono_literals;
  for (const auto pause : {0ms, 50ms, 200ms}) {
    if (!client.commands()) {
      std::this_thread::sleep_for(pause);
      if (!client.call("_t3/ping", Json::object()) && !client.refusal()) {
        break;
      }
    }
  }
  return client.commands().value_or(std::vector<SlashCommand>());
}

} // namespace

Result<Catalogue> probe(const ProviderQuery& query, std::string& leftOver) {
  const Preset& preset = query.preset;
  T3_LET(client, Client::connect(query));
  const auto opened =
      client.call("session/new", {{"cwd", query.io.folder().string()}, {"mcpServers", Json::array()}});
  const bool signedOut = client.refusal() && client.refusal()->code == core::FailureCode::NotSignedIn;
  if (!opened && !signedOut) {
    return std::unexpected(opened.error());
  }
  const Json session = opened.value_or(nullptr);
  Catalogue catalogue{
      .version = optionalTextAt(member(client.greeting(), "agentInfo"), "version"),
      .models = modelsOf(client, preset, session),
      .unlistedModelPrefixes = {preset.traits.modelPrefixes.begin(), preset.traits.modelPrefixes.end()},
      .daemonAppliesModes =
          preset.modes.empty() && !hasModeOfOurs(modeChoice(session), core::RuntimeMode::Auto),
      .capabilities = capabilitiesOf(preset, client.greeting(), session)};
  if (signedOut) {
    catalogue.signIn = SignIn::No;
    catalogue.advice = preset.signInAdvice;
  } else if (preset.dialect == Dialect::Gemini || preset.dialect == Dialect::Scripted) {
    // Others may open a session for anyone.
    catalogue.signIn = SignIn::Yes;
  }
  if (opened && preset.dialect != Dialect::Scripted) {
    catalogue.commands = announcedCommands(client);
  }
  leftOver = textAt(session, "sessionId");
  if (!leftOver.empty() && offersSessionMethod(client.greeting(), "delete") &&
      client.call("session/delete", {{"sessionId", leftOver}})) {
    leftOver.clear();
  }
  return catalogue;
}

} // namespace t3::drivers::acp
