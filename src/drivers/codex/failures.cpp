#include "failures.hpp"

#include "../translate.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::drivers::codex {
namespace {

using namespace core;

/// `codexErrorInfo` is a name, or an object whose one member has the status.
std::optional<std::int64_t> httpStatusOf(const Json& error) {
  const Json& info = member(error, "codexErrorInfo");
  return info.is_object() && !info.empty() ? integerAt(info.front(), "httpStatusCode") : std::nullopt;
}

/// The message can be the API's raw reply, and can end in a URL, which may hold a key.
std::string reasonOf(const Json& error) {
  const std::string_view message = textAt(error, "message");
  const Json reply = parseJson(message).value_or(Json());
  return asSentence(optionalTextAt(member(reply, "error"), "message")
                        .value_or(std::string(message.substr(0, message.find(", url: ")))));
}

Failure startFailed(std::string_view reason) {
  return {FailureCode::StartFailed,
          fmt::format("Codex did not start: {} Check its version, config.toml and launchArgs.",
                      asSentence(reason))};
}

} // namespace

bool isSignedOut(const Json& account) {
  return member(account, "account").is_null() && flagAt(account, "requiresOpenaiAuth");
}

// Codex gives every refused request the same code, so only its words tell them apart.
bool isUnknownThread(std::string_view message) {
  return message.contains("no rollout found") || message.contains("thread not loaded") ||
         message.contains("invalid session id") || message.contains("invalid thread id");
}

Failure signedOut() {
  return {FailureCode::NotSignedIn, "Codex is not signed in. Run `codex login`, then try again."};
}

Failure handshakeFailure(std::string_view method, std::string_view message) {
  if (method == "thread/fork") {
    return {FailureCode::ResumeFailed,
            fmt::format("Codex could not copy the conversation: {}", asSentence(message))};
  }
  if (method != "thread/resume") {
    return startFailed(message);
  }
  if (isUnknownThread(message)) {
    return {FailureCode::ResumeFailed, "Codex no longer has this conversation."};
  }
  if (message.contains("active writer")) {
    return {FailureCode::StartFailed,
            "Another Codex process has this conversation open. Close it, then try again."};
  }
  return startFailed(message);
}

std::optional<Failure> configFailure(const Json& warning) {
  if (!textAt(warning, "summary").starts_with("Invalid configuration")) {
    return std::nullopt;
  }
  return startFailed(firstLine(textAt(warning, "details")));
}

std::optional<Failure> startFailureIn(std::string_view errorTail) {
  const std::string lines = fmt::format("\n{}", errorTail);
  for (const std::string_view mark : {"\nError: ", "\nerror: "}) {
    if (const auto at = lines.find(mark); at != std::string::npos) {
      return startFailed(firstLine(std::string_view(lines).substr(at + mark.size())));
    }
  }
  return std::nullopt;
}

Failure turnFailure(const Json& error, std::optional<Time> resetAt) {
  const std::string& kind = textAt(error, "codexErrorInfo");
  const auto status = httpStatusOf(error);
  const std::string reason = reasonOf(error);
  if (kind == "unauthorized" || status == 401) {
    return {FailureCode::NotSignedIn,
            "Codex's login or key was rejected. Run `codex login` or correct the key, then try again."};
  }
  if (reason.starts_with("Missing environment variable")) {
    return {FailureCode::NotSignedIn, fmt::format("Codex has no key. {} Set it, then try again.", reason)};
  }
  if (kind == "usageLimitExceeded" || kind == "rateLimitExceeded" || status == 429 || status == 402) {
    // Codex calls an account without credit a usage limit too.
    LimitKind limit = status == 402 ? LimitKind::Credit : limitKindOf(reason);
    if (kind == "usageLimitExceeded" && limit == LimitKind::Rate) {
      limit = LimitKind::Window;
    }
    return limitFailure("Codex", limit, textAt(error, "message").empty() ? "" : reason,
                        limit == LimitKind::Rate ? std::nullopt : resetAt);
  }
  if (kind == "modelNotFound" || (reason.contains("model") && (reason.contains("does not exist") ||
                                                               reason.contains("model is not supported")))) {
    return {FailureCode::ModelUnavailable, fmt::format("Codex: {} Choose another model.", reason)};
  }
  return {FailureCode::ProviderError, fmt::format("Codex failed: {} Send a message to try again.", reason)};
}

Notice retryNotice(const Json& error) {
  const auto status = httpStatusOf(error);
  return {fmt::format("The model request failed{}. Codex: {}",
                      status ? fmt::format(" with HTTP {}", *status) : "", reasonOf(error))};
}

Notice serverFailureNotice(std::string_view name, const Json& status) {
  // What follows can be the server's URL, which may hold a key.
  const std::string_view error = textAt(status, "error");
  const std::size_t url = std::min(error.find("http://"), error.find("https://"));
  return {fmt::format("Codex goes on without the MCP server {}: {} Check its entry in config.toml.", name,
                      asSentence(error.substr(0, url)))};
}

} // namespace t3::drivers::codex
