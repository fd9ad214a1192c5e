// Every setting, declared once. Its default is that of its member, in settings.hpp.

#include "keys.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/config/layout.hpp"
#include "t3/config/provider_names.hpp"
#include "t3/config/shell_words.hpp"

namespace t3::config {
namespace {

using Words = std::vector<std::string>;

Type<bool> flag() {
  return plain<bool>();
}

/// Not by `net::parseUrl`: a daemon must not load libcurl just to read its settings.
Type<std::string> webUrl() {
  return trimmedText().where(
      "a URL that starts with http:// or https://, with no space or user name", [](const std::string& url) {
        const std::string rest = url.substr(std::min(url.find("://") + 3, url.size()));
        return (url.starts_with("http://") || url.starts_with("https://")) && !hostOf(url).empty() &&
               !rest.substr(0, rest.find_first_of("/?#")).contains('@') &&
               std::ranges::none_of(rest, [](unsigned char byte) { return byte <= ' '; });
      });
}

Type<std::string> baseUrl() {
  return webUrl().map([](const std::string& url) { return url.substr(0, url.find_last_not_of('/') + 1); });
}

/// Its value is never shown.
Type<std::string> hidden(Type<std::string> type) {
  type.schema["writeOnly"] = true;
  return type;
}

/// It goes into a header.
Type<std::string> token() {
  return hidden(trimmedText()).where("one word of ASCII", [](const std::string& word) {
    return std::ranges::all_of(word, [](unsigned char byte) { return byte > ' ' && byte <= '~'; });
  });
}

Type<Words> shellWords() {
  return trimmedText().then([](const Setting& setting, const std::string& line) {
    const auto words = splitShellWords(line);
    return words ? Read<Words>(words) : setting.mustBe("shell words with every quote closed");
  });
}

Words withProgramAtHome(Words command) {
  if (!command.empty()) {
    command.front() = expandHome(command.front());
  }
  return command;
}

bool isInstanceId(const std::string& id) {
  const std::string lower = lowerAscii(id);
  return !lower.empty() && lower[0] >= 'a' && lower[0] <= 'z' &&
         lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
}

Key<ProviderInstance> environmentKey() {
  struct Variable {
    std::string name;
    std::optional<std::string> value;
    bool sensitive = false;
  };
  const auto name = trimmedText().where("a variable's name, with no = in it",
                                        [](const std::string& given) { return !given.contains('='); });
  const auto entry = objectOf<Variable>({
      key("name", &Variable::name, name.required(), "The variable's name."),
      key("value", &Variable::value, hidden(anyText()), "Without one, the entry sets nothing."),
      key("sensitive", &Variable::sensitive, flag(), "For T3 Code, which hides such a value."),
  });
  const auto store = [](ProviderInstance& instance, const std::vector<Variable>& variables) {
    for (const Variable& each : variables) {
      if (each.value) {
        instance.environment[each.name] = *each.value;
      }
    }
  };
  return customKey<ProviderInstance>("environment", listOf(entry), "Added to what the agent inherits.",
                                     store);
}

Keys<Launcher> launcherKeys() {
  const Type<Words> command{{{"type", Json::array({"array", "string"})}}, [](const Setting& setting) {
                              return (setting.json.is_string() ? shellWords() : plain<Words>()).read(setting);
                            }};
  return {
      key("launcher", &Launcher::argv, command.map(withProgramAtHome),
          "A command to run the agent through, such as ssh."),
      key("launcherShell", &Launcher::shell, flag(), "The launcher hands its arguments to a shell."),
      key("launcherRemote", &Launcher::remote, flag(), "The agent runs under `t3 keep` on the far side."),
      key("launcherProgram", &Launcher::program, trimmedText(), "Where `t3` is there, if not as here."),
  };
}

Keys<ProviderInstance> driverConfigKeys() {
  using S = ProviderInstance;
  Keys<S> keys{
      customKey<S>("enabled", flag(), "`false` turns the instance off here too, as in T3 Code.",
                   [](S& instance, bool isOn) { instance.enabled = instance.enabled && isOn; }),
      key("customModels", &S::customModels, plain<Words>(),
          "Models to accept although the CLI does not list them."),
      key("stateDirs", &S::stateDirs, listOf(plain<std::string>().map(expandHome)),
          "More folders that the agent must write in a sandbox."),
  };
  std::ranges::copy(programKeys(), std::back_inserter(keys));
  return keys;
}

Key<Settings> instancesKey() {
  using S = ProviderInstance;
  const Key<S> object = section("", "", instanceKeys());
  const auto read = [object](const std::string& id, const Setting& entry, Settings& settings) -> Result<> {
    if (!isInstanceId(id)) {
      return entry.mustBe("renamed: an id is a letter, then letters, digits, _ or -");
    }
    S& instance = settings.providerInstances.emplace_back(S{id, driverNamed(id)});
    T3_TRY(object.read(entry, instance));
    const auto& [argv, shell, remote, program] = instance.launcher;
    const bool lacksCommand = argv.empty() ? shell || remote : trim(argv.front()).empty();
    return lacksCommand ? entry.at("config").at("launcher").mustBe(R"(a command, like ["ssh", "host"])")
                        : Result<>();
  };
  return namedEntries<Settings>("providerInstances", std::move(*object.schema),
                                "Providers, by an id: a letter, then letters, digits, `_` or `-`.", read);
}

Type<core::ModelSelection> modelSelection() {
  using S = core::ModelSelection;
  using Option = core::ModelOption;
  const auto id = plain<std::string>().where("the id of a provider instance", isInstanceId);
  const auto option = objectOf<Option>({
      key("id", &Option::id, plain<std::string>(), "The option's name."),
      key("value", &Option::value, plain<decltype(Option::value)>(), "Its value."),
  });
  return objectOf<S>({
      key("instanceId", &S::instanceId, id.required(), "The provider instance."),
      key("model", &S::model, trimmedText(), "With `default`, the agent chooses."),
      key("options", &S::options, listOf(option), "The model's options, such as its effort."),
  });
}

Type<std::vector<core::Script>> scriptList() {
  using S = core::Script;
  // Newer clients have more icons, and no icon is worth a failed setup.
  const Type<core::ScriptIcon> icon{
      {{"type", "string"}}, [](const Setting& setting) -> Read<core::ScriptIcon> {
        return enumFromName<core::ScriptIcon>(trimmedText().read(setting).value_or("").value_or(""));
      }};
  const auto script = objectOf<S>({
      key("command", &S::command, trimmedText().required("a shell command"), "A shell command."),
      key("id", &S::id, trimmedText(), "By default it is `script-` and its number."),
      key("name", &S::name, trimmedText(), "By default it is the command."),
      key("icon", &S::icon, icon, "Its icon in T3 Code."),
      key("runOnWorktreeCreate", &S::runOnWorktreeCreate, flag(), "Run it in each new worktree."),
      key("async", &S::async, flag(), "The setup goes on, and the agent starts, while it runs."),
      key("runOnSettle", &S::runOnSettle, flag(),
          "Run it when the thread settles or lands, or before its worktree is removed."),
      key("stopOnSettle", &S::stopOnSettle, flag(), "End it when the thread settles."),
  });
  return listOf(script).map([](std::vector<S> scripts) {
    for (int number = 1; S & each : scripts) {
      each.id = each.id.empty() ? fmt::format("script-{}", number) : each.id;
      each.name = each.name.empty() ? ellipsize(oneLine(each.command), 60) : each.name;
      ++number;
    }
    return scripts;
  });
}

Keys<SandboxSettings> sandboxKeys() {
  using S = SandboxSettings;
  const auto adding = [](const char* name, Words S::* list, const Type<std::string>& type, const char* help) {
    return customKey<S>(name, listOf(type), help, [list](S& sandbox, const Words& more) {
      std::ranges::copy(more, std::back_inserter(sandbox.*list));
    });
  };
  const auto name =
      trimmedText().where("the whole name of a variable, with no value", [](const std::string& given) {
        return given.find_first_of("= *$") == std::string::npos;
      });
  const auto host = trimmedText()
                        .where("a host like example.com, *.example.com or localhost:4873",
                               [](const std::string& given) { return hostPatternOf(given).has_value(); })
                        .map([](const std::string& given) { return hostPatternOf(given).value(); });
  return {
      adding("write", &S::write, absolutePath(), "Paths that it can write, unless it is `read-only`."),
      adding("read", &S::read, absolutePath(),
             "Paths that it can read whole, although they are credentials."),
      adding("hide", &S::hide, absolutePath(), "Paths that it cannot read."),
      adding("env", &S::env, name, "Variables that it gets, although they look like secrets."),
      adding("hosts", &S::hosts, host, "Hosts that it can reach on the `listed` network."),
  };
}

Key<ThreadDefaults> pricesKey() {
  using S = core::Price;
  const auto dollars = plain<double>().where("a number of dollars, 0 or more",
                                             [](const double& given) { return given >= 0 && given < 1e6; });
  auto price = objectOf<S>({
      key("input", &S::input, dollars.required(), "For input that is not cached."),
      key("cachedInput", &S::cachedInput, dollars, "For cached input. By default as other input."),
      key("output", &S::output, dollars.required(), "For output."),
  });
  return namedEntries<ThreadDefaults>(
      "prices", price.schema,
      "By `provider/model`, model or provider: dollars for a million tokens, where a provider reports no "
      "cost.",
      [price](const std::string& name, const Setting& entry, ThreadDefaults& defaults) -> Result<> {
        T3_LET(given, price.read(entry));
        if (given) {
          defaults.prices[name] = *given;
        }
        return {};
      });
}

/// A project's keys are laid over those of the general preset with the same name.
template <class Holder>
Key<Holder> presetsKey() {
  using S = Preset;
  const auto dollars =
      plain<double>().where("a number of dollars above 0", [](const double& sum) { return sum > 0; });
  const auto duration = trimmedText().then([](const Setting& setting, const std::string& given) {
    const Duration time = parseDuration(given).value_or(Duration::zero());
    return time > Duration::zero() ? Read<Duration>(time) : setting.mustBe("a duration like 30m");
  });
  const Keys<S> keys{
      key("prompt", &S::prompt, trimmedText(), "It goes before the launch's own message, or stands alone."),
      key("provider", &S::provider, trimmedText(), "As `--provider`."),
      key("model", &S::model, trimmedText(), "As `--model`."),
      key("runtimeMode", &S::runtimeMode, plain<core::RuntimeMode>(),
          "As `--runtime-mode`. It may also be written `mode`."),
      key("interactionMode", &S::interactionMode, plain<core::InteractionMode>(),
          "With `plan`, as `--plan`."),
      key("worktree", &S::worktree, flag(), "As `--new-worktree`, or with `false` as `--no-worktree`."),
      key("verify", &S::verify, trimmedText(), "As `--verify`. It may also be written `check`."),
      key("budget", &S::budget, dollars, "In dollars, for each thread."),
      key("maxTokens", &S::maxTokens, wholeNumber(1), "As `--max-tokens`."),
      key("deadline", &S::deadline, duration, "As `--deadline`."),
  };
  const auto preset = section("", "", keys);
  return namedEntries<Holder>(
      "presets", std::move(*preset.schema), "By a name: a saved launch, for `--preset`.",
      [read = preset.read](const std::string& name, const Setting& entry, Holder& holder) {
        return isInstanceId(name) ? read(entry, holder.presets[name])
                                  : entry.mustBe("renamed: a name is a letter, then letters, digits, _ or -");
      });
}

/// The keys that a project can override.
Keys<ThreadDefaults> threadKeys() {
  using S = ThreadDefaults;
  // The slash between prefix and name is added later.
  const auto prefix = trimmedText().then([](const Setting&, std::string given) {
    given.erase(given.find_last_not_of('/') + 1);
    return given.empty() ? Read<std::string>() : given;
  });
  Keys<S> keys{
      key("defaultModelSelection", &S::defaultModelSelection, modelSelection(), "The model of new threads."),
      key("defaultRuntimeMode", &S::defaultRuntimeMode, plain<core::RuntimeMode>(),
          "The mode of new threads. Without one, they get full access in a sandbox."),
      key("defaultThreadEnvMode", &S::defaultThreadEnvMode, plain<ThreadEnvMode>(),
          "Where new threads work. Without it, `t3.json` decides, and else it is `local`."),
      key("newWorktreesStartFromOrigin", &S::newWorktreesStartFromOrigin, flag(),
          "Fetch, and start from the remote's branch."),
      key("branchNamePrefix", &S::branchNamePrefix, prefix, "Generated branches are `<prefix>/<name>`."),
      key("worktreeSubmodules", &S::worktreeSubmodules, plain<SubmoduleMode>(),
          "Which to check out. Without it, `t3.json` decides, and else it is `recursive`."),
      key("defaultProjectScripts", &S::defaultProjectScripts, scriptList(),
          "The setup of projects that have none of their own."),
      key("verifyProtect", &S::verifyProtect, plain<Words>(),
          "Globs of files that a check relies on. Those in `t3.json` are added."),
      key("defaultVerify", &S::defaultVerify, trimmedText(),
          "The check of threads that are given none, and of landings. Without it, `t3.json` decides."),
      pricesKey(),
      presetsKey<S>(),
      section("sandbox", "What a sandbox gets beyond the usual. A project's entries add to these.",
              within(&S::sandbox, sandboxKeys())),
  };
  for (Key<S>& each : keys) {
    (*each.schema)["x-perProject"] = true;
  }
  return keys;
}

Key<Settings> overridesKey() {
  const auto project = section("", "", threadKeys());
  return namedEntries<Settings>(
      "projectSettingsOverrides", std::move(*project.schema),
      "By a project's id: its own values of the keys that a project can override.",
      [read = project.read](const std::string& id, const Setting& entry, Settings& settings) {
        return read(entry, settings.projectDefaults[core::ProjectId{id}] = settings.threadDefaults);
      });
}

Keys<StorageCleanup> cleanupKeys() {
  using S = StorageCleanup;
  return {
      key("worktreeAfterDays", &S::worktreeAfter, daysOrNever(),
          "Remove the worktree of a thread that has been idle this long."),
      key("worktreeSettledAfterDays", &S::worktreeSettledAfter, daysOrNever(),
          "Remove the worktree of a thread that has been settled this long."),
      key("worktreeOnDelete", &S::worktreeOnDelete, flag(), "Remove the worktree of a deleted thread."),
      key("worktreeOnMerge", &S::worktreeOnMerge, flag(),
          "Remove a worktree whose commits are all in the default branch."),
      key("worktreeUnchanged", &S::worktreeUnchanged, flag(), "Remove a worktree with no commit of its own."),
      customKey<S>("worktreeKeepWhen", trimmedText(),
                   "With `never`, worktrees with uncommitted changes go too.",
                   [](S& cleanup, const std::string& when) { cleanup.keepUncommitted = when != "never"; }),
      key("archivedThreadsAfterDays", &S::archivedThreadsAfter, daysOrNever(),
          "Delete threads that were archived this long ago, for good."),
      key("logsAfterDays", &S::logsAfter, daysOrNever(),
          "Remove logs, other than `server.log`, that have not changed for this long."),
  };
}

Keys<Limits> limitKeys() {
  using S = Limits;
  return {
      key("toolOutputBytes", &S::toolOutputBytes, wholeNumber(1),
          "Output stored per tool call. Of a longer one, the head and tail are kept."),
      key("attachmentBytes", &S::attachmentBytes, byteSize(),
          "Disk space for all attachments together. Past it, uploads are refused."),
      key("workingAgents", &S::workingAgents, wholeNumber(1),
          "Agents working at once. More wait in a queue."),
      key("delegationDepth", &S::delegationDepth, wholeNumber(0),
          "Levels of tasks below a thread. 0 forbids delegation."),
      key("openChildren", &S::openChildren, wholeNumber(1), "Unfinished tasks of one thread."),
      key("automaticTurns", &S::automaticTurns, wholeNumber(1),
          "Turns in a row that wakes or other agents start in a thread, before it pauses."),
      key("agentStartMs", &S::agentStart, millisecondCount(1),
          "Time for an agent to start before its run fails."),
      key("agentIdleMs", &S::agentIdle, millisecondCount(0), "Time that an idle agent's process is kept."),
  };
}

Type<core::ApprovalRule> approvalRule() {
  using S = core::ApprovalRule;
  const Keys<S> keys{
      key("tool", &S::tool, plain<std::string>(), "A glob for the tool's name, or the request's kind."),
      key("command", &S::command, plain<std::string>(), "A glob for the shell command."),
      key("path", &S::path, plain<std::string>().map(expandHome), "A glob for the files."),
      key("decision", &S::decision, plain<core::Ruling>().required("one of ask, allow, deny"), "The answer."),
  };
  // A misspelt key would make a rule match everything, so here an unknown one is an error.
  auto type = objectOf(keys);
  type = type.then([names = namesOf(keys)](const Setting& setting, S rule) -> Read<S> {
    T3_TRY(setting.checkKeys(names));
    return rule;
  });
  type.schema["additionalProperties"] = false;
  return type;
}

Type<std::vector<NotificationTarget>> notificationList() {
  using S = NotificationTarget;
  using enum NotificationEvent;
  const auto secret = hidden(trimmedText()).then([](const Setting& setting, const std::string& given) {
    constexpr std::string_view encoded = "whsec_";
    const auto bytes = given.starts_with(encoded) ? fromBase64(given.substr(encoded.size())) : given;
    return bytes.value_or("").empty() ? setting.mustBe("base64 after whsec_") : Read<std::string>(bytes);
  });
  const Keys<S> keys{
      key("url", &S::url, hidden(webUrl()).required("set"), "Where to post. One entry per URL."),
      key("secret", &S::key, secret, "The signing key: `whsec_` and base64, or any other text as it is."),
      key("events", &S::events, plain<std::vector<NotificationEvent>>(), "By default, all."),
  };
  const auto target = objectOf(keys, S{.events = {NeedsYou, RunFinished, RunFailed, BatchEnded}});
  return listOf(target).then([](const Setting& setting, std::vector<S> targets) -> Read<std::vector<S>> {
    // What waits to be sent is stored by URL, so a second entry's would get the first one's signature.
    T3_LET(entries, setting.elements());
    for (std::set<std::string> urls; const S& each : targets) {
      if (!urls.insert(each.url).second) {
        return entries[urls.size()].at("url").mustBe(
            "different from the others. List all its events in one entry");
      }
    }
    return targets;
  });
}

Key<Settings> forgeKey(std::string_view forge, std::map<std::string, ForgeHost> Settings::* hosts,
                       std::string_view help) {
  const Keys<ForgeHost> keys{
      key("token", &ForgeHost::token, token(), "The token for this host."),
      key("apiUrl", &ForgeHost::apiUrl, baseUrl(), "Where its API is, if not in the usual place."),
  };
  const auto host = section("", "", keys);
  return namedEntries<Settings>(
      forge, std::move(*host.schema), help,
      [read = host.read, hosts](const std::string& name, const Setting& entry, Settings& settings) {
        return entry.checkObject()
                   ? read(entry, (settings.*hosts)[lowerAscii(trim(name))] = {})
                   : entry.mustBe(R"(an object under a host's name, as in {"github.com": {"token": "..."}})");
      });
}

Type<RelaySettings> relay() {
  using S = RelaySettings;
  const auto url = baseUrl().where("a URL that starts with https://",
                                   [](const std::string& given) { return given.starts_with("https://"); });
  return objectOf<S>({
      key("url", &S::url, url.required(), "Its `https://` address."),
      key("token", &S::token, token().required("set to the token that `t3 relay` made"),
          "The token that `t3 relay` made."),
      key("certificate", &S::certificate, absolutePath(), "A PEM file, for a relay that signed its own."),
  });
}

Result<> readWeight(const std::string& machine, const Setting& entry, Settings& settings) {
  const std::map<std::string, std::int64_t> named{
      {"prefer", 100}, {"normal", 50}, {"less-often", 25}, {"manual-only", 0}};
  const auto word = named.find(lowerAscii(trimmedText().read(entry).value_or("").value_or("")));
  const auto weight =
      word != named.end() ? word->second : wholeNumber(0, 100).read(entry).value_or(std::nullopt);
  if (!weight) {
    return entry.mustBe("a number from 0 to 100, or prefer, normal, less-often or manual-only");
  }
  settings.loadBalancingWeights[machine] = *weight;
  return {};
}

} // namespace

Keys<ProviderInstance> programKeys() {
  using S = ProviderInstance;
  const Keys<S> keys{
      key("binaryPath", &S::binaryPath, trimmedText().map(expandHome),
          "The agent's program: a path, or a name in `PATH`."),
      key("homePath", &S::homePath, absolutePath(),
          "The agent's configuration folder, if not its usual one."),
      key("launchArgs", &S::launchArgs, shellWords(),
          "More arguments, quoted as for a POSIX shell. Nothing is expanded."),
      key("command", &S::command, plain<Words>().map(withProgramAtHome),
          "For `acp`: the program and its arguments."),
  };
  return within(&S::launcher, launcherKeys(), keys);
}

Keys<ProviderInstance> instanceKeys() {
  using S = ProviderInstance;
  return {
      key("driver", &S::driver, trimmedText().map(driverNamed),
          "Such as `claudeAgent`, `codex` or `acp`. By default it is the id."),
      key("displayName", &S::displayName, trimmedText(), "The name that is shown for it."),
      key("enabled", &S::enabled, flag(), "Whether it can be used."),
      key("maxConcurrent", &S::maxConcurrent, wholeNumber(1),
          "Its agents working at once. More wait, and let other providers' threads pass."),
      key("memoryMax", &S::memoryMax, byteSize(), R"(Like "4G", for each agent with all that it runs.)"),
      environmentKey(),
      section("config", "What its driver reads.", driverConfigKeys()),
  };
}

Key<Settings> declareSettings() {
  using S = Settings;
  const Keys<S> keys{
      overridesKey(),
      instancesKey(),
      key("manageAgentMemory", &S::manageAgentMemory, flag(), "`false` turns every `memoryMax` off."),
      key("worktreesDirectory", &S::worktreesDirectory, absolutePath(),
          "Where worktrees go, if not in `<base>/worktrees`."),
      section("storageCleanup", "What the daemon removes unasked.",
              within(&S::storageCleanup, cleanupKeys())),
      section("limits", "Bounds on agents and what they store.", within(&S::limits, limitKeys())),
      key("sidebarAutoSettleAfterDays", &S::autoSettleAfter, daysOrNever(),
          "Idle days after which a thread settles. `null` is never."),
      key("sidebarAutoSettleOnMerge", &S::autoSettleOnMerge, flag(),
          "Settle a thread when its pull requests are merged or closed."),
      key("allowedHosts", &S::allowedHosts, plain<Words>(),
          "More names that the daemon answers to, with no wildcards. Case and port do not matter."),
      key("publicUrl", &S::publicUrl, baseUrl(),
          "The address that clients use, such as a proxy's. Pairing links start with it."),
      key("agentOrigin", &S::agentOrigin, baseUrl(), "Where agents behind a launcher reach the daemon."),
      key("continueThreadsAfterServerUpdate", &S::continueThreadsAfterServerUpdate, flag(),
          "Continue the runs that a stop of the daemon or a reboot cut off."),
      key("autoResumeLimitedThreads", &S::autoResumeLimitedThreads, flag(),
          "Have a thread go on when its usage limit lifts."),
      key("snoozeLimitedThreads", &S::snoozeLimitedThreads, flag(),
          "Snooze a thread until its usage limit lifts."),
      key("limitFallbacks", &S::limitFallbacks, listOf(modelSelection()),
          "Where a run moves when it meets a usage or rate limit or has no credit, in order."),
      forgeKey("github", &Settings::github, "By a host's name: how to reach a GitHub."),
      forgeKey("gitlab", &Settings::gitlab, "By a host's name: how to reach a GitLab."),
      forgeKey("gitea", &Settings::gitea, "By a host's name: how to reach a Gitea or a Forgejo."),
      key("relay", &S::relay, relay(), "The `t3 relay` that takes webhooks for this daemon."),
      key("linkedEnvironmentsEnabled", &S::linkedEnvironmentsEnabled, flag(),
          "Make, use and accept links to other machines."),
      key("guestSharingEnabled", &S::guestSharingEnabled, flag(), "Allow guest links."),
      namedEntries<S>(
          "loadBalancingWeights", {{"type", Json::array({"integer", "string"})}},
          "By `local`, or a machine's label or id: its weight in placement, from 0 to 100. Others have 50.",
          readWeight),
      key("approvalRules", &S::approvalRules, listOf(approvalRule()),
          "The first rule whose globs all match answers an approval."),
      key("notifications", &S::notifications, notificationList(),
          "Where to post when a thread needs a person, or a run or a batch ends."),
  };
  // The general values come first, since a project's are laid over them.
  return section("", "", within(&S::threadDefaults, threadKeys(), keys));
}

Keys<ProjectFile> projectFileKeys() {
  using S = ProjectFile;
  return {
      key("defaultThreadEnvMode", &S::defaultThreadEnvMode, plain<ThreadEnvMode>(), "Where threads work."),
      key("worktreeSubmodules", &S::worktreeSubmodules, plain<SubmoduleMode>(), "Which to check out."),
      key("scripts", &S::scripts, scriptList(), "The project's setup, teardown and other scripts."),
      key("verifyProtect", &S::verifyProtect, plain<Words>(), "Globs of files that a check relies on."),
      key("defaultVerify", &S::defaultVerify, trimmedText(),
          "The project's check. It is read from the target branch."),
      presetsKey<S>(),
  };
}

} // namespace t3::config
