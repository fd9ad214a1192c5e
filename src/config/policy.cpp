#include "t3/config/policy.hpp"

#include "keys.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/config/edited_json.hpp"
#include "t3/config/provider_names.hpp"
#include "t3/config/settings.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

namespace t3::config {
namespace {

Result<> checkSettings(const Setting& settings) {
  T3_LET(paths, settings.names());
  for (const std::string& path : paths) {
    bool locked = false;
    T3_TRY(settings.at(path).checkKeys({"value", "locked"}));
    T3_TRY(settings.at(path).at("locked").readInto(locked));
    if (path.starts_with("observability") || std::ranges::count(split(path, '.'), "") > 0 ||
        split(path, '.').size() > 8) {
      return settings.at(path).mustBe("the path of a setting that a policy can hold");
    }
    if (!settings.at(path).json.contains("value")) {
      return settings.at(path).at("value").mustBe("set");
    }
  }
  return {};
}

Result<> checkInstances(const Setting& instances) {
  // The entry's name is the driver, and the program's keys may also stand outside `config`.
  std::vector<std::string> known = namesOf(instanceKeys());
  std::ranges::replace(known, "driver", "locked");
  std::ranges::copy(namesOf(programKeys()), std::back_inserter(known));
  T3_LET(drivers, instances.names());
  for (const std::string& driver : drivers) {
    bool locked = false;
    T3_TRY(instances.at(driver).checkKeys(known));
    T3_TRY(instances.at(driver).at("locked").readInto(locked));
    T3_TRY(instances.at(driver).at("config").checkObject());
  }
  return {};
}

using PolicyKey = Key<Policy>;

/// One that `applyTo` takes from the document, or that t3d has no use for.
PolicyKey checked(std::string_view name, Result<> (*check)(const Setting&) = nullptr) {
  return {.name = name, .read = [check](const Setting& setting, Policy&) {
            return check != nullptr ? check(setting) : Result<>();
          }};
}

/// An object in which an unknown key is an error.
PolicyKey closed(std::string_view name, const Keys<Policy>& keys) {
  const auto read = [keys](const Setting& object, Policy& policy) -> Result<> {
    T3_TRY(object.checkKeys(namesOf(keys)));
    for (const PolicyKey& each : keys) {
      T3_TRY(each.read(object.at(each.name), policy));
    }
    return {};
  };
  return {.name = name, .read = read};
}

/// Elsewhere null means "not set", but a template that left a limit out must not lift it.
PolicyKey limit(PolicyKey declared) {
  declared.read = [read = declared.read](const Setting& setting, Policy& policy) {
    return setting.isNull ? setting.mustBe("given a value, or left out") : read(setting, policy);
  };
  return declared;
}

PolicyKey declarePolicy() {
  using S = Policy;
  const auto drivers = listOf(plain<std::string>().map(driverNamed));
  const auto isFlag = [](const Setting& setting) {
    bool allowed = true;
    return setting.readInto(allowed);
  };
  const auto isFirst = [](const Setting& version) {
    return version.json == 1 ? Result<>() : version.mustBe("1");
  };
  const auto setName = [](S& policy, const std::string& name) {
    policy.identity->organization = oneLine(name);
  };
  const Keys<S> limits{
      limit(key("maxRuntimeMode", &S::maxRuntimeMode, plain<core::RuntimeMode>(), "")),
      limit(closed("providers", {limit(key("allowedDrivers", &S::allowedDrivers, drivers, "")),
                                 checked("instances", checkInstances)})),
      limit(key("clients", &S::clients, plain<std::vector<ClientKind>>(), "")),
      limit(key("webhookTasks", &S::webhookTasks, plain<bool>(), "")),
      limit(key("connect", &S::connect, plain<bool>(), "")),
      checked("previewTunnel", isFlag),
      // t3d has none of these features.
      checked("browserCookieImport", isFlag),
      checked("worktreeLayoutCommands", isFlag),
      checked("telemetry", isFlag),
      closed("updates", {checked("mode"), checked("feedUrl"), checked("allowNightly")}),
  };
  return closed("",
                {checked("$schema"), customKey<S>("organization", trimmedText().required("set"), "", setName),
                 key("supportUrl", &S::supportUrl, trimmedText(), ""), checked("schemaVersion", isFirst),
                 checked("settings", checkSettings), closed("limits", limits)});
}

/// The value at this path, made if need be. What stands in its way gives way.
Json& reach(Json& root, std::string_view path) {
  Json* at = &root;
  for (const std::string_view name : split(path, '.')) {
    *at = at->is_object() ? std::move(*at) : Json::object();
    at = &(*at)[std::string(name)];
  }
  return *at;
}

bool hasPath(const Json& root, std::string_view path) {
  const Json* at = &root;
  return std::ranges::all_of(split(path, '.'), [&](std::string_view name) {
    return std::exchange(at, &member(*at, name))->contains(name);
  });
}

void put(Json& root, std::string_view path, const Json& value, bool locked) {
  if (locked || !hasPath(root, path)) {
    reach(root, path) = value;
  }
}

/// A path below an instance may have a provider's plain name for the id.
std::string withInstanceId(const std::string& path, const Json& instances) {
  std::vector<std::string_view> names = split(path, '.');
  if (names.size() < 2 || names[0] != "providerInstances") {
    return path;
  }
  const std::string id = instances.contains(names[1]) ? std::string(names[1]) : driverNamed(names[1]);
  names[1] = id;
  return fmt::format("{}", fmt::join(names, "."));
}

void applyToInstance(Json& instance, const Json& fields) {
  const bool locked = flagAt(fields, "locked");
  const auto ofProgram = namesOf(programKeys());
  for (const auto& [name, value] : fields.items()) {
    if (name != "locked" && name != "config") {
      put(instance, std::ranges::count(ofProgram, name) > 0 ? "config." + name : name, value, locked);
    }
  }
  for (const auto& [name, value] : member(fields, "config").items()) {
    put(instance, "config." + name, value, locked);
  }
}

void freezeProgram(Json& instance) {
  if (instance.is_object()) {
    instance.erase("environment");
  }
  for (const std::string& key : namesOf(programKeys())) {
    if (member(instance, "config").is_object()) {
      instance["config"].erase(key);
    }
  }
}

Result<> checkOnlyRootWrites(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    return systemFailure("Cannot read " + path.string());
  }
  if (status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return invalid(
        "{0} may be written by someone other than root. As root, run `chown root {0}; chmod go-w {0}`.",
        path.string());
  }
  return {};
}

} // namespace

