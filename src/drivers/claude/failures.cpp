#include "failures.hpp"

#include "../translate.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::drivers::claude {
namespace {

using namespace core;

// The CLI renews a login within two retries, but tries a bad API key ten times, for minutes.
constexpr int maxRejections = 3;

Failure notSignedIn(std::string_view cause) {
  return {FailureCode::NotSignedIn,
          fmt::format("{} Run `claude auth login` or set a valid ANTHROPIC_API_KEY, then try again.", cause)};
}

Failure rejectedCredential() {
  return notSignedIn("Claude Code's login or key was rejected.");
}

Failure unknownSession() {
  return {FailureCode::ResumeFailed, "Claude Code no longer has this conversation."};
}

Failure startFailed(std::string_view reason) {
  return {FailureCode::StartFailed,
          fmt::format("Claude Code did not start: {} Check its version, settings and launchArgs.",
                      asSentence(reason))};
}

std::string reasonOf(const Json& result) {
  const std::string& text = textAt(result, "result");
  return text.empty() ? joinedText(member(result, "errors"), " ") : text;
}

Failure turnFailure(const Json& result, const Failures& seen) {
  const std::string& cause = textAt(result, "api_error");
  const auto status = integerAt(result, "api_error_status");
  const std::string reason = asSentence(reasonOf(result));
  if (cause == "no_credential") {
    return notSignedIn("Claude Code is not signed in.");
  }
  if (status == 401 || seen.apiError == "authentication_failed") {
    return rejectedCredential();
  }
  const bool isBilling = seen.apiError == "billing_error" || status == 402;
  if (status == 429 || cause == "usage_limit_reached" || isBilling) {
    const LimitKind kind = isBilling                        ? LimitKind::Credit
                           : cause == "usage_limit_reached" ? LimitKind::Window
                                                            : limitKindOf(reason);
    return limitFailure("Claude Code", kind, reasonOf(result), seen.resetAt);
  }
  if (seen.apiError == "model_not_found") {
    return {FailureCode::ModelUnavailable, fmt::format("Claude Code: {} Choose another model.", reason)};
  }
  return {FailureCode::ProviderError,
          fmt::format("Claude Code failed: {} Send a message to try again.", reason)};
}

} // namespace

bool Failures::onAssistant(const Json& frame) {
  rejections = 0;
  apiError = flagAt(frame, "is_api_error_message") ? textAt(frame, "error") : "";
  return flagAt(frame, "is_api_error_message");
}

void Failures::onRateLimit(const Json& info) {
  resetAt = textAt(info, "status") == "rejected" ? unixTimeAt(info, "resetsAt") : std::nullopt;
}

AgentEvent Failures::onRetry(const Json& frame) {
  if (textAt(frame, "error") == "authentication_failed" && ++rejections >= maxRejections) {
    return AgentFailed{rejectedCredential()};
  }
  const auto status = integerAt(frame, "error_status");
  return Notice{fmt::format("The model request failed{}. Claude Code is retrying ({} of {}).",
                            status ? fmt::format(" with HTTP {}", *status) : "",
                            integerAt(frame, "attempt").value_or(1),
                            integerAt(frame, "max_retries").value_or(1))};
}

// `subtype` is no guide: an API failure is a "success", and an interrupt an error.
TurnEnded Failures::onResult(const Json& result) {
  TurnEnded ended;
  if (textAt(result, "terminal_reason").starts_with("aborted")) {
    ended.outcome = TurnOutcome::Interrupted;
  } else if (flagAt(result, "is_error")) {
    ended = {.outcome = TurnOutcome::Failed, .failure = turnFailure(result, *this)};
  }
  apiError.clear();
  rejections = 0;
  return ended;
}

std::optional<Failure> handshakeFailure(const Json& response, std::string_view permissionMode) {
  if (textAt(response, "subtype") == "error") {
    return startFailed(textAt(response, "error"));
  }
  const std::string& actual = textAt(member(response, "response"), "current_permission_mode");
  if (actual.empty() || actual == permissionMode) {
    return std::nullopt;
  }
  return Failure{
      FailureCode::ModeRefused,
      fmt::format("Claude Code started in its mode \"{}\" instead of \"{}\". Choose another mode or "
                  "model, or check its settings and launchArgs.",
                  actual, permissionMode)};
}

Failure startFailureOf(const Json& result) {
  if (textAt(result, "startup_failure_reason") == "resume_target_not_found") {
    return unknownSession();
  }
  return startFailureIn(reasonOf(result)).value_or(startFailed(reasonOf(result)));
}

std::optional<Failure> startFailureIn(std::string_view text) {
  if (text.contains("No conversation found") || text.contains("No message found") ||
      text.contains("--resume requires a valid session")) {
    return unknownSession();
  }
  if (text.contains("root/sudo privileges")) {
    return Failure{FailureCode::ModeRefused, std::string(rootRefusal)};
  }
  if (const auto at = text.find("unknown option"); at != std::string_view::npos) {
    return startFailed(firstLine(text.substr(at)));
  }
  return std::nullopt;
}

} // namespace t3::drivers::claude
