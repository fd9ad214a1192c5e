#include "t3/config/settings.hpp"

#include "sandbox_settings.hpp"
#include "setting.hpp"
#include "worktree_settings.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/names.hpp"
#include "t3/base/text.hpp"
#include "t3/config/edited_json.hpp"
#include "t3/config/layout.hpp"
#include "t3/config/provider_names.hpp"
#include "t3/config/shell_words.hpp"

#include <algorithm>

namespace t3::config {
namespace {

bool isHttpUrl(std::string_view text) {
  if (!text.starts_with("http://") && !text.starts_with("https://")) {
    return false;
  }
  const std::string_view rest = text.substr(text.find("://") + 3);
  return !hostOf(text).empty() && !rest.substr(0, rest.find_first_of("/?#")).contains('@') &&
         std::ranges::none_of(rest, [](unsigned char byte) { return byte <= ' '; });
}

Result<std::optional<std::string>> readUrl(const Setting& setting) {
  T3_LET(value, setting.text());
  if (value && !isHttpUrl(*value)) {
    return setting.mustBe("a URL that starts with http:// or https://, with no space or user name");
  }
  return value;
}

Result<std::optional<std::string>> readBaseUrl(const Setting& setting) {
  T3_LET(url, readUrl(setting));
  return url ? std::optional(url->substr(0, url->find_last_not_of('/') + 1)) : std::nullopt;
}

struct Variable {
  std::string name;
  std::optional<std::string> value;
  bool sensitive = false;
};
T3_FIELDS(Variable, name, value, sensitive)

bool isInstanceId(std::string_view id) {
  const std::string lower = lowerAscii(id);
  return !lower.empty() && lower[0] >= 'a' && lower[0] <= 'z' &&
         lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
}

Result<> readEnvironment(const Setting& setting, ProviderInstance& instance) {
  std::vector<Variable> variables;
  T3_TRY(setting.readInto(variables));
  T3_LET(entries, setting.elements());
  for (std::size_t index = 0; index < variables.size(); ++index) {
    const Setting& entry = entries[index];
    entry.expect({"name", "value", "sensitive"});
    const std::string name{trim(variables[index].name)};
    const auto& value = variables[index].value;
    if (name.empty() || name.contains('=') || name.contains('\0')) {
      return entry.at("name").mustBe("a variable's name, with no = in it");
    }
    if (value && value->contains('\0')) {
      return entry.at("value").mustBe("text without a NUL character");
    }
    if (value) {
      instance.environment[name] = *value;
    }
  }
  return {};
}

Result<> readLauncher(const Setting& config, Launcher& launcher) {
  const Setting words = config.at("launcher");
  if (const auto line = words.text(); line && *line) {
    const auto split = splitShellWords(**line);
    T3_TRY(split ? Result<>() : words.mustBe("shell words with every quote closed"));
    launcher.argv = *split;
  } else if (!line) {
    T3_TRY(words.readInto(launcher.argv));
  }
  T3_TRY(config.at("launcherShell").readInto(launcher.shell));
  T3_TRY(config.at("launcherRemote").readInto(launcher.remote));
  T3_LET(program, config.at("launcherProgram").text());
  launcher.program = program;
  if (launcher.argv.empty() ? launcher.shell || launcher.remote : trim(launcher.argv.front()).empty()) {
    return words.mustBe(R"(a command, like ["ssh", "host"])");
  }
  if (!launcher.argv.empty()) {
    launcher.argv.front() = expandHome(launcher.argv.front());
  }
  return {};
}

Result<> readDriverConfig(const Setting& config, ProviderInstance& instance) {
  T3_TRY(config.checkObject());
  // T3 Code has the switch in both places, and off wins.
  bool enabled = true;
  T3_TRY(config.at("enabled").readInto(enabled));
  instance.enabled = instance.enabled && enabled;
  T3_LET(binaryPath, config.at("binaryPath").text());
  instance.binaryPath = binaryPath ? std::optional(expandHome(*binaryPath)) : std::nullopt;
  T3_LET(homePath, config.at("homePath").folder());
  instance.homePath = homePath;

  T3_LET(launchArgs, config.at("launchArgs").text());
  auto words = splitShellWords(launchArgs.value_or(""));
  if (!words) {
    return config.at("launchArgs").mustBe("shell words with every quote closed");
  }
  instance.launchArgs = std::move(*words);

  T3_TRY(config.at("customModels").readInto(instance.customModels));
  T3_TRY(config.at("stateDirs").readInto(instance.stateDirs));
  for (std::string& folder : instance.stateDirs) {
    folder = expandHome(folder);
  }
  T3_TRY(config.at("command").readInto(instance.command));
  if (!instance.command.empty()) {
    instance.command.front() = expandHome(instance.command.front());
  }
  return readLauncher(config, instance.launcher);
}

Result<ProviderInstance> readInstance(const std::string& id, const Setting& setting,
                                      const KnownDriver& knownDriver) {
  if (!isInstanceId(id)) {
    return setting.mustBe("renamed: an id is a letter, then letters, digits, _ or -");
  }
  T3_TRY(setting.checkObject());
  T3_LET(driver, setting.at("driver").text());
  T3_LET(displayName, setting.at("displayName").text());
  ProviderInstance instance{.id = id, .driver = driverNamed(driver.value_or(id)), .displayName = displayName};
  T3_TRY(setting.at("enabled").readInto(instance.enabled));
  T3_TRY(setting.at("maxConcurrent").readCount(instance.maxConcurrent, 1));
  T3_TRY(setting.at("memoryMax").readBytes(instance.memoryMax));
  T3_TRY(readEnvironment(setting.at("environment"), instance));
  if (const Setting config = setting.at("config"); !knownDriver || knownDriver(instance.driver)) {
    T3_TRY(readDriverConfig(config, instance));
  }
  return instance;
}

/// Nothing of an instance is used if its driver is unknown.
std::optional<UnreadKey> checkDriver(const ProviderInstance& instance, const Json& entry,
                                     const KnownDriver& knownDriver) {
  using enum UnreadKey::Kind;
  constexpr auto t3CodeDrivers =
      std::to_array<std::string_view>({"acpRegistry", "antigravity", "fx", "muse", "pi"});
  const auto nearest = nearestName(instance.driver, namedDrivers());
  if (knownDriver ? knownDriver(instance.driver) : nearest.value_or(instance.driver) == instance.driver) {
    return std::nullopt;
  }
  const std::string key = dottedKey("providerInstances", instance.id);
  const std::string fault =
      fmt::format("{} is not used: t3d has no driver {}.", key, dottedKey("", instance.driver));
  if (std::ranges::count(t3CodeDrivers, instance.driver) > 0) {
    return UnreadKey{T3Code, key, fault};
  }
  // Under a misspelt id, what was meant for the usual instance does not bind it.
  return UnreadKey{
      nearest && instance.id == instance.driver && restricts("", entry) ? Restriction : Unknown, key,
      fault + (nearest ? fmt::format(" Did you mean {}?", *nearest) : " Set its driver, or remove it.")};
}

/// An entry under a driver's plain name, with no other driver, is that driver's usual instance.
void renameInstances(Json& root) {
  const Json given = member(root, "providerInstances");
  for (auto entry = given.begin(); given.is_object() && entry != given.end(); ++entry) {
    Json& instances = root["providerInstances"];
    if (const std::string id = driverNamed(entry.key());
        trim(textAt(*entry, "driver")).empty() && !instances.contains(id)) {
      instances[id] = *entry;
      instances.erase(entry.key());
    }
  }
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

Result<> readModelSelection(const Setting& setting, std::optional<core::ModelSelection>& selection) {
  if (!setting.isSet()) {
    return {};
  }
  T3_TRY(setting.readInto(selection));
  setting.expect({"instanceId"});
  T3_LET(options, setting.at("options").elements());
  for (const Setting& option : options) {
    option.expect({"id", "value"});
  }
  if (!isInstanceId(selection->instanceId)) {
    return setting.at("instanceId").mustBe("the id of a provider instance");
  }
  T3_LET(model, setting.at("model").text());
  selection->model = model.value_or(std::string(core::defaultModel));
  return {};
}

/// `defaults` with what `setting` sets.
Result<ThreadDefaults> readThreadDefaults(const Setting& setting, ThreadDefaults defaults) {
  T3_TRY(setting.checkObject());
  T3_TRY(readModelSelection(setting.at("defaultModelSelection"), defaults.defaultModelSelection));
  T3_TRY(setting.at("defaultRuntimeMode").readInto(defaults.defaultRuntimeMode));
  T3_TRY(setting.at("defaultThreadEnvMode").readInto(defaults.defaultThreadEnvMode));
  T3_TRY(setting.at("newWorktreesStartFromOrigin").readInto(defaults.newWorktreesStartFromOrigin));
  T3_TRY(setting.at("worktreeSubmodules").readInto(defaults.worktreeSubmodules));
  T3_TRY(readScripts(setting.at("defaultProjectScripts"), defaults.defaultProjectScripts));
  T3_TRY(readSandbox(setting.at("sandbox"), defaults.sandbox));
  T3_TRY(setting.at("verifyProtect").readInto(defaults.verifyProtect));
  T3_LET(prefix, setting.at("branchNamePrefix").text());
  if (prefix) {
    // The slash between prefix and name is added later.
    prefix->erase(prefix->find_last_not_of('/') + 1);
    defaults.branchNamePrefix = prefix->empty() ? defaults.branchNamePrefix : *prefix;
  }
  return defaults;
}

Result<> readLimits(const Setting& setting, Limits& limits) {
  T3_TRY(setting.checkObject());
  T3_TRY(setting.at("toolOutputBytes").readCount(limits.toolOutputBytes, 1));
  T3_TRY(setting.at("attachmentBytes").readBytes(limits.attachmentBytes));
  T3_TRY(setting.at("workingAgents").readCount(limits.workingAgents, 1));
  T3_TRY(setting.at("delegationDepth").readCount(limits.delegationDepth, 0));
  T3_TRY(setting.at("openChildren").readCount(limits.openChildren, 1));
  T3_TRY(setting.at("automaticTurns").readCount(limits.automaticTurns, 1));
  T3_TRY(setting.at("agentStartMs").readCount(limits.agentStart, 1));
  return setting.at("agentIdleMs").readCount(limits.agentIdle, 0);
}

Result<> readAutoSettle(const Setting& root, Settings& settings) {
  constexpr std::string_view key = "sidebarAutoSettleAfterDays";
  if (root.has(key)) {
    settings.autoSettleAfter.reset();
  }
  return root.at(key).readDays(settings.autoSettleAfter);
}

Result<> readHosts(const Setting& root, Settings& settings) {
  T3_TRY(root.at("allowedHosts").readInto(settings.allowedHosts));
  T3_LET(publicUrl, readBaseUrl(root.at("publicUrl")));
  T3_LET(agentOrigin, readBaseUrl(root.at("agentOrigin")));
  settings.agentOrigin = agentOrigin;
  settings.publicUrl = publicUrl;
  for (const auto& url : {publicUrl, agentOrigin}) {
    if (url) {
      settings.allowedHosts.push_back(*url);
    }
  }
  std::ranges::transform(settings.allowedHosts, settings.allowedHosts.begin(), hostOf);
  return {};
}

// A misspelt key would make a rule match everything, so here an unknown one is an error.
Result<core::ApprovalRule> readApprovalRule(const Setting& setting) {
  core::ApprovalRule rule;
  T3_TRY(setting.readInto(rule));
  T3_LET(names, setting.names());
  for (const std::string& name : names) {
    if (name != "tool" && name != "command" && name != "path" && name != "decision") {
      return setting.at(name).mustBe("left out: a rule has only tool, command, path and decision");
    }
  }
  if (!setting.at("decision").isSet()) {
    return setting.at("decision").mustBe("one of ask, allow, deny");
  }
  rule.path = rule.path ? std::optional(expandHome(*rule.path)) : std::nullopt;
  return rule;
}

Result<NotificationTarget> readNotificationTarget(const Setting& setting) {
  constexpr std::string_view encoded = "whsec_";
  T3_TRY(setting.checkObject());
  T3_LET(url, readUrl(setting.at("url")));
  T3_LET(secret, setting.at("secret").text());
  if (!url) {
    return setting.at("url").mustBe("set");
  }
  NotificationTarget target{
      *url,
      secret,
      {NotificationEvent::NeedsYou, NotificationEvent::RunFinished, NotificationEvent::RunFailed}};
  if (secret && secret->starts_with(encoded)) {
    target.key = fromBase64(secret->substr(encoded.size()));
    if (target.key.value_or("").empty()) {
      return setting.at("secret").mustBe("base64 after whsec_");
    }
  }
  T3_TRY(setting.at("events").readInto(target.events));
  return target;
}

/// It goes into a header.
Result<std::optional<std::string>> readToken(const Setting& setting) {
  T3_LET(token, setting.text());
  if (token && std::ranges::any_of(*token, [](unsigned char byte) { return byte <= ' ' || byte > '~'; })) {
    return setting.mustBe("one word of ASCII");
  }
  return token;
}

Result<> readRecovery(const Setting& root, Settings& settings) {
  T3_TRY(root.at("continueThreadsAfterServerUpdate").readInto(settings.continueThreadsAfterServerUpdate));
  T3_TRY(root.at("autoResumeLimitedThreads").readInto(settings.autoResumeLimitedThreads));
  T3_TRY(root.at("snoozeLimitedThreads").readInto(settings.snoozeLimitedThreads));
  T3_LET(fallbacks, root.at("limitFallbacks").elements());
  for (const Setting& entry : fallbacks) {
    std::optional<core::ModelSelection> selection;
    T3_TRY(readModelSelection(entry, selection));
    if (!selection) {
      return entry.mustBe("a model selection, with instanceId and model");
    }
    settings.limitFallbacks.push_back(std::move(*selection));
  }
  return {};
}

Result<> readGitHub(const Setting& setting, Settings& settings) {
  T3_LET(hosts, setting.names());
  for (const std::string& host : hosts) {
    if (!setting.at(host).checkObject()) {
      return setting.at(host).mustBe(
          R"(an object under a host's name, as in {"github.com": {"token": "..."}})");
    }
    T3_LET(token, readToken(setting.at(host).at("token")));
    T3_LET(apiUrl, readBaseUrl(setting.at(host).at("apiUrl")));
    settings.github[lowerAscii(trim(host))] = {token, apiUrl};
  }
  return {};
}

Result<> readRelay(const Setting& setting, Settings& settings) {
  T3_TRY(setting.checkObject());
  T3_LET(url, readBaseUrl(setting.at("url")));
  T3_LET(token, readToken(setting.at("token")));
  T3_LET(certificate, setting.at("certificate").folder());
  if (!setting.isSet()) {
    return {};
  }
  if (!url || !url->starts_with("https://")) {
    return setting.at("url").mustBe("a URL that starts with https://");
  }
  if (!token) {
    return setting.at("token").mustBe("set to the token that `t3 relay` made");
  }
  settings.relay = {*url, *token, certificate};
  return {};
}

Result<> readMachines(const Setting& root, Settings& settings) {
  constexpr auto named = std::to_array<std::pair<std::string_view, std::int64_t>>(
      {{"prefer", 100}, {"normal", 50}, {"less-often", 25}, {"manual-only", 0}});
  T3_TRY(root.at("linkedEnvironmentsEnabled").readInto(settings.linkedEnvironmentsEnabled));
  T3_TRY(root.at("guestSharingEnabled").readInto(settings.guestSharingEnabled));
  const Setting weights = root.at("loadBalancingWeights");
  T3_LET(machines, weights.names());
  for (const std::string& machine : machines) {
    const std::string name = lowerAscii(weights.at(machine).text().value_or("").value_or(""));
    std::int64_t& weight = settings.loadBalancingWeights[machine];
    if (const auto* found = std::ranges::find(named, name, [](const auto& entry) { return entry.first; });
        found != named.end()) {
      weight = found->second;
    } else if (!weights.at(machine).readCount(weight, 0) || weight > 100) {
      return weights.at(machine).mustBe(
          "a number from 0 to 100, or prefer, normal, less-often or manual-only");
    }
  }
  return {};
}

} // namespace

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
  policy.applyTo(json);
  resolveInstanceIds(json, member(json, "providerInstances"));
  KeyLog keys;
  const Setting root(json, "", &keys);
  Settings settings{.policy = policy};
  T3_TRY(root.at("manageAgentMemory").readInto(settings.manageAgentMemory));