bool Policy::allows(ClientKind client) const {
  return !clients || std::ranges::count(*clients, client) > 0;
}

bool Policy::allowsDriver(std::string_view driver) const {
  return !allowedDrivers || std::ranges::count(*allowedDrivers, driver) > 0;
}

std::unexpected<Error> Policy::forbid(std::string_view what) const {
  return fail(ErrorCode::CapabilityDenied, "The policy of {} does not allow {}. Ask its administrator{}.",
              identity.value().organization, what, supportUrl ? ": " + *supportUrl : "");
}

void Policy::applyTo(Json& settings) const {
  if (!document) {
    return;
  }
  // A rule that allows would do what a higher mode does.
  if (maxRuntimeMode.value_or(core::RuntimeMode::FullAccess) < core::RuntimeMode::FullAccess &&
      member(settings, "approvalRules").is_array()) {
    for (Json& rule : settings["approvalRules"]) {
      if (textAt(rule, "decision") == "allow") {
        rule["decision"] = "ask";
      }
    }
  }
  Json& instances = settings["providerInstances"];
  for (Json& instance : instances) {
    if (maxRuntimeMode) {
      freezeProgram(instance);
    }
  }
  for (const auto& [name, fields] :
       member(member(member(*document, "limits"), "providers"), "instances").items()) {
    const std::string driver = driverNamed(name);
    put(instances, driver, Json::object(), false);
    for (const auto& [id, instance] : instances.items()) {
      const std::string_view own = trim(textAt(instance, "driver"));
      if (driverNamed(own.empty() ? std::string_view(id) : own) == driver) {
        applyToInstance(instance, fields);
      }
    }
  }
  for (const auto& [path, entry] : member(*document, "settings").items()) {
    const bool locked = flagAt(entry, "locked");
    put(settings, withInstanceId(path, member(settings, "providerInstances")), member(entry, "value"),
        locked);
    // An instance of the user's that has the plain name for its id must not draw a lock off the usual one.
    put(settings, withInstanceId(path, Json()), member(entry, "value"), locked);
    for (Json& project : settings["projectSettingsOverrides"]) {
      if (locked && hasPath(project, path)) {
        reach(project, path) = member(entry, "value");
      }
    }
  }
  if (!connect || !webhookTasks) {
    settings.erase("relay");
  }
}

Result<Policy> parsePolicy(std::string_view text, const Path& source) {
  const auto read = [&]() -> Result<Policy> {
    T3_LET(json, parseEditedJson(text));
    T3_TRY(checkKeysAreUnique(text));
    Policy policy{.identity = PolicyIdentity{source.string(), "", toHex(sha256(dumpJson(json)))},
                  .document = std::make_shared<const Json>(json)};
    T3_TRY(declarePolicy().read({json}, policy));
    T3_LET(settings, parseSettings("", {}, policy));
    for (const UnreadKey& unread : settings.unreadKeys) {
      T3_TRY(unread.kind == UnreadKey::Kind::Restriction ? invalid("{}", unread.message) : Result<>());
    }
    policy.unreadKeys = std::move(settings.unreadKeys);
    return policy;
  };
  auto policy = read();
  return policy ? std::move(policy)
                : invalid("Fix the policy {}: {}", source.string(), policy.error().message);
}

Result<Policy> loadPolicy() {
  const Path file(policyFile);
  if (struct stat status{}; lstat(file.c_str(), &status) != 0 && errno == ENOENT) {
    return Policy{};
  }
  T3_TRY(checkOnlyRootWrites(file.parent_path()));
  T3_TRY(checkOnlyRootWrites(file));
  T3_LET(text, readFile(file, 1U << 20U));
  return parsePolicy(text, file);
}

} // namespace t3::config
