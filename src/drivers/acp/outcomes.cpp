#include "outcomes.hpp"

#include "../translate.hpp"

#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

using core::FailureCode;

constexpr int authenticationRequired = -32000;

/// Empty if the turn ran to its end.
std::string_view whyCutShort(std::string_view stopReason) {
  if (stopReason == "max_tokens") {
    return "The agent reached its limit of tokens. Send a message to let it go on.";
  }
  if (stopReason == "max_turn_requests") {
    return "The agent reached its limit of model requests for one turn. Send a message to let it go on.";
  }
  return stopReason == "refusal" ? "The agent refused to go on. Reword the prompt." : "";
}

/// Agents often put the real cause under a generic message.
std::string causeOf(const Json& error) {
  const Json& data = member(error, "data");
  const std::string details = data.is_string() ? data.get<std::string>() : textAt(data, "details");
  const std::string cause = optionalTextAt(error, "message").value_or("no reason given");
  return asSentence(details.empty() ? cause : cause + ": " + details);
}

} // namespace

bool soundsLikeUsageLimit(std::string_view text) {
  return mentionsAny(text, {"usage limit", "rate limit", "rate_limit", "quota", "too many requests",
                            "resource_exhausted", "\"code\":429", "error 429", "status 429"});
}

core::TurnEnded turnEndOf(const Json& result) {
  core::TurnEnded end;
  const std::string& stopReason = textAt(result, "stopReason");
  if (stopReason == "cancelled") {
    end.outcome = core::TurnOutcome::Interrupted;
  } else if (const std::string_view why = whyCutShort(stopReason); !why.empty()) {
    end.outcome = core::TurnOutcome::Failed;
    end.failure = {FailureCode::ProviderError, std::string(why)};
  }
  return end;
}

core::Failure failureOf(const Json& error, std::string_view method, FailureCode fallback) {
  const std::string cause = causeOf(error);
  // Gemini CLI gives the HTTP status as the code, and OpenCode only the provider's words.
  const auto code = integerAt(error, "code");
  const bool fromProvider = textAt(member(error, "data"), "errorName") == "APIError";
  // From any other error, only words that can mean nothing else count: a quota may be the disk's.
  if (code == authenticationRequired || code == 401 ||
      mentionsAny(cause,
                  {"not logged in", "not signed in", "log in again", "login again", "sign in again"}) ||
      (fromProvider && mentionsAny(cause, {"error 401", "api key", "api-key", "unauthorized"}))) {
    return {
        FailureCode::NotSignedIn,
        fmt::format("The agent is not signed in: {} Sign in with its own command, then send again.", cause)};
  }
  // The protocol has no error for this; it is the scripted agent's.
  if (const Json& data = member(error, "data"); textAt(data, "reason") == "usage_limit") {
    const auto resetAt = parseTime(textAt(data, "resetAt"));
    return limitFailure("The agent", LimitKind::Window, "", resetAt ? std::optional(*resetAt) : std::nullopt);
  }
  if (code == 429 || code == 402 || mentionsAny(cause, {"usage limit"}) ||
      (fromProvider && (soundsLikeUsageLimit(cause) || limitKindOf(cause) == LimitKind::Credit))) {
    return limitFailure("The agent", code == 402 ? LimitKind::Credit : limitKindOf(cause), cause);
  }
  if (fallback == FailureCode::ModeRefused && cause.contains("untrusted folder")) {
    return {fallback,
            "Gemini CLI allows this mode only in a folder that it trusts. Trust the project in gemini, "
            "give the provider GEMINI_CLI_TRUST_WORKSPACE=true, or use approval-required."};
  }
  return {fallback, fmt::format("The agent failed at {}: {}", method, cause)};
}

} // namespace t3::drivers::acp
