#include "worktree_settings.hpp"

#include "t3/config/edited_json.hpp"

namespace t3::config {
namespace {

constexpr std::size_t maxNameCharacters = 60;

Result<core::Script> readScript(const Setting& setting, std::size_t number) {
  T3_TRY(setting.checkObject());
  T3_LET(command, setting.at("command").text());
  if (!command) {
    return setting.at("command").mustBe("a shell command");
  }
  T3_LET(id, setting.at("id").text());
  T3_LET(name, setting.at("name").text());
  // Newer clients have more icons, and no icon is worth a failed setup.
  const std::string icon = setting.at("icon").text().value_or(std::nullopt).value_or("");
  core::Script script{.id = id.value_or(fmt::format("script-{}", number)),
                      .name = name.value_or(ellipsize(oneLine(*command), maxNameCharacters)),
                      .command = *command,
                      .icon = enumFromName<core::ScriptIcon>(icon).value_or(core::ScriptIcon::Play)};
  T3_TRY(setting.at("runOnWorktreeCreate").readInto(script.runOnWorktreeCreate));
  return script;
}

} // namespace

Result<> readScripts(const Setting& setting, std::vector<core::Script>& scripts) {
  T3_LET(entries, setting.elements());
  if (setting.isSet()) {
    scripts.clear();
  }
  for (const Setting& entry : entries) {
    T3_LET(script, readScript(entry, scripts.size() + 1));
    scripts.push_back(std::move(script));
  }
  return {};
}

Result<> readStorageCleanup(const Setting& setting, StorageCleanup& cleanup) {
  T3_TRY(setting.checkObject());
  T3_TRY(setting.at("worktreeAfterDays").readDays(cleanup.worktreeAfter));
  T3_TRY(setting.at("worktreeSettledAfterDays").readDays(cleanup.worktreeSettledAfter));
  T3_TRY(setting.at("logsAfterDays").readDays(cleanup.logsAfter));
  T3_TRY(setting.at("archivedThreadsAfterDays").readDays(cleanup.archivedThreadsAfter));
  T3_TRY(setting.at("worktreeOnMerge").readInto(cleanup.worktreeOnMerge));
  T3_TRY(setting.at("worktreeOnDelete").readInto(cleanup.worktreeOnDelete));
  T3_TRY(setting.at("worktreeUnchanged").readInto(cleanup.worktreeUnchanged));
  T3_LET(keepWhen, setting.at("worktreeKeepWhen").text());
  cleanup.keepUncommitted = keepWhen != "never";
  return {};
}

Result<ProjectFile> parseProjectFile(std::string_view text) {
  T3_LET(json, parseEditedJson(text));
  KeyLog keys;
  const Setting root(json, "", &keys);
  ProjectFile file;
  const auto located = [&](const std::string& key, const Result<>& read) -> Result<> {
    return read ? read : invalid("{} Look from line {} on.", read.error().message, lineOfMember(text, key));
  };
  T3_TRY(
      located("defaultThreadEnvMode", root.at("defaultThreadEnvMode").readInto(file.defaultThreadEnvMode)));
  T3_TRY(located("worktreeSubmodules", root.at("worktreeSubmodules").readInto(file.worktreeSubmodules)));
  T3_TRY(located("scripts", readScripts(root.at("scripts"), file.scripts)));
  T3_TRY(located("verifyProtect", root.at("verifyProtect").readInto(file.verifyProtect)));
  file.unreadKeys = keys.unread(text);
  return file;
}

} // namespace t3::config
