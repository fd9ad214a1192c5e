#include "t3/contract/settings.hpp"

#include "handlers.hpp"

#include "t3/config/entries.hpp"
#include "t3/contract/screens.hpp"
#include "t3/engine/setup.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::ops {
namespace {

std::optional<ProjectId> idOfProject(const std::optional<Project>& project) {
  return project ? std::optional(project->id) : std::nullopt;
}

/// It may be one that is not registered yet.
Async<Result<std::optional<Project>>> projectOfScope(Call& call, const SettingScope& scope) {
  if (scope.projectId && scope.projectPath) {
    co_return invalid("projectId and projectPath both name the project. Keep one.");
  }
  if (scope.projectId) {
    T3_CO_LET(project, call.project());
    co_return std::move(project);
  }
  if (!scope.projectPath) {
    co_return std::nullopt;
  }
  T3_CO_LET(owner, co_await ownerOfPath(call.engine, *scope.projectPath));
  const Project* known = projectAt(call.engine, owner.root);
  co_return known != nullptr ? *known : newProject(call.engine, owner.root);
}

/// `work` is given the file as it is, while nothing else here changes it.
template <class T>
Async<Result<T>> withSettingsDocument(Call& call,
                                      std::function<Result<T>(const config::SettingsDocument&)> work) {
  const config::Policy policy = call.engine.settings()->policy;
  const Path file = call.engine.layout().settings();
  co_return co_await call.engine.loop().offload(engine::Pool::Chores, "settings", [&]() -> Result<T> {
    const auto isKnown = [](std::string_view driver) { return drivers::findDriver(driver) != nullptr; };
    T3_LET(document, config::SettingsDocument::read(file, policy, isKnown));
    return work(document);
  });
}

Async<Result<std::vector<SettingView>>> settingViews(Call& call, std::string key,
                                                     std::optional<Project> project) {
  Result<config::ProjectFile> shared;
  if (project) {
    const Path root = project->workspaceRoot;
    shared = co_await call.engine.loop().runGit(engine::GitPool::Lookups, root,
                                                [&] { return engine::sharedProjectFile(root, {}); });
  }
  if (!shared) {
    call.warnings.push_back(shared.error().message);
  }
  const auto read = [&](const config::SettingsDocument& document) {
    return document.entries(key, idOfProject(project), shared.value_or(config::ProjectFile{}));
  };
  T3_CO_LET(entries, co_await withSettingsDocument<std::vector<config::SettingEntry>>(call, read));
  co_return mapped(entries, [](const config::SettingEntry& entry) {
    return SettingView{entry.key, entry.value, entry.source, entry.description};
  });
}

Reply<SettingsRead> readSettings(Call& call, const SettingsRead::Args& args) {
  T3_CO_LET(project, co_await projectOfScope(call, args.scope));
  T3_CO_LET(views, co_await settingViews(call, args.key.value_or(""), project));
  if (const auto problem = call.engine.settingsProblem()) {
    call.warnings.push_back(*problem + " The last good settings stay in force.");
  }
  co_return SettingsRead::Result{std::move(views), call.engine.layout().settings().string()};
}

Reply<SettingsWrite> writeSetting(Call& call, const SettingsWrite::Args& args) {
  if (args.unset == args.value.has_value()) {
    co_return invalid("Give either value or unset.");
  }
  if (!call.caller.may(Right::UseTerminal) && !call.caller.may(Right::Maintain) &&
      !config::isPreference(args.key)) {
    co_return fail(ErrorCode::ScopeRequired, "That setting is as strong as a shell, so changing it needs the "
                                             "scope terminal:operate too. Pair again with it.");
  }
  T3_CO_LET(project, co_await projectOfScope(call, args.scope));
  const Path file = call.engine.layout().settings();
  bool isTrial = project && args.value && call.engine.findProject(project->id) == nullptr;
  const auto change = [&](const config::SettingsDocument& document) -> Result<bool> {
    T3_LET(text, document.with(args.key, args.value, idOfProject(project), args.entry));
    // It may be a link into someone's dotfiles.
    T3_TRY(isTrial || text == document.text ? Result<>() : replaceFile(realPath(file), text));
    return text != document.text;
  };
  SettingsWrite::Result result{.key = args.key, .isSecret = config::holdsSecret(args.key)};
  // A value that is refused registers no project.
  if (isTrial) {
    if (!call.caller.may(Right::Operate)) {
      co_return fail(ErrorCode::CapabilityDenied,
                     "That folder is no project, and registering one needs the scope orchestration:operate.");
    }
    T3_CO_TRY(co_await withSettingsDocument<bool>(call, change));
    ProjectChange folder{.workspaceRoot = project->workspaceRoot};
    T3_CO_LET(made, co_await createProject(call.engine, std::nullopt, std::move(folder), std::nullopt));
    result.registeredProject = project = std::move(made);
    isTrial = false;
  }
  T3_CO_LET(changed, co_await withSettingsDocument<bool>(call, change));
  // Looking is what makes it take effect.
  const auto providers = call.engine.providers();
  T3_CO_LET(views, co_await settingViews(call, args.key, project));
  for (const SettingView& view : views) {
    if (args.value && view.key.contains("presets.") && view.key.ends_with(".provider") &&
        view.value.is_string()) {
      if (const auto found = providers->find(providers->idOf(view.value.get<std::string>())); !found) {
        call.warnings.push_back(fmt::format("{}: {}", view.key, found.error().message));
      }
    }
  }
  result.changed = changed;
  result.settings = std::move(views);
  co_return result;
}

Reply<ThreadDefaultsRead> readThreadDefaults(Call& call) {
  T3_CO_LET(project, call.project());
  const config::ThreadDefaults defaults = call.engine.settings()->defaultsFor(project.id);
  const Path root = project.workspaceRoot;
  // A file that is broken is the launch's to report.
  const auto own = co_await call.engine.loop().runGit(engine::GitPool::Lookups, root,
                                                      [&] { return config::readProjectFile(root); });
  const auto shared = own && *own ? (*own)->defaultThreadEnvMode : std::nullopt;
  co_return ThreadDefaultsRead::Result{defaults.defaultThreadEnvMode ? defaults.defaultThreadEnvMode : shared,
                                       defaults.newWorktreesStartFromOrigin};
}

} // namespace

Handlers settingHandlers() {
  return {serve<SettingsRead, readSettings>(), serve<SettingsWrite, writeSetting>(),
          serve<ThreadDefaultsRead, readThreadDefaults>()};
}

} // namespace t3::ops
