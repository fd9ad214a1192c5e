#include "../command_files.hpp"
#include "../translate.hpp"
#include "conversation.hpp"
#include "queries.hpp"

namespace t3::drivers::claude {
namespace {

/// The whole `response`, which may be an error.
Result<Json> ask(Dialogue& dialogue, std::string_view subtype) {
  T3_TRY(dialogue.send(controlRequest(subtype, subtype, Json::object())));
  while (true) {
    T3_LET(line, dialogue.receive());
    const Json frame = parseJson(line).value_or(Json());
    if (const Json& response = member(frame, "response"); textAt(response, "request_id") == subtype) {
      return Result<Json>(std::in_place, response);
    }
  }
}

SignIn signInOf(const Json& account, const ProviderIo& io) {
  // A cloud provider or a gateway has credentials of its own, of which the CLI says nothing.
  if (textAt(account, "apiProvider") != "firstParty") {
    return SignIn::Unknown;
  }
  if (textAt(account, "tokenSource") != "none" ||
      optionalTextAt(account, "apiKeySource").value_or("none") != "none") {
    return SignIn::Yes;
  }
  return io.variable("ANTHROPIC_CUSTOM_HEADERS") ? SignIn::Unknown : SignIn::No;
}

std::vector<OptionInfo> optionsOf(const Json& entry) {
  std::vector<OptionInfo> options;
  if (auto levels = wordsIn(arrayAt(entry, "supportedEffortLevels")); !levels.empty()) {
    options.push_back({.id = "effort", .label = "Effort", .values = std::move(levels)});
  }
  if (flagAt(entry, "supportsFastMode")) {
    options.push_back({.id = "fastMode", .label = "Fast mode", .isFlag = true});
  }
  return options;
}

/// The CLI lists a model once for each of its names, "default" among them.
std::vector<ModelInfo> modelsOf(const Json& entries, std::string selected) {
  std::vector<ModelInfo> models;
  for (const Json& entry : entries) {
    const std::string& name = textAt(entry, "value");
    const std::string slug = optionalTextAt(entry, "resolvedModel").value_or(name);
    if (slug.empty()) {
      continue;
    }
    auto model = std::ranges::find(models, slug, &ModelInfo::slug);
    if (model == models.end()) {
      model = models.insert(model, {.slug = slug, .name = slug, .options = optionsOf(entry)});
    }
    if (name == selected || (name == "default" && selected.empty())) {
      selected = slug;
    }
    if (name != "default") {
      model->name = optionalTextAt(entry, "displayName").value_or(slug);
      if (name != slug) {
        model->aliases.push_back(name);
      }
    }
  }
  if (const auto model = std::ranges::find(models, selected, &ModelInfo::slug); model != models.end()) {
    model->isDefault = true;
  } else if (!selected.empty()) {
    models.push_back({.slug = selected,
                      .name = selected,
                      .isDefault = true,
                      .options = {{.id = "effort", .label = "Effort"}}});
  }
  return models;
}

} // namespace

Result<Catalogue> readCatalogue(const Program& program, ProviderIo& io) {
  T3_LET(dialogue, io.talk(program));
  T3_LET(handshake, ask(*dialogue, "initialize"));
  if (textAt(handshake, "subtype") == "error") {
    return fail(ErrorCode::ProviderUnavailable, "{}", handshakeFailure(handshake, "").value().message);
  }
  T3_LET(settings, ask(*dialogue, "get_settings"));
  const Json& about = member(handshake, "response");
  using enum Capability;
  Catalogue catalogue{.version = optionalTextAt(about, "claude_code_version"),
                      .signIn = signInOf(member(about, "account"), io),
                      .models = modelsOf(arrayAt(about, "models"),
                                         textAt(member(member(settings, "response"), "applied"), "model")),
                      .unlistedModelPrefixes = {"claude-"},
                      .capabilities = {Steer, Resume, Fork, Import, Images, Questions, Plan, Subagents, Cost,
                                       ContextFill, UsageWindows}};
  for (const Json& entry : arrayAt(about, "commands")) {
    if (const std::string& name = textAt(entry, "name"); !name.starts_with("__")) {
      addCommand(catalogue.commands, {name, textAt(entry, "description"),
                                      flagAt(entry, "builtin") ? CommandKind::Command : CommandKind::Prompt,
                                      textAt(entry, "argumentHint")});
    }
  }
  if (!catalogue.version) {
    // An old release tells it only here, as "1.2.3 (Claude Code)".
    const std::string printed =
        io.run({{program.argv.front(), "--version"}, program.environment}).value_or("");
    catalogue.version = printed.substr(0, printed.find_first_of(" \n"));
  }
  if (catalogue.signIn == SignIn::No) {
    catalogue.advice = "Run `claude auth login`, or set ANTHROPIC_API_KEY.";
  }
  return catalogue;
}

} // namespace t3::drivers::claude
