#pragma once

// The flags that say how a message is run, beyond those that are an argument as they stand.

#include "context.hpp"

namespace t3::cli {

inline constexpr Rules projectOrFolder =
    argument("project", "A project's id, or any path; a new folder is registered");
inline constexpr Rules planFlag = flag("--plan", "Have the agent plan, not edit");
inline constexpr Rules buildFlag = flag("--build", "Leave plan mode");
inline constexpr Rules attachFlag = flag("--attach FILE", "An image or another file to go with the message");

T3_RECORD(ModelFlags,
  (ModelChoice, choice, inlined)
  (vector<string>, pairs, flag("--option ID=VALUE", "A model option, like effort=high")));

/// Nothing if none of them is given.
Result<optional<ModelChoice>> modelOf(const ModelFlags& flags);

Result<optional<core::InteractionMode>> interactionModeOf(bool plan, bool build);

T3_RECORD(LaunchFlags,
  (ModelFlags, model, inlined)
  (bool, plan, planFlag)
  (bool, newWorktree, flag("--new-worktree", "Work in a new worktree, from the default branch, fetched"))
  (bool, noWorktree, flag("--no-worktree", "Work in the project's folder, whatever the default is"))
  (WorkspaceChoice, workspace, inlined)
  (Verify, check, inlined));

/// Nothing if no flag says where to work.
Result<optional<WorkspaceChoice>> workspaceOf(const LaunchFlags& flags);

/// For the arguments of a launch, or of a scheduled task.
template <class Setup>
Result<> applyLaunchFlags(const LaunchFlags& flags, Setup& setup) {
  T3_LET(model, modelOf(flags.model));
  bool hasPreset = false;
  if constexpr (requires { setup.preset; }) {
    hasPreset = setup.preset.has_value();
  }
  if (model && !model->instanceId && !model->model && !hasPreset) {
    return invalid("--option belongs to a model. Add --provider or --model.");
  }
  T3_LET(workspace, workspaceOf(flags));
  setup.modelSelection = model;
  setup.workspaceStrategy = workspace;
  setup.interactionMode = onlyIf(flags.plan, core::InteractionMode::Plan);
  if (!flags.check.command.empty()) {
    setup.verify.emplace(flags.check);
  }
  return {};
}

/// Refuses what `uploadFiles` would, and sends nothing.
Result<> checkAttachments(const vector<string>& files);

/// It starts no daemon until it has read them all.
Result<vector<AttachmentName>> uploadFiles(const Context& context, const vector<string>& files);

/// This command's variables, for a new thread or automation on this machine.
optional<Map<string>> variablesToPass(const Context& context);

} // namespace t3::cli
