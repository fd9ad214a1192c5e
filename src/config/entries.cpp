#include "t3/config/entries.hpp"

#include "keys.hpp"

#include "t3/base/names.hpp"
#include "t3/base/text.hpp"
#include "t3/config/edited_json.hpp"
#include "t3/config/provider_names.hpp"
#include "t3/config/schema.hpp"

#include <fmt/format.h>

#include <set>

namespace t3::config {
namespace {

constexpr std::string_view overridesName = "projectSettingsOverrides";
constexpr std::string_view instancesName = "providerInstances";
constexpr const char* hiddenText = "(hidden)";

const Json& wholeSchema() {
  static const Json schema = settingsSchema();
  return schema;
}

struct DeclaredKey {
  KeyPath path;
  const Json* schema = &wholeSchema();
};

KeyPath extended(KeyPath path, const KeyPath& more) {
  path.insert(path.end(), more.begin(), more.end());
  return path;
}

std::string dottedPath(const KeyPath& path) {
  return fmt::format("{}", fmt::join(path, "."));
}

const Json& valueAt(const Json& root, const KeyPath& path) {
  const Json* at = &root;
  for (const std::string& name : path) {
    at = &member(*at, name);
  }
  return *at;
}

bool takesType(const Json& schema, const char* type) {
  const Json& types = member(schema, "type");
  return types == type || std::find(types.begin(), types.end(), type) != types.end();
}

/// `rest` is dotted. The user's own names, such as a host's, may have dots too.
Result<DeclaredKey> findDeclared(const DeclaredKey& above, std::string_view rest) {
  const Json& known = member(*above.schema, "properties");
  const Json& entry = member(*above.schema, "additionalProperties");
  const auto descend = [&](std::size_t dot, const Json& schema) {
    const DeclaredKey inner{extended(above.path, {std::string(rest.substr(0, dot))}), &schema};
    return dot == std::string_view::npos ? inner : findDeclared(inner, rest.substr(dot + 1));
  };
  const std::string name(rest.substr(0, rest.find('.')));
  if (known.contains(name)) {
    return descend(rest.find('.'), known[name]);
  }
  for (const auto& [alias, key] : presetAliases) {
    if (rest == alias && above.path.size() > 1 && above.path.end()[-2] == "presets") {
      return findDeclared(above, key);
    }
  }
  if (entry.is_object() && !name.empty()) {
    for (std::size_t dot = rest.find('.'); dot != std::string_view::npos; dot = rest.find('.', dot + 1)) {
      if (auto found = descend(dot, entry)) {
        return found;
      }
    }
    const bool namesLackDots = above.path.back() == "presets" || above.path.back() == instancesName ||
                               above.path.back() == overridesName;
    return descend(namesLackDots ? rest.find('.') : std::string_view::npos, entry);
  }
  const std::string parent = dottedPath(above.path);
  const auto nearest = nearestName(name, namesIn(known));
  return invalid("There is no setting {}. {}", dottedKey(parent, name),
                 nearest              ? fmt::format("Did you mean {}?", dottedKey(parent, *nearest))
                 : above.path.empty() ? "`t3 config list` shows them."
                 : known.is_object()  ? fmt::format("The keys there are {}.", fmt::join(namesIn(known), ", "))
                                      : fmt::format("{} is set as a whole.", parent));
}

bool isPerProject(const KeyPath& path) {
  return flagAt(wholeSchema()["properties"][path.front()], "x-perProject");
}

/// With an instance's id as `root` has it, where the path has one of its other names.
KeyPath withInstanceIn(const Json& root, KeyPath path) {
  const Json& instances = member(root, instancesName);
  if (path.size() > 1 && path[0] == instancesName && !instances.contains(path[1])) {
    path[1] = driverNamed(path[1]);
    for (const std::string& id : instances.contains(path[1]) ? KeyPath() : namesIn(instances)) {
      path[1] = driverNamed(id) == path[1] && !instances[id].contains("driver") ? id : path[1];
    }
  }
  return path;
}

/// With the word that `root` has for a preset's key.
KeyPath withAliasIn(const Json& root, KeyPath path) {
  const Json& parent = valueAt(root, {path.begin(), path.end() - 1});
  for (const auto& [alias, key] : presetAliases) {
    if (path.back() == key && parent.contains(alias) && !parent.contains(key)) {
      path.back() = alias;
    }
  }
  return path;
}

Json underPolicy(Json root, const Policy& policy) {
  renameInstances(root);
  renamePresetKeys(root);
  policy.applyTo(root);
  return root;
}

/// Whether this value would hold if the file had it.
bool policyAllows(const Policy& policy, Json root, const KeyPath& path, const Json& value) {
  if (!policy.document) {
    return true;
  }
  Json* at = &root;
  for (const std::string& name : path) {
    *at = at->is_object() ? std::move(*at) : Json::object();
    at = &(*at)[name];
  }
  *at = value;
  const Json applied = underPolicy(std::move(root), policy);
  const Json& result = valueAt(applied, withInstanceIn(applied, path));
  // It may add its defaults to an object.
  Json merged = result;
  merged.merge_patch(value);
  return merged == result;
}

bool hasHiddenPart(const Json& schema) {
  return flagAt(schema, "writeOnly") || (schema.is_object() && std::ranges::any_of(schema, hasHiddenPart));
}

/// Leaves out what is not declared, since that may be a secret too.
Json shownValue(const Json& value, const Json& schema) {
  if (value.is_null() || flagAt(schema, "writeOnly")) {
    return value.is_null() ? value : Json(hiddenText);
  }
  if (value.is_array() && takesType(schema, "array")) {
    return mapped(value, [&](const Json& element) { return shownValue(element, member(schema, "items")); });
  }
  if (value.is_object() && schema.contains("properties")) {
    Json shown = Json::object();
    for (const std::string& name : namesIn(value)) {
      if (schema["properties"].contains(name)) {
        shown[name] = shownValue(value[name], schema["properties"][name]);
      }
    }
    return shown;
  }
  return hasHiddenPart(schema) ? Json(hiddenText) : value;
}

/// As settings.json would have it.
Json sharedValues(const ProjectFile& file) {
  Json values{{"defaultThreadEnvMode", encode(file.defaultThreadEnvMode)},
              {"worktreeSubmodules", encode(file.worktreeSubmodules)},
              {"verifyProtect", file.verifyProtect.empty() ? Json() : encode(file.verifyProtect)},
              {"defaultVerify", encode(file.defaultVerify)}};
  for (const auto& [name, preset] : file.presets) {
    values["presets"][name] = {
        {"prompt", encode(preset.prompt)},
        {"provider", encode(preset.provider)},
        {"model", encode(preset.model)},
        {"runtimeMode", encode(preset.runtimeMode)},
        {"interactionMode", encode(preset.interactionMode)},
        {"worktree", encode(preset.worktree)},
        {"verify", encode(preset.verify)},
        {"budget", encode(preset.budget)},
        {"maxTokens", encode(preset.maxTokens)},
        {"deadline", preset.deadline ? Json(fmt::format("{}ms", preset.deadline->count())) : Json()}};
  }
  return values;
}

/// Finds each key's value in the layers.
class EntryWalk {
public:
  EntryWalk(const Json& own, const Policy& policy, const std::optional<core::ProjectId>& project,
            const ProjectFile& shared)
      : policy_(policy), own_(underPolicy(own, {})), applied_(underPolicy(own, policy)),
        shared_(sharedValues(shared)) {
    if (project) {
      layers_.push_back({"project", &applied_, {std::string(overridesName), project->value}});
    }
    layers_.push_back({"settings", &applied_});
    // A preset of the user's takes the place of the repository's.
    for (const Layer& layer : layers_) {
      for (const std::string& name : namesIn(valueAt(applied_, extended(layer.prefix, {"presets"})))) {
        shared_["presets"][name] = nullptr;
      }
    }
    layers_.push_back({"t3.json", &shared_});
  }
  EntryWalk(const EntryWalk&) = delete;

