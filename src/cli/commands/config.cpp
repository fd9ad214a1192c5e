// `t3 config`.

#include "../asking.hpp"
#include "../command.hpp"
#include "../input.hpp"
#include "../lookup.hpp"
#include "../table.hpp"

#include "t3/config/edited_json.hpp"
#include "t3/config/entries.hpp"
#include "t3/contract/settings.hpp"
#include "t3/drivers/driver.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace t3::cli {
namespace {

constexpr Rules settingArgument = aSettingKey.argument("key", "Dotted, like limits.workingAgents");
constexpr Rules scopeFlag = flag("--project PROJECT", "For this project alone: its id, or a path inside it");

T3_RECORD(ConfigListFlags, (optional<string>, key, aSettingKey.argument("[key]", "Only those below this one")) (optional<string>, project, scopeFlag));
T3_RECORD(ConfigKeyFlags, (string, key, settingArgument) (optional<string>, project, scopeFlag));
T3_RECORD(ConfigSetFlags,
  (string, key, settingArgument)
  (string, value, argument("value", "Text, or JSON for a list or an object, or - for stdin").as(Typed::Text))
  (optional<string>, project, scopeFlag));
T3_RECORD(ConfigEditFlags, (optional<string>, project, flag("--project PROJECT", "Also say where this project's keys go").as(Typed::Project)));

Result<SettingScope> settingScopeOf(const Context& context, const optional<string>& project) {
  T3_TRY(checkIsPerson(context.layout, "read or change the settings"));
  if (!project) {
    return {};
  }
  T3_LET(folder, projectFolder(*project));
  if (folder) {
    return SettingScope{.projectPath = folder->string()};
  }
  T3_LET(id, wholeProjectId(context, *project));
  return SettingScope{id};
}

string valueText(const SettingView& setting) {
  return setting.value.is_string()                                ? setting.value.get<string>()
         : setting.value.is_null() && setting.source == "default" ? ""
                                                                  : dumpJson(setting.value);
}

void printSettings(const vector<SettingView>& settings) {
  const auto rowOf = [](const SettingView& setting) {
    return vector<string>{setting.key, setting.source, valueText(setting)};
  };
  printText(drawTable({{"KEY"}, {"FROM"}, {"VALUE", 12}}, mapped(settings, rowOf)));
}

Exit listSettings(const Context& context, const ConfigListFlags& flags) {
  T3_LET(scope, settingScopeOf(context, flags.project));
  T3_LET(read, context.call<SettingsRead>({flags.key, scope}));
  context.json ? printJson(read.raw["settings"]) : printSettings(read.settings);
  printWarnings(read.raw);
  context.printNext("Change one", {"config", "set", "KEY", "VALUE"});
  return {};
}

/// A sentence if the project of this folder has another value, else nothing.
string pointToProject(const Context& context, const string& key, const Json& general) {
  const auto scope = settingScopeOf(context, ".");
  const auto own = context.call<SettingsRead>({key, scope.value_or(SettingScope{})});
  return own && own->raw["settings"] != general
             ? fmt::format(" This folder's project has its own: `{}`.",
                           context.suggest({"config", "get", key, "--project", "."}))
             : "";
}

Exit getSetting(const Context& context, const ConfigKeyFlags& flags) {
  T3_LET(scope, settingScopeOf(context, flags.project));
  T3_LET(read, context.call<SettingsRead>({flags.key, scope}));
  printWarnings(read.raw);
  const SettingView& first = read.settings.at(0);
  const string pointer =
      flags.project || context.json ? "" : pointToProject(context, flags.key, read.raw["settings"]);
  // An instance may have been given by another name, so the keys themselves are not compared.
  if (read.settings.size() > 1 || std::ranges::count(first.key, '.') > std::ranges::count(flags.key, '.')) {
    context.json ? printJson(read.raw["settings"]) : printSettings(read.settings);
    if (!pointer.empty()) {
      printNote(trim(pointer));
    }
  } else if (context.json) {
    printJson(read.raw["settings"][0]);
  } else if (valueText(first).empty()) {
    return invalid("{} is not set, and has no default.{}", first.key, pointer);
  } else {
    printText(valueText(first));
    printNote("From: " + first.source + (pointer.empty() ? "" : "." + pointer));
  }
  return {};
}

Exit reportSettingChange(const Context& context, const SettingsWrite::Args& args) {
  T3_LET(written, context.call<SettingsWrite>(args));
  if (written.registeredProject) {
    printRegistered(*written.registeredProject);
  }
  if (written.isSecret && args.value && !context.hasReadStdin) {
    printNote("Warning: other users can see a command's arguments, and a shell keeps them. For a secret, "
              "give - and pipe it in.");
  }
  const string name =
      written.key + (args.scope.projectId || args.scope.projectPath ? " for this project" : "");
  const SettingView& now = written.settings.at(0);
  const string left = args.unset && written.settings.size() == 1 && !valueText(now).empty()
                          ? fmt::format(" It is {}, from: {}.", ellipsize(valueText(now), 80), now.source)
                          : "";
  context.report(written.raw, args.value        ? fmt::format("Set {}.", name)
                              : written.changed ? fmt::format("Removed {}.{}", name, left)
                                                : fmt::format("{} was not set.{}", name, left));
  printWarnings(written.raw);
  return {};
}

Exit setSetting(const Context& context, const ConfigSetFlags& flags) {
  if (cleanUtf8(flags.value) != flags.value) {
    return invalid("The value is not UTF-8 text. Convert it.");
  }
  T3_LET(scope, settingScopeOf(context, flags.project));
  return reportSettingChange(context,
                             {.key = flags.key,
                              .value = context.hasReadStdin ? string(trim(flags.value)) : flags.value,
                              .scope = scope});
}

Exit unsetSetting(const Context& context, const ConfigKeyFlags& flags) {
  T3_LET(scope, settingScopeOf(context, flags.project));
  return reportSettingChange(context, {.key = flags.key, .unset = true, .scope = scope});
}

/// It keeps the terminal and this process group, as git's editor does.
Result<> runEditor(const Path& file) {
  const string editor = !ownVariable("VISUAL").empty() ? ownVariable("VISUAL") : ownVariable("EDITOR");
  if (editor.empty() && !canAsk()) {
    return invalid("There is no terminal, and no EDITOR. Use `t3 config set`.");
  }
  std::array<string, 5> words{"sh", "-c", (editor.empty() ? "vi" : editor) + R"( "$1")", "sh", file.string()};
  auto argv = mapped(words, [](const string& word) {
    return const_cast<char*>(word.c_str());
  }); // NOLINT(cppcoreguidelines-pro-type-const-cast)
  argv.push_back(nullptr);
  pid_t pid = 0;
  int status = 1;
  if (posix_spawn(&pid, "/bin/sh", nullptr, nullptr, argv.data(), environ) == 0) {
    // Ctrl-C is the editor's.
    const auto before = std::signal(SIGINT, SIG_IGN);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    std::signal(SIGINT, before);
  }
  return status == 0 ? Result<>() : invalid("The editor failed. Check VISUAL or EDITOR.");
}

Result<> checkEdited(const config::SettingsDocument& edited) {
  T3_LET(settings, config::parseSettings(edited.text, edited.knownDriver, edited.policy));
  if (const auto* cap =
          findBy(settings.unreadKeys, config::UnreadKey::Kind::Restriction, &config::UnreadKey::kind)) {
    return invalid("{}", cap->message);
  }
  printWarnings({{"warnings", config::warningsOf(settings.unreadKeys, "settings.json")}});
  return {};
}

/// Gives the new text once it is valid.
Result<string> editDraft(const config::SettingsDocument& before, const Path& draft) {
  for (;;) {
    T3_TRY(runEditor(draft));
    T3_LET(edited, config::SettingsDocument::read(draft, before.policy, before.knownDriver));
    const auto valid = config::isBlankJson(edited.text)
                           ? invalid("The file is empty. For the defaults, write {{}}.")
                           : checkEdited(edited);
    if (valid) {
      return std::move(edited.text);
    }
    if (!canAsk() || !agrees(valid.error().message + " Edit it again?")) {
      return std::unexpected(valid.error());
    }
  }
}

// It needs no daemon, so it also mends a file that keeps one from starting.
Exit editSettings(const Context& context, const ConfigEditFlags& flags) {
  T3_TRY(checkIsPerson(context.layout, "read or change the settings"));
  T3_TRY(context.layout.create());
  T3_LET(policy, config::loadPolicy());
  const Path file = context.layout.settings();
  const auto read = [&] {
    return config::SettingsDocument::read(
        file, policy, [](std::string_view driver) { return drivers::findDriver(driver) != nullptr; });
  };
  T3_LET(before, read());
  if (flags.project) {
    printNote("This project's keys go in the object projectSettingsOverrides, under \"{}\".", *flags.project);
  }
  const Path draft = context.layout.userdata() / fmt::format("settings.{}.json", getpid());
  const string start = before.text.empty() ? "{\n}\n" : before.text;
  T3_TRY(replaceFile(draft, start, Durability::Unsynced));
  auto text = editDraft(before, draft);
  if (text && read().value_or(before).text != before.text) {
    text = invalid("Something else has changed the settings meanwhile.");
  }
  if (!text && readFile(draft, start.size()).value_or("") != start) {
    return invalid("{} The settings are as they were, and your edit is in {}.", text.error().message,
                   draft.string());
  }
  const bool changed = text && *text != start;
  T3_TRY(changed ? replaceFile(realPath(file), *text) : Result<>());
  removeAll(draft);
  T3_TRY(text);
  return context.report({{"file", file.string()}, {"changed", changed}},
                        changed ? "Saved " + file.string() + "." : "Nothing was changed.");
}

} // namespace

Commands configCommands() {
  return {
      command<listSettings>("config list", "List the settings, and where each value comes from"),
      command<getSetting>("config get", "Print one setting"),
      command<setSetting>("config set", "Check a value, and store it"),
      command<unsetSetting>("config unset", "Remove a setting"),
      command<editSettings>("config edit",
                            "Open the settings in your editor, and save them if they are valid"),
  };
}

} // namespace t3::cli
