#include "t3/t3compat/failures.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

namespace t3::t3compat {
namespace {

struct DeclaredError {
  std::string_view method;
  std::string_view tag;
  /// Members of the payload that the error repeats.
  std::array<std::string_view, 2> fields{};
};

constexpr std::string_view shellError = "OrchestrationV2GetShellSnapshotError";
constexpr std::string_view threadError = "OrchestrationV2GetThreadProjectionError";
constexpr std::string_view toolError = "OrchestratorMcpFailure";

constexpr std::array declaredErrors{
    DeclaredError{"projects.mutate", "ProjectMutationError", {"commandId"}},
    DeclaredError{
        "orchestration.launchThread", "OrchestrationV2ThreadLaunchError", {"commandId", "projectId"}},
    DeclaredError{
        "orchestration.dispatchCommand", "OrchestrationV2DispatchCommandError", {"commandId", "type"}},
    DeclaredError{"orchestration.subscribeShell", shellError},
    DeclaredError{"orchestration.getArchivedShellSnapshot", shellError},
    DeclaredError{"orchestration.subscribeThread", threadError, {"threadId"}},
    DeclaredError{"orchestration.getThreadProjection", threadError, {"threadId"}},
    DeclaredError{"orchestration.getTurnItem", threadError, {"threadId"}},
    DeclaredError{"orchestration.getTurnDiff", "OrchestrationGetTurnDiffError"},
    DeclaredError{"orchestration.getFullThreadDiff", "OrchestrationGetFullThreadDiffError"},
    DeclaredError{"vcs.listRefs", "GitCommandError", {"cwd"}},
    DeclaredError{"vcs.refreshStatus", "GitManagerError", {"cwd"}},
    DeclaredError{"subscribeVcsStatus", "GitManagerError", {"cwd"}},
};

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
  if (method.form == contract::Form::Tool || method.name.starts_with("t3d.")) {
    tag_ = toolError;
  } else if (const auto* known = std::ranges::find(declaredErrors, method.name, &DeclaredError::method);
             known != declaredErrors.end()) {
    tag_ = known->tag;
    for (const std::string_view field : known->fields) {
      if (!field.empty()) {
        fields_.emplace_back(field == "type" ? "commandType" : field,
                             firstBytes(trim(textAt(payload, field)), 1024));
      }
    }
    if (tag_.starts_with("Git")) {
      fields_.insert(fields_.end(), {{"operation", std::string(method.name)}, {"command", "git"}});
    }
  }
}

std::optional<Json> MethodFailure::of(const Error& error) const {
  Json named = taggedError(tag_, nameOf(error.code), error);
  if (error.code == ErrorCode::ScopeRequired) {
    named.update({{"_tag", "EnvironmentAuthorizationError"}, {"requiredScope", nameOf(scope_)}});
  } else if (tag_.empty() || (error.code == ErrorCode::BadArguments && tag_ != toolError)) {
    return std::nullopt;
  } else {
    for (const auto& [name, value] : fields_) {
      named[name] = value;
    }
    if (error.code == ErrorCode::NeedsForce && tag_ == toolError) {
      named["needsForce"] = true;
    }
    // Clients make the message of a git error from this.
    if (tag_.starts_with("Git")) {
      named["detail"] = error.message;
    }
  }
  return std::optional<Json>(std::in_place, std::move(named));
}

HttpFailure httpFailure(const Error& error, std::string_view reason) {
  const auto answer = [&](int status, std::string_view tag, std::string_view code, std::string_view why) {
    return traced(status, taggedError(tag, code, error), "reason", why);
  };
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
                  error.code == ErrorCode::ProjectNotEmpty    ? "project_not_empty"
                  : error.code == ErrorCode::CapabilityDenied ? "scope_not_granted"
                  : gaveCredential                            ? "invalid_command"
                                                              : reason);
  }
}

HttpFailure scopeFailure(const Error& error, auth::Scope required) {
  return traced(403, taggedError("EnvironmentScopeRequiredError", "insufficient_scope", error),
                "requiredScope", nameOf(required));
}

} // namespace t3::t3compat
