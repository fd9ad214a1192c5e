#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/setup.hpp"
#include "t3/workflows/launch.hpp"

namespace t3::workflows {
namespace {

/// Whoever can commit to a repository writes its presets, so they give no more than the user's own defaults.
Result<> confineSharedPreset(engine::Engine& engine, const config::Preset& preset,
                             const config::ThreadDefaults& defaults, Launch& launch) {
  using core::RuntimeMode;
  const auto refuse = [&](std::string_view what, std::string_view flag) {
    return fail(
        ErrorCode::CapabilityDenied,
        "The preset {} in t3.json asks for {}, which is more than your default. To allow that, add {} "
        "yourself, or copy the preset into your settings.",
        *launch.preset, what, flag);
  };
  if (preset.worktree == false && !launch.strategy &&
      defaults.defaultThreadEnvMode == config::ThreadEnvMode::Worktree) {
    return refuse("the project's own folder", "--no-worktree");
  }
  if (launch.runtimeMode) {
    return {};
  }
  // With no mode named a thread has a sandbox, which `full-access` would take away.
  const RuntimeMode usual = defaults.defaultRuntimeMode.value_or(RuntimeMode::Auto);
  if (preset.runtimeMode > usual) {
    return refuse(fmt::format("the mode {}", nameOf(*preset.runtimeMode)), "--runtime-mode");
  }
  // A lower mode would lose it too, and so would a provider for which none can be made.
  const auto providers = engine.providers();
  const auto provider = providers->find(providers->idOf(preset.provider.value_or("")));
  const bool hasLauncher = !launch.model.instanceId && provider && provider->hasLauncher();
  if (usual == RuntimeMode::Auto && (preset.runtimeMode || hasLauncher) && !launch.sandbox) {
    launch.sandbox =
        std::min(core::Sandbox::Workspace, launch.caller.ceiling.value_or(core::Powers{}).sandbox);
  }
  return {};
}

template <class T>
void fillIn(std::optional<T>& own, const std::optional<T>& saved) {
  own = own ? own : saved;
}

void addPrompt(const std::string& prompt, Launch& launch) {
  if (!launch.message) {
    launch.message =
        core::Message{.id = {randomUuid()}, .origin = launch.origin, .sender = launch.caller.threadId};
  }
  std::string& text = launch.message->text;
  if (trim(text).empty()) {
    text = prompt;
    return;
  }
  // Or all of a preset's threads would have one title.
  launch.title = launch.title.value_or(ellipsize(firstLine(text), 80));
  text = prompt + "\n\n" + text;
}

void fillFromPreset(engine::Engine& engine, const config::Preset& preset, Launch& launch) {
  if (preset.prompt) {
    addPrompt(*preset.prompt, launch);
  }
  // The preset's model belongs to its provider, so it is not given to another.
  const auto provider = preset.provider.transform(
      [&](const std::string& name) { return std::string(engine.providers()->idOf(name)); });
  fillIn(launch.model.instanceId, provider);
  if (!launch.model.instanceId || engine.providers()->idOf(*launch.model.instanceId) == provider) {
    fillIn(launch.model.model, preset.model);
  }
  fillIn(launch.runtimeMode, preset.runtimeMode);
  fillIn(launch.interactionMode, preset.interactionMode);
  if (preset.worktree && !launch.strategy && !launch.landing) {
    launch.strategy = WorkspaceStrategy{*preset.worktree ? StrategyType::Worktree : StrategyType::Root};
  }
  if (preset.verify && !launch.check && !launch.skipsDefaultCheck) {
    launch.check = core::Check{*preset.verify};
  }
  if (preset.budget || preset.maxTokens || preset.deadline) {
    core::Budget& budget = launch.budget ? *launch.budget : launch.budget.emplace();
    fillIn(budget.maxCostUsd, preset.budget);
    fillIn(budget.maxTokens, preset.maxTokens);
    fillIn(budget.deadline, preset.deadline.transform([](Duration time) { return currentTime() + time; }));
  }
}

} // namespace

Async<Result<>> applyPreset(engine::Engine& engine, core::Project project, Launch& launch) {
  const config::ThreadDefaults defaults = engine.settings()->defaultsFor(project.id);
  const std::string name = launch.preset.value();
  auto presets = defaults.presets;
  if (!presets.contains(name)) {
    const Path root = project.workspaceRoot;
    const auto baseRef = launch.strategy ? launch.strategy->baseRef : std::nullopt;
    T3_CO_LET(file, co_await engine.loop().runGit(engine::GitPool::Lookups, root,
                                                  [&] { return engine::sharedProjectFile(root, baseRef); }));
    presets.merge(file.presets);
    if (!presets.contains(name)) {
      const auto names = mapped(presets, [](const auto& entry) { return entry.first; });
      co_return invalid(
          "There is no preset \"{}\"{}. Make one with `t3 config set presets.NAME.prompt TEXT`. One in "
          "t3.json counts once it is committed on the target branch.",
          ellipsize(oneLine(name), 80), names.empty() ? "" : ", only " + listOfNames(names));
    }
    T3_CO_TRY(confineSharedPreset(engine, presets.at(name), defaults, launch));
  }
  fillFromPreset(engine, presets.at(name), launch);
  launch.preset.reset();
  co_return Result<>();
}

} // namespace t3::workflows
