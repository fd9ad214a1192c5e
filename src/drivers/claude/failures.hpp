#pragma once

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

inline constexpr std::string_view rootRefusal =
    "Claude Code refuses full access to root. Run t3 as another user, or choose another mode.";

/// Gathers what frames say about a failure, since the result alone does not tell its kind.
struct Failures {
  /// The `error` of the latest reply, such as "model_not_found".
  std::string apiError;
  /// When the spent usage window opens again.
  std::optional<Time> resetAt;
  /// Retries since the latest reply that were for a rejected credential.
  int rejections = 0;

  /// Whether the frame reports an API error instead of a reply.
  bool onAssistant(const Json& frame);
  void onRateLimit(const Json& info);
  /// A notice, or AgentFailed once the credential has had its chances.
  core::AgentEvent onRetry(const Json& frame);
  core::TurnEnded onResult(const Json& result);
};
T3_FIELDS(Failures, apiError, resetAt, rejections)

/// From the reply to `initialize`.
std::optional<core::Failure> handshakeFailure(const Json& response, std::string_view permissionMode);

/// From a result that comes before the handshake's end.
core::Failure startFailureOf(const Json& result);

/// From what the CLI printed as it gave up.
std::optional<core::Failure> startFailureIn(std::string_view text);

} // namespace t3::drivers::claude