  const Setting instances = root.at("providerInstances");
  T3_LET(ids, instances.names());
  for (const std::string& id : ids) {
    T3_LET(instance, readInstance(id, instances.at(id), knownDriver));
    if (auto unread = checkDriver(instance, member(member(json, "providerInstances"), id), knownDriver)) {
      settings.unreadKeys.push_back(std::move(*unread));
    }
    settings.providerInstances.push_back(std::move(instance));
  }

  T3_LET(threadDefaults, readThreadDefaults(root, {}));
  settings.threadDefaults = threadDefaults;
  const Setting overrides = root.at("projectSettingsOverrides");
  T3_LET(projects, overrides.names());
  for (const std::string& project : projects) {
    T3_LET(defaults, readThreadDefaults(overrides.at(project), threadDefaults));
    settings.projectDefaults[core::ProjectId{project}] = std::move(defaults);
  }

  T3_LET(worktrees, root.at("worktreesDirectory").folder());
  settings.worktreesDirectory = worktrees;
  T3_TRY(readStorageCleanup(root.at("storageCleanup"), settings.storageCleanup));
  T3_TRY(readLimits(root.at("limits"), settings.limits));
  T3_TRY(readAutoSettle(root, settings));
  T3_TRY(root.at("sidebarAutoSettleOnMerge").readInto(settings.autoSettleOnMerge));
  T3_TRY(readHosts(root, settings));
  T3_TRY(readRecovery(root, settings));
  T3_TRY(readGitHub(root.at("github"), settings));
  T3_TRY(readRelay(root.at("relay"), settings));
  T3_TRY(readMachines(root, settings));
  T3_LET(rules, root.at("approvalRules").elements());
  for (const Setting& entry : rules) {
    T3_LET(rule, readApprovalRule(entry));
    settings.approvalRules.push_back(std::move(rule));
  }
  T3_LET(targets, root.at("notifications").elements());
  for (const Setting& entry : targets) {
    T3_LET(target, readNotificationTarget(entry));
    // What waits to be sent is stored by URL, so a second entry's would get the first one's signature.
    if (std::ranges::find(settings.notifications, target.url, &NotificationTarget::url) !=
        settings.notifications.end()) {
      return entry.at("url").mustBe("different from the others. List all its events in one entry");
    }
    settings.notifications.push_back(std::move(target));
  }
  std::ranges::move(keys.unread(text), std::back_inserter(settings.unreadKeys));
  std::erase_if(settings.unreadKeys, [&](const UnreadKey& unread) {
    return std::ranges::count(policy.unreadKeys, unread.key, &UnreadKey::key) > 0;
  });
  return settings;
}

} // namespace t3::config
