#include "launch_flags.hpp"

#include "t3/base/hash.hpp"
#include "t3/contract/messages.hpp"
#include "t3/engine/attachments.hpp"

namespace t3::cli {
namespace {

Result<AttachmentUpload::Args> readAttachment(const std::string& argument) {
  const Path file = config::expandPath(argument);
  if (!pathExists(file) || isFolder(file)) {
    return invalid("--attach \"{}\" is not a file. Check the path.", argument);
  }
  const auto bytes = readFile(file, engine::maxAttachmentBytes);
  if (!bytes && bytes.error().code == ErrorCode::TooLarge) {
    return fail(ErrorCode::TooLarge,
                "{} is larger than the limit of {} MiB. Put it in the workspace, and name it in the message.",
                file.string(), engine::maxAttachmentBytes >> 20U);
  }
  T3_TRY(bytes);
  return AttachmentUpload::Args{file.filename().string(), toBase64(*bytes)};
}

Result<vector<AttachmentUpload::Args>> readAttachedFiles(const vector<string>& files) {
  if (files.size() > engine::maxAttachments) {
    return invalid("A message can have {} attachments. Send the others with another.",
                   engine::maxAttachments);
  }
  vector<AttachmentUpload::Args> uploads;
  for (const string& file : files) {
    T3_LET(read, readAttachment(file));
    uploads.push_back(std::move(read));
  }
  return uploads;
}

} // namespace

Result<optional<ModelChoice>> modelOf(const ModelFlags& flags) {
  vector<OptionChoice> options;
  for (const string& pair : flags.pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == string::npos || equals + 1 == pair.size()) {
      return invalid("--option cannot be \"{}\". Write id=value, like effort=high.", ellipsize(pair, 40));
    }
    const string id = pair.substr(0, equals);
    const string value = pair.substr(equals + 1);
    if (std::ranges::count(options, id, &OptionChoice::id) > 0) {
      return invalid("--option {} is given twice. Keep one.", id);
    }
    options.push_back({id, value == "true" || value == "false" ? OptionValue(value == "true") : value});
  }
  const ModelChoice choice{flags.choice.instanceId, flags.choice.model, onlyIf(!options.empty(), options)};
  return onlyIf(choice.instanceId || choice.model || choice.options, choice);
}

Result<optional<core::InteractionMode>> interactionModeOf(bool plan, bool build) {
  if (plan && build) {
    return invalid("--plan and --build both say whether the agent edits. Keep one.");
  }
  return onlyIf(plan || build, plan ? core::InteractionMode::Plan : core::InteractionMode::Default);
}

Result<optional<WorkspaceChoice>> workspaceOf(const LaunchFlags& flags) {
  WorkspaceChoice choice = flags.workspace;
  if (choice.baseRef && flags.newWorktree) {
    return invalid("--worktree and --new-worktree both say where the worktree starts. Keep one.");
  }
  const bool isWanted = choice.baseRef || flags.newWorktree;
  if (isWanted && flags.noWorktree) {
    return invalid("--no-worktree takes away what another flag here sets. Keep one of the two.");
  }
  if (!isWanted && (choice.branch || choice.startFromOrigin)) {
    return invalid("{} is for a new worktree. Add --worktree <ref> or --new-worktree.",
                   choice.branch ? "--branch" : "--from-origin");
  }
  choice.type = isWanted ? core::StrategyType::Worktree : core::StrategyType::Root;
  // Plain --new-worktree leaves it to the setting.
  if (choice.baseRef) {
    choice.startFromOrigin = choice.startFromOrigin.value_or(false);
  }
  return onlyIf(isWanted || flags.noWorktree, choice);
}

Result<> checkAttachments(const vector<string>& files) {
  T3_TRY(readAttachedFiles(files));
  return {};
}

Result<vector<AttachmentName>> uploadFiles(const Context& context, const vector<string>& files) {
  T3_LET(uploads, readAttachedFiles(files));
  vector<AttachmentName> names;
  for (const auto& upload : uploads) {
    T3_LET(stored, context.call<AttachmentUpload>(upload, Needs::LastingDaemon));
    names.push_back({stored.id});
  }
  return names;
}

optional<Map<string>> variablesToPass(const Context& context) {
  return onlyIf(!context.environment && !inAgentShell(context.layout), process::currentEnvironment());
}

} // namespace t3::cli
