#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/core/hook_request.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::int64_t toleranceSeconds = 300;

std::optional<std::string> standardKey(std::string_view secret) {
  constexpr std::string_view prefix = "whsec_";
  return fromBase64(secret.substr(secret.starts_with(prefix) ? prefix.size() : 0));
}

bool isFresh(std::string_view timestamp, Time receivedAt) {
  const auto seconds = asNumber<std::int64_t>(timestamp);
  const std::int64_t now = std::chrono::floor<std::chrono::seconds>(receivedAt).time_since_epoch().count();
  return seconds && *seconds >= now - toleranceSeconds && *seconds <= now + toleranceSeconds;
}

/// A sender that is changing its secret signs with both.
bool hasEntry(std::string_view list, char separator, const std::string& expected) {
  return std::ranges::any_of(split(list, separator),
                             [&](std::string_view entry) { return secretsEqual(trim(entry), expected); });
}

} // namespace

Result<> checkSigningSecret(const Signature& signature, std::string_view secret) {
  if (secret.empty()) {
    return invalid("The signing secret is empty. Give the one that the sender has.");
  }
  if (signature.scheme == SignatureScheme::StandardWebhooks && standardKey(secret).value_or("").empty()) {
    return invalid(
        "A standard-webhooks secret is base64, usually after whsec_, and this is not. Copy it again.");
  }
  return {};
}

bool isSigned(const HookRequest& request, const Signature& signature, std::string_view secret) {
  const auto header = [&](std::string_view name) { return valueOf(request.headers, name).value_or(""); };
  if (!signature.scheme) {
    const std::string digest = hmacSha256(secret, request.body);
    return secretsEqual(header(signature.header.value_or("")),
                        signature.prefix.value_or("") + (signature.encoding == DigestEncoding::Base64
                                                             ? toBase64(digest)
                                                             : toHex(digest)));
  }
  switch (*signature.scheme) {
  case SignatureScheme::GitHub:
    return isSigned(request, {{}, "x-hub-signature-256", DigestEncoding::Hex, "sha256="}, secret);
  case SignatureScheme::Stripe: {
    std::string_view timestamp;
    for (const std::string_view entry : split(header("stripe-signature"), ',')) {
      timestamp = trim(entry).starts_with("t=") ? trim(entry).substr(2) : timestamp;
    }
    const std::string digest = hmacSha256(secret, fmt::format("{}.{}", timestamp, request.body));
    return isFresh(timestamp, request.receivedAt) &&
           hasEntry(header("stripe-signature"), ',', "v1=" + toHex(digest));
  }
  case SignatureScheme::Slack: {
    const std::string_view timestamp = header("x-slack-request-timestamp");
    const std::string digest = hmacSha256(secret, fmt::format("v0:{}:{}", timestamp, request.body));
    return isFresh(timestamp, request.receivedAt) &&
           secretsEqual(header("x-slack-signature"), "v0=" + toHex(digest));
  }
  case SignatureScheme::StandardWebhooks: {
    const auto key = standardKey(secret);
    const std::string_view timestamp = header("webhook-timestamp");
    const std::string signedText = fmt::format("{}.{}.{}", header("webhook-id"), timestamp, request.body);
    return key && isFresh(timestamp, request.receivedAt) &&
           hasEntry(header("webhook-signature"), ' ', "v1," + toBase64(hmacSha256(*key, signedText)));
  }
  }
  return false;
}

} // namespace t3::core
