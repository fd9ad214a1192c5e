#pragma once

#include "t3/base/enum.hpp"

#include <fmt/core.h>

#include <expected>
#include <string>
#include <utility>

namespace t3 {

enum class ErrorCode {
  InvalidRequest,
  Internal,
  Unavailable,
  TooLarge,
  Unauthenticated,
  CapabilityDenied,
  RateLimited,
  UnknownOperation,
  TargetRequired,
  ProjectNotFound,
  ProjectNotEmpty,
  ThreadNotFound,
  RunNotFound,
  RequestNotFound,
  ThreadNotSendable,
  ProviderUnavailable,
  ModelUnavailable,
  AlreadyRunning,
  AlreadyInWorktree,
  HandoffInProgress,
  OperationFailed,
  ParentNotActive,
  RuntimeModeEscalation,
  InteractionModeEscalation,
  TaskNotFound,
  ThreadCredentialRequired,
  PullRequestTarget,
  PullRequestNotFound,
  PullRequestWatch,
  // Callers know these three by the names of others, but some doors answer them differently.
  BadArguments,
  ScopeRequired,
  /// `force` overrides it.
  NeedsForce,
};
T3_ENUM_NAMES(ErrorCode, "invalid_request", "orchestration_error", "unavailable", "too_large", "auth_invalid",
              "capability_denied", "rate_limited", "unknown_operation", "target_required",
              "project_not_found", "project_not_empty", "thread_not_found", "run_not_found",
              "request_not_found", "thread_not_sendable", "provider_unavailable", "model_unavailable",
              "already_running", "already_in_worktree", "handoff_in_progress", "operation_failed",
              "parent_not_active", "runtime_mode_escalation_denied", "interaction_mode_escalation_denied",
              "task_not_found", "thread_credential_required", "invalid_pull_request",
              "pull_request_not_found", "pull_request_not_watchable", "invalid_request", "capability_denied",
              "invalid_request")

/// An expected failure. The message is one line for a person: the cause, then the next step.
struct Error {
  ErrorCode code = ErrorCode::Internal;
  std::string message;
  /// Bits that the module which made it can branch on, where the public code is too coarse.
  unsigned detail = 0;
};

template <class T = void>
using Result = std::expected<T, Error>;

template <class... Args>
std::unexpected<Error> fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{code, fmt::format(format, std::forward<Args>(args)...)});
}

template <class... Args>
std::unexpected<Error> invalid(fmt::format_string<Args...> format, Args&&... args) {
  return fail(ErrorCode::InvalidRequest, format, std::forward<Args>(args)...);
}

/// "<what>: <the text of errno>."
std::unexpected<Error> systemFailure(std::string_view what);

} // namespace t3

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and declared names.
#define T3_TRY_WITH(leave, ...)                                                                              \
  do {                                                                                                       \
    if (auto t3Tried = (__VA_ARGS__); !t3Tried) {                                                            \
      leave std::unexpected(std::move(t3Tried.error()));                                                     \
    }                                                                                                        \
  } while (false)
#define T3_LET_WITH(leave, name, ...)                                                                        \
  auto name##Result = (__VA_ARGS__);                                                                         \
  if (!name##Result) {                                                                                       \
    leave std::unexpected(std::move(name##Result.error()));                                                  \
  }                                                                                                          \
  auto& name = *name##Result
// NOLINTEND(bugprone-macro-parentheses)

/// Returns the error of a Result, if it has one.
#define T3_TRY(...) T3_TRY_WITH(return, __VA_ARGS__)
#define T3_CO_TRY(...) T3_TRY_WITH(co_return, __VA_ARGS__)
/// Declares `name` as the value of a Result, or returns its error.
#define T3_LET(name, ...) T3_LET_WITH(return, name, __VA_ARGS__)
#define T3_CO_LET(name, ...) T3_LET_WITH(co_return, name, __VA_ARGS__)
