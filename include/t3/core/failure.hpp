#pragma once

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/base/time.hpp"

#include <string>

namespace t3::core {

enum class FailureClass {
  UsageLimit,
  ProviderError,
  TransportError,
  PermissionError,
  ValidationError,
  Unknown
};
T3_ENUM_NAMES(FailureClass, "usage_limit", "provider_error", "transport_error", "permission_error",
              "validation_error", "unknown")

enum class FailureCode {
  ProviderError,
  NotInstalled,
  NotSignedIn,
  ModeRefused,
  ModelUnavailable,
  StartTimeout,
  StartFailed,
  AgentExited,
  AgentLost,
  ResumeFailed,
  UsageLimit,
  RateLimited,
  NoCredit,
  PromptBlocked,
  WorkspacePreparationFailed,
  EmptyResult,
  LineTooLong,
  Stopped,
  DaemonStopped,
  VerificationFailed,
  DeadlineExceeded,
  BudgetExceeded,
  DependencyFailed,
  LoopDetected,
  DeliveryUncertain,
  OutOfMemory,
  LinkLost,
  MergeUnresolved,
  LandingHeld,
};
T3_ENUM_NAMES(FailureCode, "provider_error", "not_installed", "not_signed_in", "mode_refused",
              "model_unavailable", "start_timeout", "start_failed", "agent_exited", "agent_lost",
              "resume_failed", "usage_limit", "rate_limited", "no_credit", "prompt_blocked",
              "workspace_preparation_failed", "empty_result", "line_too_long", "stopped", "daemon_stopped",
              "verification_failed", "deadline_exceeded", "budget_exceeded", "dependency_failed",
              "loop_detected", "delivery_uncertain", "out_of_memory", "link_lost", "merge_unresolved",
              "landing_held")

/// The coarse class that T3's clients know.
FailureClass classOf(FailureCode code);

/// Why a run did not complete.
struct Failure {
  FailureCode code = FailureCode::ProviderError;
  /// For a person: the cause, then the next step.
  std::string message;
  /// When a usage limit lifts, if the provider said.
  std::optional<Time> resetAt;
};
T3_FIELDS(Failure, code, message, resetAt)

} // namespace t3::core
