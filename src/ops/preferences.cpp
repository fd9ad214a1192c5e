// What an agent may know of a machine, and the few settings that it may change.

#include "table.hpp"

namespace t3::ops {
namespace {

Json preferenceArguments() {
  using namespace schema;
  const Json anything = {{"type", Json::array({"string", "boolean", "object"})}};
  return object({optional("defaultThreadEnvMode", choice<config::ThreadEnvMode>()),
                 optional("newWorktreesStartFromOrigin", boolean()),
                 optional("enableProviderUpdateChecks", boolean()), optional("backgroundActivity", anything),
                 optional("sourceControlWritingStyle", anything)});
}

Json preferencesIn(const Json& holder) {
  const Json schema = preferenceArguments();
  Json found = Json::object();
  for (const auto& [name, unused] : schema["properties"].items()) {
    if (!member(holder, name).is_null()) {
      found[name] = holder[name];
    }
  }
  return found;
}

Reply preferences(Call& call, Json changes) {
  const auto settings = call.engine.settings();
  const Path file = call.engine.layout().settings();
  co_return co_await call.engine.loop().offload(engine::Pool::Chores, "settings", [&]() -> Result<Json> {
    T3_TRY(changes.empty() ? Result<>() : config::changeSettings(file, changes, settings->policy));
    Json all = {{"defaultThreadEnvMode", nameOf(settings->threadDefaults.defaultThreadEnvMode.value_or(
                                             config::ThreadEnvMode::Local))},
                {"newWorktreesStartFromOrigin", settings->threadDefaults.newWorktreesStartFromOrigin},
                {"enableProviderUpdateChecks", false},
                {"backgroundActivity", nullptr},
                {"sourceControlWritingStyle", nullptr}};
    // While the file is broken, the last good settings stand.
    all.update(preferencesIn(config::readSettingsJson(file, settings->policy).value_or(Json())));
    return all;
  });
}

Reply preferencesRead(Call& call) {
  T3_CO_LET(current, co_await preferences(call, Json::object()));
  Json view = environmentDescriptor(call.services);
  view.erase("capabilities");
  view.erase("orchestrationProtocolVersion");
  view["preferences"] = std::move(current);
  co_return view;
}

Reply preferencesUpdate(Call& call) {
  constexpr std::size_t maxBytes = 16U << 10U;
  T3_CO_TRY(call.refuseUnknown("This changes only the preferences that t3_environment_read shows. For other "
                               "settings, edit settings.json."));
  Json changes = preferencesIn(call.arguments);
  for (const char* name : {"enableProviderUpdateChecks", "backgroundActivity", "sourceControlWritingStyle"}) {
    if (changes.contains(name)) {
      call.warnings.push_back(fmt::format("{} is T3 Code's own. It is stored, and does nothing here.", name));
    }
  }
  if (dumpJson(changes).size() > maxBytes) {
    co_return fail(ErrorCode::TooLarge, "The preferences are larger than the limit of 16 KiB. Shorten them.");
  }
  co_return co_await preferences(call, std::move(changes));
}

} // namespace

Operations preferenceOperations() {
  return {{"t3_environment_read", "Describes the machine that t3 runs on, and its preferences.", Right::Read,
           noArguments, preferencesRead},
          {"t3_environment_preferences_update", "Changes the machine's preferences, in its settings file.",
           Right::Operate, preferenceArguments, preferencesUpdate}};
}

} // namespace t3::ops
