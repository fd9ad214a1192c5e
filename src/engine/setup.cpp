#include "t3/engine/setup.hpp"

#include "t3/git/git.hpp"
#include "t3/git/landing.hpp"

namespace t3::engine {
namespace {

using namespace core;

/// Those of the first list that has any.
std::vector<Script> firstScripts(std::initializer_list<std::vector<Script>*> lists,
                                 bool (*fits)(const Script&)) {
  std::vector<Script> found;
  for (const auto* scripts : lists) {
    if (found.empty()) {
      std::ranges::copy_if(*scripts, std::back_inserter(found), fits);
    }
  }
  return found;
}

git::Submodules submodulesOf(config::SubmoduleMode mode) {
  return mode == config::SubmoduleMode::None       ? git::Submodules::None
         : mode == config::SubmoduleMode::TopLevel ? git::Submodules::TopLevel
                                                   : git::Submodules::Recursive;
}

} // namespace

Result<Setup> setupOf(const Project& project, const config::ThreadDefaults& defaults, const Path& folder) {
  T3_LET(own, config::readProjectFile(project.workspaceRoot));
  T3_LET(found, own ? own : config::readProjectFile(folder));
  config::ProjectFile file = found.value_or(config::ProjectFile{});
  Setup setup{submodulesOf(defaults.worktreeSubmodules.value_or(
      file.worktreeSubmodules.value_or(config::SubmoduleMode::Recursive)))};
  std::vector<Script> ofProject = project.scripts;
  std::vector<Script> ofSettings = defaults.defaultProjectScripts;
  const auto lists = {&ofProject, &ofSettings, &file.scripts};
  for (auto* scripts : lists) {
    for (Script& script : *scripts) {
      // A run is known by its script's name.
      if (const Script* first = findBy(setup.all, script.name, &Script::name);
          first != nullptr && first->command != script.command) {
        script.name += fmt::format(" ({})", script.id);
      }
      if (findBy(setup.all, script.name, &Script::name) == nullptr) {
        setup.all.push_back(script);
      }
    }
  }
  setup.scripts = firstScripts(lists, [](const Script& script) { return script.runOnWorktreeCreate; });
  setup.teardown = firstScripts(lists, [](const Script& script) { return script.runOnSettle == true; });
  for (std::size_t at = 0; at < file.scripts.size(); ++at) {
    if (findBy(file.unreadKeys, fmt::format("scripts.{}.previewUrl", at), &config::UnreadKey::key) !=
        nullptr) {
      setup.withPreviewUrl.push_back(file.scripts[at].name);
    }
  }
  return setup;
}

Result<config::ProjectFile> sharedProjectFile(const Path& root, const std::optional<std::string>& baseRef) {
  const auto branch = git::targetBranch(root, baseRef);
  if (!branch) {
    T3_LET(own, config::readProjectFile(root));
    return own.value_or(config::ProjectFile{});
  }
  T3_LET(text, git::fileOnBranch(root, *branch, "t3.json"));
  auto file = text ? config::parseProjectFile(*text) : config::ProjectFile{};
  return file ? std::move(file)
              : invalid("The t3.json on {} is faulty. {} Commit one that is not.", *branch,
                        file.error().message);
}

Result<std::optional<Check>> projectCheck(const config::ThreadDefaults& defaults, const Path& root,
                                          const std::optional<std::string>& baseRef) {
  T3_LET(file, defaults.defaultVerify ? config::ProjectFile{} : sharedProjectFile(root, baseRef));
  const auto command = defaults.defaultVerify ? defaults.defaultVerify : file.defaultVerify;
  return command ? std::optional(Check{.command = *command, .approved = true, .isDefault = true})
                 : std::nullopt;
}

} // namespace t3::engine
