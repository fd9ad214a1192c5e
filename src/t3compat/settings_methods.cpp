// The settings and shortcuts that T3's clients show and change.

#include "client_settings.hpp"
#include "keybindings.hpp"

#include "t3/base/text.hpp"
#include "t3/config/edited_json.hpp"
#include "t3/config/entries.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::t3compat {
namespace {

struct GetSettings : JsonMethod<Nothing> {
  static constexpr Spec spec =
      method("server.getSettings", "Gives the settings that a client shows.", Right::SeeStatus);
};

T3_RECORD(SettingsPatch, (Json, patch, anyObject));

struct UpdateSettings : JsonMethod<SettingsPatch> {
  // Most keys need ChangeSettings too.
  static constexpr Spec spec = method("server.updateSettings", "Changes some of those.", Right::Operate);
};

T3_RECORD(KeybindingRule, (string, key, trimmed(64)) (string, command, trimmed(64)) (optional<string>, when, anId));
T3_RECORD(KeybindingChange, (KeybindingRule, rule, inlined) (optional<KeybindingRule>, replace));

struct UpsertKeybinding : JsonMethod<KeybindingChange> {
  static constexpr Spec spec =
      method("server.upsertKeybinding", "Adds or replaces a shortcut.", Right::ChangeSettings);
};

struct RemoveKeybinding : JsonMethod<KeybindingChange> {
  static constexpr Spec spec =
      method("server.removeKeybinding", "Removes a shortcut.", Right::ChangeSettings);
};

/// Only clients read it.
constexpr std::string_view baseDirectoryKey = "addProjectBaseDirectory";

/// The first two are preferences, which any client that may operate can change.
constexpr auto changeableKeys = std::to_array<std::string_view>(
    {"defaultThreadEnvMode", "newWorktreesStartFromOrigin", "defaultModelSelection", "defaultRuntimeMode",
     "sidebarAutoSettleAfterDays", "sidebarAutoSettleOnMerge", baseDirectoryKey});

Json defaultsView(const config::ThreadDefaults& defaults, const config::Policy& policy) {
  Json view = Json::object();
  if (const auto& selection = defaults.defaultModelSelection) {
    view["defaultModelSelection"] = encode(*selection);
  }
  if (const auto mode = defaults.defaultRuntimeMode) {
    view["defaultRuntimeMode"] = nameOf(std::min(*mode, policy.maxRuntimeMode.value_or(*mode)));
  }
  if (const auto mode = defaults.defaultThreadEnvMode) {
    view["defaultThreadEnvMode"] = nameOf(*mode);
  }
  return view;
}

/// Other settings may hold secrets.
Json settingsView(const config::Settings& settings, const Path& file) {
  Json view = defaultsView(settings.threadDefaults, settings.policy);
  view["newWorktreesStartFromOrigin"] = settings.threadDefaults.newWorktreesStartFromOrigin;
  for (const auto& [id, defaults] : settings.projectDefaults) {
    view["projectSettingsOverrides"][id.value] = defaultsView(defaults, settings.policy);
  }
  // The protocol has room for 1 to 90 days.
  const auto days =
      std::chrono::ceil<std::chrono::days>(settings.autoSettleAfter.value_or(Duration())).count();
  view["sidebarAutoSettleAfterDays"] = settings.autoSettleAfter ? Json(std::clamp<Int>(days, 1, 90)) : Json();
  view["sidebarAutoSettleOnMerge"] = settings.autoSettleOnMerge;
  view[baseDirectoryKey] =
      textAt(config::readSettingsJson(file, settings.policy).value_or(Json()), baseDirectoryKey);
  // A client takes these two for present unless it is told otherwise.
  view["providers"]["cursor"]["enabled"] = view["providers"]["grok"]["enabled"] = false;
  for (const config::ProviderInstance& instance : settings.providerInstances) {
    // Any other name might not fit the protocol.
    if (drivers::findDriver(instance.driver) != nullptr) {
      view["providerInstances"][instance.id]["driver"] = instance.driver;
      view["providerInstances"][instance.id]["enabled"] = instance.enabled;
    }
  }
  // What t3d always or never does.
  view["enableAssistantStreaming"] = true;
  view["enableProviderUpdateChecks"] = false;
  view["automaticGitFetchInterval"] = 0;
  return view;
}

/// All of it or none.
Result<> applyPatch(const Json& patch, const config::Settings& settings, const Path& file,
                    const auth::Caller& caller) {
  const auto isKnown = [](std::string_view driver) { return drivers::findDriver(driver) != nullptr; };
  T3_LET(document, config::SettingsDocument::read(file, settings.policy, isKnown));
  const Json view = settingsView(settings, file);
  const std::string before = document.text;
  for (const auto& [key, value] : patch.items()) {
    const auto* known = std::ranges::find(changeableKeys, key);
    if (known == changeableKeys.end() && view.contains(key) && view[key] == value) {
      continue;
    }
    if (known == changeableKeys.end() ||
        (key == baseDirectoryKey && (!value.is_string() || dumpJson(value).size() > 4096))) {
      return invalid(
          "A client cannot change {}, so nothing was changed. Use `t3 config` on the daemon's machine.",
          ellipsize(oneLine(key), 80));
    }
    if (known >= changeableKeys.begin() + 2 && !caller.may(Right::ChangeSettings)) {
      return invalid("Changing {} needs the scope settings:write, so nothing was changed. Pair again.", key);
    }
    if (key != baseDirectoryKey && !config::isPreference(key) && !caller.may(Right::UseTerminal) &&
        !caller.may(Right::Maintain)) {
      return invalid("Changing {} needs the scope terminal:operate too, so nothing was changed. Pair again.",
                     key);
    }
    const auto text = onlyIf(!value.is_null() || key == "sidebarAutoSettleAfterDays",
                             value.is_string() ? value.get<std::string>() : dumpJson(value));
    T3_LET(changed, key == baseDirectoryKey ? config::withMember(document.text, {key}, value)
                                            : document.with(key, text, std::nullopt));
    document.text = std::move(changed);
  }
  // It may be a link into someone's dotfiles.
  return document.text == before ? Result<>() : replaceFile(realPath(file), document.text);
}

/// Tells every client, and gives what they are shown now.
Async<Result<Json>> changeClientSettings(Call& call, std::function<Result<>()> work) {
  T3_CO_TRY(co_await call.engine.loop().offload(engine::Pool::Chores, "settings", std::move(work)));
  call.engine.feed().publishProviders();
  co_return co_await readClientSettings(call.services, call.caller);
}

Reply<GetSettings> getSettings(Call& call) {
  T3_CO_LET(now, co_await readClientSettings(call.services, call.caller));
  co_return std::move(now["settings"]);
}

Reply<UpdateSettings> updateSettings(Call& call, const SettingsPatch& args) {
  const auto settings = call.engine.settings();
  const Path file = call.engine.layout().settings();

  T3_CO_LET(now, co_await changeClientSettings(
                     call, [&] { return applyPatch(args.patch, *settings, file, call.caller); }));
  co_return std::move(now["settings"]);
}

Reply<UpsertKeybinding> changeKeybinding(Call& call, const KeybindingChange& args) {
  const Path file = keybindingsFile(call.engine.layout());
  const Json removed = encode(args.replace.value_or(args.rule));
  const Json added = call.operation == UpsertKeybinding::spec.name ? encode(args.rule) : Json();
  T3_CO_LET(now,
            co_await changeClientSettings(call, [&] { return changeKeybindings(file, removed, added); }));
  now.erase("settings");
  now.erase("availableEditors");
  co_return std::move(now);
}

} // namespace

Async<Result<Json>> readClientSettings(workflows::Services& services, auth::Caller caller) {
  const auto settings = services.engine.settings();
  const config::Layout& layout = services.engine.layout();
  const bool hasEditors = mayOpenEditor(services, caller);
  co_return co_await services.engine.loop().offload(engine::Pool::Reads, {}, [&]() -> Result<Json> {
    Json all = readKeybindings(keybindingsFile(layout));
    all["settings"] = settingsView(*settings, layout.settings());
    all["availableEditors"] = hasEditors ? installedEditors() : Json::array();
    return all;
  });
}

Handlers settingsMethods() {
  return {serve<GetSettings, getSettings>(), serve<UpdateSettings, updateSettings>(),
          serve<UpsertKeybinding, changeKeybinding>(), serve<RemoveKeybinding, changeKeybinding>()};
}

} // namespace t3::t3compat