  std::vector<SettingEntry> below(DeclaredKey key) {
    key.path = withInstanceIn(applied_, key.path);
    walk(key, true);
    if (entries_.empty()) {
      add(key, true);
    }
    return std::move(entries_);
  }

private:
  struct Layer {
    std::string_view name;
    const Json* values;
    KeyPath prefix;
  };

  /// Below one of the user's own names, only what is set is listed.
  void walk(const DeclaredKey& key, bool evenIfUnset) {
    const Json& known = member(*key.schema, "properties");
    const Json& entry = member(*key.schema, "additionalProperties");
    if (known.is_object() && arrayAt(*key.schema, "required").empty()) {
      for (const auto& [name, schema] : known.items()) {
        walk({extended(key.path, {name}), &schema}, evenIfUnset);
      }
      return;
    }
    std::set<std::string> names;
    for (const Layer& layer : entry.is_object() ? layers_ : std::vector<Layer>()) {
      std::ranges::move(namesIn(valueAt(*layer.values, extended(layer.prefix, key.path))),
                        std::inserter(names, names.end()));
    }
    for (const std::string& name : names) {
      walk({extended(key.path, {name}), &entry}, false);
    }
    if (names.empty()) {
      add(key, evenIfUnset);
    }
  }

  void add(const DeclaredKey& key, bool evenIfUnset) {
    SettingEntry entry{.key = dottedPath(key.path), .description = textAt(*key.schema, "description")};
    for (const Layer& layer : layers_) {
      const KeyPath path = extended(layer.prefix, key.path);
      const Json& value = valueAt(*layer.values, path);
      const bool isShared = layer.values == &shared_;
      const bool addsUp = key.path.front() == "sandbox" || (isShared && key.path.front() == "verifyProtect");
      // Here null is a value, and means never.
      const bool saysNull = entry.key == "sidebarAutoSettleAfterDays" && layer.prefix.empty() &&
                            layer.values->contains(entry.key);
      if ((value.is_null() && !saysNull) || (!layer.prefix.empty() && !isPerProject(key.path))) {
        continue;
      }
      const bool isPolicy =
          !isShared && (value != valueAt(own_, path) || !policyAllows(policy_, own_, path, "(another)"));
      const std::string source(isPolicy ? "policy" : layer.name);
      if (entry.source.empty()) {
        entry.value = value;
        entry.source = source;
      } else if (addsUp && value.is_array() && entry.value.is_array()) {
        entry.value.insert(entry.value.end(), value.begin(), value.end());
        entry.source += "+" + source;
      }
    }
    if (entry.source.empty() && !evenIfUnset) {
      return;
    }
    entry.value =
        entry.source.empty() ? member(*key.schema, "default") : shownValue(entry.value, *key.schema);
    entry.source = entry.source.empty() ? "default" : entry.source;
    entries_.push_back(std::move(entry));
  }

