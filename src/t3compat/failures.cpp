#include "t3/t3compat/failures.hpp"

#include "lacked_methods.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/contract/terminals.hpp"

namespace t3::t3compat {
namespace {

struct DeclaredError {
  /// One that ends in a dot stands for its whole group.
  std::string_view method;
  std::string_view tag;
};

constexpr std::string_view shellError = "OrchestrationV2GetShellSnapshotError";
constexpr std::string_view threadError = "OrchestrationV2GetThreadProjectionError";
constexpr std::string_view toolError = "OrchestratorMcpFailure";
constexpr std::string_view terminalError = "TerminalSessionLookupError";

constexpr std::string_view scopeError = "EnvironmentAuthorizationError";

constexpr auto declaredErrors = std::to_array<DeclaredError>({
    {"projects.mutate", "ProjectMutationError"},
    {"projects.listEntries", "ProjectListEntriesError"},
    {"projects.searchEntries", "ProjectSearchEntriesError"},
    {"projects.searchContents", "ProjectSearchContentsError"},
    {"projects.readFile", "ProjectReadFileError"},
    {"projects.writeFile", "ProjectWriteFileError"},
    {"filesystem.browse", "FilesystemBrowseError"},
    {"assets.persistChatAttachments", "PersistChatAttachmentsError"},
    // Of these methods' errors, only this one has a message.
    {"projects.listIgnoredFiles", scopeError},
    {"filesystem.getMetadata", scopeError},
    {"attachments.", scopeError},
    {"orchestration.launchThread", "OrchestrationV2ThreadLaunchError"},
    {"orchestration.dispatchCommand", "OrchestrationV2DispatchCommandError"},
    {"orchestration.subscribeShell", shellError},
    {"orchestration.getArchivedShellSnapshot", shellError},
    {"orchestration.subscribeThread", threadError},
    {"orchestration.getThreadProjection", threadError},
    {"orchestration.getTurnItem", threadError},
    {"orchestration.getTurnDiff", "OrchestrationGetTurnDiffError"},
    {"orchestration.getFullThreadDiff", "OrchestrationGetFullThreadDiffError"},
    {"orchestration.searchThreads", "OrchestrationSearchThreadsError"},
    {"orchestration.getThreadFamily", shellError},
    {"orchestration.getThreadTitles", shellError},
    {"orchestration.getWorktreeThreadIds", shellError},
    {"orchestration.subscribeCommandOutput", "OrchestrationV2CommandOutputError"},
    {"vcs.init", "VcsUnsupportedOperationError"},
    {"vcs.refreshStatus", "GitManagerError"},
    {"vcs.", "GitCommandError"},
    {"subscribeVcsStatus", "GitManagerError"},
    {"review.", "GitCommandError"},
    {"git.", "GitManagerError"},
    {"sourceControl.cloneRepository", "SourceControlRepositoryError"},
    {"scheduledTasks.", "ScheduledTaskError"},
    {"server.updateSettings", "ServerSettingsError"},
    {"terminal.", terminalError},
    {"server.upsertKeybinding", "KeybindingsConfigParseError"},
    {"server.removeKeybinding", "KeybindingsConfigParseError"},
    {"server.getUsageSummary", "UsageReadError"},
    // No error of their own has room for a sentence.
    {"orchestration.forceStopThread", scopeError},
    {"projects.createNew", scopeError},
    {"projects.ensureScratch", scopeError},
    {"server.getProcessDiagnostics", scopeError},
    {"guestShare.", scopeError},
    {"secrets.", scopeError},
    {"shell.", scopeError},
    {"worktreeSetup.", scopeError},
    {"subscribeAuthAccess", "AuthAccessStreamError"},
});

/// What an error has besides its `message`.
struct ErrorShape {
  std::string_view tag;
  /// Members of the payload that it repeats.
  std::array<std::string_view, 2> repeated{};
  /// Clients make its message from this member.
  std::string_view sentence{};
  /// Members that are always the same, with their values.
  std::array<std::pair<std::string_view, std::string_view>, 2> fixed{};
};

constexpr auto errorShapes = std::to_array<ErrorShape>({
    {"ProjectMutationError", {"commandId"}},
    {"OrchestrationV2ThreadLaunchError", {"commandId", "projectId"}},
    {"OrchestrationV2DispatchCommandError", {"commandId", "type"}},
    {threadError, {"threadId"}},
    {"OrchestrationV2CommandOutputError", {"threadId"}},
    {"UsageReadError", {}, "detail", {{{"reason", "invalidWindow"}}}},
    {terminalError, {"threadId", "terminalId"}},
    {"GitCommandError", {"cwd"}, "detail", {{{"command", "git"}}}},
    {"GitManagerError", {"cwd"}, "detail", {{{"command", "git"}}}},
    {"VcsUnsupportedOperationError", {}, "detail", {{{"kind", "git"}}}},
    {"SourceControlRepositoryError", {}, "detail", {{{"provider", "unknown"}}}},
    {"KeybindingsConfigParseError", {}, "detail", {{{"configPath", "keybindings.json"}}}},
    {"ServerSettingsError", {}, "cause", {{{"settingsPath", "settings.json"}, {"operation", "write-file"}}}},
    {"ServerProviderUpdateError", {"provider"}, "reason"},
    {"ServerSelfUpdateError", {}, "reason"},
});

Json fieldsOfError(std::string_view tag, std::string_view method, const Json& payload) {
  Json fields = Json::object();
  const ErrorShape* shape = findBy(errorShapes, tag, &ErrorShape::tag);
  if (shape == nullptr) {
    return fields;
  }
  for (const std::string_view name : shape->repeated) {
    if (!name.empty()) {
      fields[name == "type" ? "commandType" : name] = firstBytes(trim(textAt(payload, name)), 1024);
    }
  }
  if (shape->sentence == "detail") {
    fields["operation"] = method;
  }
  for (const auto& [name, value] : shape->fixed) {
    if (!name.empty()) {
      fields[name] = value;
    }
  }
  return fields;
}

std::string_view toolErrorTag(std::string_view tool, ErrorCode code) {
  if (tool.contains("pull_request")) {
    return code == ErrorCode::PullRequestTarget     ? "PullRequestTargetInvalidError"
           : code == ErrorCode::PullRequestNotFound ? "PullRequestNotFoundError"
           : code == ErrorCode::PullRequestWatch    ? "PullRequestWatchError"
                                                    : "PullRequestOperationError";
  }
  return tool == "t3_worktree_handoff" || tool == "t3_worktree_status" ? "WorktreeMcpFailure" : toolError;
}

Json taggedError(std::string_view tag, std::string_view code, const Error& error) {
  return {{"_tag", tag}, {"code", code}, {"message", error.message}};
}

Json declaredFailure(std::string_view tag, const Json& fields, const Error& error) {
  Json failure = taggedError(tag, nameOf(error.code), error);
  failure.update(fields);
  if (const ErrorShape* shape = findBy(errorShapes, tag, &ErrorShape::tag);
      shape != nullptr && !shape->sentence.empty()) {
    failure[shape->sentence] = error.message;
  }
  return failure;
}

/// T3's older clients decode only their own scopes, so for a newer one they get the scope that it was split
/// from.
Json authorizationFailure(auth::Scope scope, const Error& error, bool isOwnMethod = false) {
  using auth::Scope;
  const Scope older = scope <= Scope::RelayWrite || isOwnMethod ? scope
                      : scope == Scope::FilesystemRead          ? Scope::Read
                                                                : Scope::Operate;
  return declaredFailure(scopeError,
                         {{"requiredScope", nameOf(older)}, {"requiredPermission", nameOf(scope)}}, error);
}

/// T3's errors for terminals have fixed words, so any other cause goes as the error whose message is shown.
Json terminalFailure(const Json& fields, const Error& error) {
  if (error.code == ErrorCode::TaskNotFound || error.code == ErrorCode::ThreadNotFound) {
    return declaredFailure(terminalError, fields, error);
  }
  return error.detail == contract::terminalNotRunning
             ? declaredFailure("TerminalNotRunningError", fields, error)
             : authorizationFailure(auth::Scope::TerminalOperate, error);
}

HttpFailure traced(int status, Json body, std::string_view key, std::string_view value) {
  body[key] = value;
  body["traceId"] = toHex(randomBytes(16));
  return {status, std::move(body)};
}

} // namespace

Json toolFailure(std::string_view tool, const Error& error) {
  return taggedError(toolErrorTag(tool, error.code), nameOf(error.code), error);
}

MethodFailure::MethodFailure(const ops::Handler& method, const auth::Caller& caller, const Json& payload)
    : scope_(missingScope(caller, method)) {
  const auto* known = std::ranges::find_if(declaredErrors, [&](const DeclaredError& each) {
    return each.method.ends_with('.') ? method.name.starts_with(each.method) : method.name == each.method;
  });
  if (method.form == contract::Form::Tool || method.name.starts_with("t3d.")) {
    tag_ = toolError;
  } else if (known != declaredErrors.end()) {
    tag_ = known->tag;
  }
  fields_ = fieldsOfError(tag_, method.name, payload);
  if (method.name == "assets.createUrl") {
    const Json& resource = fields_["resource"] = member(payload, "resource");
    tag_ = textAt(resource, "_tag") == "attachment" ? "AssetAttachmentNotFoundError"
                                                    : "AssetWorkspaceAssetNotFoundError";
  }
}

std::optional<Json> MethodFailure::of(const Error& error) const {
  std::optional<Json> failure;
  if (error.code == ErrorCode::ScopeRequired ||
      (tag_ == scopeError && error.code != ErrorCode::BadArguments)) {
    failure.emplace(authorizationFailure(tag_ == terminalError ? auth::Scope::TerminalOperate : scope_, error,
                                         tag_ == toolError));
  } else if (tag_ == terminalError && error.code != ErrorCode::BadArguments) {
    failure.emplace(terminalFailure(fields_, error));
  } else if (tag_ == toolError || (!tag_.empty() && error.code != ErrorCode::BadArguments)) {
    failure.emplace(declaredFailure(tag_, fields_, error));
  }
  if (error.code == ErrorCode::NeedsForce && tag_ == toolError) {
    (*failure)["needsForce"] = true;
  }
  return failure;
}

std::optional<Json> lackedMethodFailure(std::string_view method, const Json& payload) {
  std::optional<Json> failure;
  if (const LackedMethods* lacked = findLacked(method)) {
    const Error error{ErrorCode::UnknownOperation, std::string(lacked->sentence)};
    // Every method declares the error for a missing scope, and clients show its message.
    failure.emplace(lacked->tag.empty()
                        ? authorizationFailure(auth::Scope::Operate, error)
                        : declaredFailure(lacked->tag, fieldsOfError(lacked->tag, method, payload), error));
  }
  return failure;
}

HttpFailure httpFailure(const Error& error, std::string_view reason) {
  const auto answer = [&](int status, std::string_view tag, std::string_view code, std::string_view why) {
    return traced(status, taggedError(tag, code, error), "reason", why);
  };
  if (reason == ownSessionReason && error.code == ErrorCode::CapabilityDenied) {
    return answer(403, "EnvironmentOperationForbiddenError", "operation_forbidden", reason);
  }
  const bool gaveCredential = reason == "invalid_credential";
  switch (error.code) {
  case ErrorCode::Unauthenticated:
  case ErrorCode::RateLimited:
    return answer(error.code == ErrorCode::RateLimited ? 429 : 401, "EnvironmentAuthInvalidError",
                  "auth_invalid", gaveCredential ? reason : "missing_credential");
  case ErrorCode::ThreadNotFound:
    return answer(404, "EnvironmentResourceNotFoundError", "not_found", "thread_not_found");
  case ErrorCode::Internal:
  case ErrorCode::Unavailable:
    return answer(500, "EnvironmentInternalError", "internal_error", "internal_error");
  default:
    return answer(400, "EnvironmentRequestInvalidError", "invalid_request",
                  error.code == ErrorCode::ProjectNotEmpty       ? "project_not_empty"
                  : error.code == ErrorCode::CapabilityDenied    ? "scope_not_granted"
                  : gaveCredential || reason == ownSessionReason ? "invalid_command"
                                                                 : reason);
  }
}

HttpFailure scopeFailure(const Error& error, auth::Scope required) {
  return traced(403, taggedError("EnvironmentScopeRequiredError", "insufficient_scope", error),
                "requiredScope", nameOf(required));
}

} // namespace t3::t3compat
