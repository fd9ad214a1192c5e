#include "t3/config/settings.hpp"

#include "keys.hpp"

#include "t3/base/names.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/config/edited_json.hpp"
#include "t3/config/provider_names.hpp"
#include "t3/config/schema.hpp"

namespace t3::config {
namespace {

/// Nothing of an instance is used if its driver is unknown.
std::optional<UnreadKey> checkDriver(const std::string& id, const std::string& driver, const Json& entry,
                                     const KnownDriver& knownDriver) {
  using enum UnreadKey::Kind;
  constexpr auto t3CodeDrivers =
      std::to_array<std::string_view>({"acpRegistry", "antigravity", "fx", "muse", "pi"});
  const auto nearest = nearestName(driver, namedDrivers());
  if (knownDriver ? knownDriver(driver) : nearest.value_or(driver) == driver) {
    return std::nullopt;
  }
  const std::string key = dottedKey("providerInstances", id);
  const std::string fault = fmt::format("{} is not used: t3d has no driver {}.", key, dottedKey("", driver));
  if (std::ranges::count(t3CodeDrivers, driver) > 0) {
    return UnreadKey{T3Code, key, fault};
  }
  // Under a misspelt id, what was meant for the usual instance does not bind it.
  return UnreadKey{
      nearest && id == driver && restricts("", entry) ? Restriction : Unknown, key,
      fault + (nearest ? fmt::format(" Did you mean {}?", *nearest) : " Set its driver, or remove it.")};
}

/// An instance's own id comes before a plain name.
void resolveInstanceIds(Json& value, const Json& instances) {
  if (const auto id = optionalTextAt(value, "instanceId"); id && member(instances, *id).is_null()) {
    value["instanceId"] = driverNamed(*id);
  }
  for (auto inner = value.begin(); value.is_structured() && inner != value.end(); ++inner) {
    resolveInstanceIds(*inner, instances);
  }
}

} // namespace

void renameInstances(Json& root) {
  Json& instances = root["providerInstances"];
  for (const std::string& name : namesIn(instances)) {
    if (const std::string id = driverNamed(name);
        trim(textAt(instances[name], "driver")).empty() && !instances.contains(id)) {
      instances[id] = instances[name];
      instances.erase(name);
    }
  }
}

void renamePresetKeys(Json& root) {
  const auto renameIn = [](Json& holder) {
    for (const std::string& name : namesIn(member(holder, "presets"))) {
      Json& preset = holder["presets"][name];
      for (const auto& [alias, key] : presetAliases) {
        if (preset.contains(alias) && !preset.contains(key)) {
          preset[std::string(key)] = Json(member(preset, alias));
          preset.erase(std::string(alias));
        }
      }
    }
  };
  renameIn(root);
  for (const std::string& id : namesIn(member(root, "projectSettingsOverrides"))) {
    renameIn(root["projectSettingsOverrides"][id]);
  }
}

std::string hostOf(std::string_view urlOrAuthority) {
  std::string_view host = trim(urlOrAuthority);
  host.remove_prefix(host.contains("://") ? host.find("://") + 3 : 0);
  host = host.substr(0, host.find_first_of("/?#"));
  if (host.starts_with('[')) {
    return lowerAscii(host.substr(1, host.find(']') - 1));
  }
  host = host.substr(0, host.find(':') == host.rfind(':') ? host.find(':') : host.size());
  return lowerAscii(host.substr(0, host.size() - (host.ends_with('.') ? 1 : 0)));
}

std::optional<std::string> hostPatternOf(std::string_view text) {
  std::string host = lowerAscii(trim(text));
  if (const std::size_t scheme = host.find("://"); scheme != std::string::npos) {
    host.erase(0, scheme + 3);
    host.erase(std::min(host.find('/'), host.size()));
  }
  const std::string_view name = std::string_view(host).substr(host.starts_with("*.") ? 2 : 0);
  const bool isPlain =
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") == std::string::npos;
  return isPlain && !hostOf(name).empty() && name.size() <= 260 ? std::optional(host) : std::nullopt;
}

std::vector<std::string> warningsOf(const std::vector<UnreadKey>& keys, std::string_view file) {
  std::vector<std::string> warnings;
  for (const UnreadKey& unread : keys) {
    if (unread.kind != UnreadKey::Kind::T3Code) {
      warnings.push_back(fmt::format("{}: {}", file, unread.message));
    }
  }
  return warnings;
}

std::string noProjectWarning(const core::ProjectId& id) {
  return fmt::format(
      "settings.json: {} is not used: no project has that id. `t3 project list --json` gives the ids.",
      dottedKey("projectSettingsOverrides", id.value));
}

const ThreadDefaults& Settings::defaultsFor(const core::ProjectId& project) const {
  const auto found = projectDefaults.find(project);
  return found == projectDefaults.end() ? threadDefaults : found->second;
}

Result<Settings> parseSettings(std::string_view text, const KnownDriver& knownDriver, const Policy& policy) {
  T3_LET(json, parseEditedJson(text));
  renameInstances(json);
  renamePresetKeys(json);
  policy.applyTo(json);
  resolveInstanceIds(json, member(json, "providerInstances"));
  Settings settings{.policy = policy};
  for (const std::string& id : namesIn(json["providerInstances"])) {
    Json& entry = json["providerInstances"][id];
    const std::string_view named = trim(textAt(entry, "driver"));
    const auto unread =
        checkDriver(id, driverNamed(named.empty() ? std::string_view(id) : named), entry, knownDriver);
    if (unread && entry.is_object()) {
      settings.unreadKeys.push_back(*unread);
      // An unknown driver's config may hold anything.
      if (knownDriver) {
        entry.erase("config");
      }
    }
  }
  const Key<Settings> declared = declareSettings();
  T3_TRY(declared.read({json}, settings));
  for (const auto& url : {settings.publicUrl, settings.agentOrigin}) {
    if (url) {
      settings.allowedHosts.push_back(*url);
    }
  }
  std::ranges::transform(settings.allowedHosts, settings.allowedHosts.begin(), hostOf);
  std::ranges::move(unreadKeysOf(text, json, *declared.schema), std::back_inserter(settings.unreadKeys));
  std::erase_if(settings.unreadKeys, [&](const UnreadKey& unread) {
    return std::ranges::count(policy.unreadKeys, unread.key, &UnreadKey::key) > 0;
  });
  return settings;
}

Json settingsSchema() {
  Json schema = *declareSettings().schema;
  schema["$schema"] = "http://json-schema.org/draft-07/schema#";
  return schema;
}

Result<ProjectFile> parseProjectFile(std::string_view text) {
  T3_LET(json, parseEditedJson(text));
  renamePresetKeys(json);
  const Keys<ProjectFile> keys = projectFileKeys();
  ProjectFile file;
  for (const Key<ProjectFile>& each : keys) {
    if (const auto read = each.read(Setting{json}.at(each.name), file); !read) {
      return invalid("{} Look from line {} on.", read.error().message,
                     lineOfMember(text, std::string(each.name)));
    }
  }
  file.unreadKeys = unreadKeysOf(text, json, *section("", "", keys).schema);
  return file;
}

std::optional<core::Price> priceOf(const ThreadDefaults& defaults, const core::ModelSelection& model) {
  for (const std::string& name : {model.instanceId + "/" + model.model, model.model, model.instanceId}) {
    if (const auto price = valueIn(defaults.prices, name)) {
      return price;
    }
  }
  return std::nullopt;
}

} // namespace t3::config