  const Policy& policy_;
  Json own_;
  Json applied_;
  Json shared_;
  /// The first that has a value counts.
  std::vector<Layer> layers_;
  std::vector<SettingEntry> entries_;
};

Result<Json> typedValue(const DeclaredKey& key, const std::string& text) {
  if (trim(text).empty()) {
    return invalid("The value is blank. To remove the key, use `t3 config unset`.");
  }
  const Json& schema = *key.schema;
  const auto json = parseJson(text);
  const char* type = !json                ? ""
                     : json->is_array()   ? "array"
                     : json->is_number()  ? (takesType(schema, "integer") ? "integer" : "number")
                     : json->is_boolean() ? "boolean"
                                          : "";
  if (takesType(schema, "string")) {
    return takesType(schema, type) ? *json : Json(text);
  }
  if (!json && (trim(text).starts_with('[') || trim(text).starts_with('{'))) {
    return invalid("The value of {} is not valid JSON. Check its quotes and commas.", dottedPath(key.path));
  }
  if (takesType(schema, "array") && takesType(member(schema, "items"), "string") &&
      !takesType(schema, type)) {
    return Json::array({text});
  }
  if (schema.contains("properties") && !(json && json->is_object())) {
    return invalid("{} takes a JSON object. Give one, or set one of its keys: {}.",
                   dottedKey("", dottedPath(key.path)), fmt::join(namesIn(schema["properties"]), ", "));
  }
  return json.value_or(Json(text));
}

/// A secret that is given as it is shown stays as it is.
Result<Json> withKeptSecrets(Json value, const Json& stored, const Json& schema) {
  for (const std::string& name : namesIn(value)) {
    if (value[name] == hiddenText && flagAt(member(member(schema, "properties"), name), "writeOnly")) {
      if (member(stored, name).is_null()) {
        return invalid("No {} is stored there, so none can be kept. Give its value.", name);
      }
      value[name] = stored[name];
    }
  }
  if (dumpJson(value).contains(dumpJson(Json(hiddenText)))) {
    return invalid("{} stands for a secret, and would replace it. Give the secret, or change only the key or "
                   "the entry that you mean.",
                   hiddenText);
  }
  return value;
}

/// What the key is to hold. Nothing removes it.
Result<std::optional<Json>> wantedValue(const DeclaredKey& key, const Json& stored,
                                        const std::optional<std::string>& text,
                                        std::optional<std::int64_t> entry) {
  if (!entry) {
    if (!text) {
      return std::nullopt;
    }
    T3_LET(given, typedValue(key, *text));
    T3_LET(whole, withKeptSecrets(std::move(given), stored, *key.schema));
    return std::optional<Json>(std::in_place, std::move(whole));
  }
  if (!takesType(*key.schema, "array")) {
    return invalid("{} is no list. Leave out entry.", dottedPath(key.path));
  }
  Json list = stored.is_array() ? stored : Json::array();
  const auto index = static_cast<std::size_t>(*entry);
  if (index >= list.size() + (text ? 1 : 0)) {
    return invalid("{} has no entry {}. Read it again.", dottedPath(key.path), index);
  }
  if (text) {
    T3_LET(one, wantedValue({key.path, &member(*key.schema, "items")}, list[index], text, std::nullopt));
    list[index] = std::move(one.value());
  } else {
    list.erase(index);
  }
  return list.empty() ? std::optional<Json>() : std::optional<Json>(std::in_place, std::move(list));
}

/// A change may bring no key that would be ignored.
Result<> checkChangedText(const SettingsDocument& before, const std::string& text) {
  const auto settings = parseSettings(text, before.knownDriver, before.policy);
  if (!settings) {
    return invalid("{} Nothing was changed.", settings.error().message);
  }
  const auto unread =
      parseSettings(before.text, before.knownDriver, before.policy).value_or(Settings{}).unreadKeys;
  for (const UnreadKey& each : settings->unreadKeys) {
    if (each.kind != UnreadKey::Kind::T3Code &&
        findBy(unread, each.message, &UnreadKey::message) == nullptr) {
      return invalid("{} Nothing was changed.", each.message);
    }
  }
  return {};
}

Result<Json> parseDocument(const std::string& text) {
  auto json = parseEditedJson(text);
  return json ? std::move(json)
              : invalid("Fix settings.json, with `t3 config edit`: {}", json.error().message);
}

} // namespace

Result<SettingsDocument> SettingsDocument::read(const Path& file, Policy policy, KnownDriver knownDriver) {
  T3_LET(text, readIfPresent(file));
  return SettingsDocument{std::move(text), std::move(policy), std::move(knownDriver)};
}

Result<std::vector<SettingEntry>> SettingsDocument::entries(std::string_view key,
                                                            const std::optional<core::ProjectId>& project,
                                                            const ProjectFile& shared) const {
  T3_LET(declared, key.empty() ? DeclaredKey{} : findDeclared({}, key));
  T3_LET(own, parseDocument(text));
  auto found = EntryWalk(own, policy, project, shared).below(declared);
  std::erase_if(found, [&](const SettingEntry& entry) {
    return project && key.empty() && entry.key.starts_with(overridesName);
  });
  return found;
}

Result<std::string> SettingsDocument::with(std::string_view key, const std::optional<std::string>& value,
                                           const std::optional<core::ProjectId>& project,
                                           std::optional<std::int64_t> entry) const {
  T3_LET(declared, findDeclared({}, key));
  T3_LET(own, parseDocument(text));
  if (project && !isPerProject(declared.path)) {
    return invalid("{} is the same for all projects. Leave out --project.", declared.path.front());
  }
  const KeyPath path = project ? extended({std::string(overridesName), project->value}, declared.path)
                               : withInstanceIn(own, declared.path);
  T3_LET(wanted, wantedValue(declared, valueAt(own, path), value, entry));
  if (wanted && !policyAllows(policy, own, path, *wanted)) {
    return policy.forbid("that value of " + dottedKey("", key));
  }
  const auto mode = path.back() == "defaultRuntimeMode" || path.back() == "runtimeMode"
                        ? enumFromName<core::RuntimeMode>(value.value_or(""))
                        : std::nullopt;
  if (policy.maxRuntimeMode && mode > policy.maxRuntimeMode) {
    return policy.forbid(fmt::format("the mode {}", nameOf(*mode)));
  }
  // An instance with no keys is still an instance.
  const KeyPath written = withAliasIn(own, path);
  T3_LET(changed, wanted ? withMember(text, written, *wanted)
                         : withoutMember(text, written, path[0] == instancesName ? 2 : 0));
  T3_TRY(checkChangedText(*this, changed));
  return std::move(changed);
}

bool holdsSecret(std::string_view key) {
  const auto declared = findDeclared({}, key);
  return declared && hasHiddenPart(*declared->schema);
}

bool isPreference(std::string_view key) {
  static const std::set<std::string_view> preferences{"autoResumeLimitedThreads",
                                                      "branchNamePrefix",
                                                      "continueThreadsAfterServerUpdate",
                                                      "defaultModelSelection",
                                                      "defaultThreadEnvMode",
                                                      "limitFallbacks",
                                                      "loadBalancingWeights",
                                                      "newWorktreesStartFromOrigin",
                                                      "sidebarAutoSettleAfterDays",
                                                      "sidebarAutoSettleOnMerge",
                                                      "snoozeLimitedThreads",
                                                      "worktreeSubmodules"};
  const KeyPath path = findDeclared({}, key).value_or(DeclaredKey{}).path;
  return !path.empty() && preferences.contains(path[path.size() > 2 && path[0] == overridesName ? 2 : 0]);
}

} // namespace t3::config
