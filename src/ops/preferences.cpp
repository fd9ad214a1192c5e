// What an agent may know of a machine, and the few settings that it may change.

#include "handlers.hpp"

#include "t3/config/schema.hpp"
#include "t3/ops/views.hpp"

namespace t3::ops {
namespace {

Async<Result<PreferencesView>> preferences(Call& call, Json changes) {
  const auto settings = call.engine.settings();
  const Path file = call.engine.layout().settings();
  co_return co_await call.engine.loop().offload(
      engine::Pool::Chores, "settings", [&]() -> Result<PreferencesView> {
        T3_TRY(changes.empty() ? Result<>() : config::changeSettings(file, changes, settings->policy));
        // While the file is broken, the last good settings stand.
        Json all = encode(PreferencesView{
            settings->threadDefaults.defaultThreadEnvMode.value_or(config::ThreadEnvMode::Local),
            settings->threadDefaults.newWorktreesStartFromOrigin, false});
        const Json stored = config::readSettingsJson(file, settings->policy).value_or(Json());
        for (const auto& [name, value] : all.items()) {
          value = member(stored, name).is_null() ? value : stored[name];
        }
        return decode<PreferencesView>(all);
      });
}

Reply<EnvironmentRead> preferencesRead(Call& call) {
  T3_CO_LET(current, co_await preferences(call, Json::object()));
  co_return EnvironmentRead::Result{machineView(call.engine), std::move(current)};
}

Reply<PreferencesUpdate> preferencesUpdate(Call& call, const PreferencesUpdate::Args& args) {
  constexpr std::size_t maxBytes = 16U << 10U;
  Json changes = encode(args);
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

Reply<SettingsSchema> describeSettings(Call& /*call*/) {
  co_return SettingsSchema::Result{config::settingsSchema()};
}

} // namespace

Handlers preferenceHandlers() {
  return {serve<EnvironmentRead, preferencesRead>(), serve<PreferencesUpdate, preferencesUpdate>(),
          serve<SettingsSchema, describeSettings>()};
}

} // namespace t3::ops
