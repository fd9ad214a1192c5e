#pragma once

// A request to a webhook task, and what the task makes of it.

#include "t3/base/form.hpp"
#include "t3/core/trigger.hpp"

#include <memory>

namespace t3::core {

inline constexpr std::size_t maxHookBodyBytes = 1U << 20U;

using NamedValues = Pairs;

/// All of it is raw bytes from a stranger.
struct HookRequest {
  std::string method;
  /// Without the query; and without the token, once that has been checked.
  std::string path;
  /// Decoded.
  NamedValues query;
  /// Names are in lower case.
  NamedValues headers;
  std::string body;
  Time receivedAt;
};

struct RenderedPrompt {
  std::string text;
  std::vector<std::string> missingFields;
};

/// Reads a request's body at most once, for all that is asked of it. The request outlives it.
class HookFields {
public:
  explicit HookFields(const HookRequest& request);
  ~HookFields();

  [[nodiscard]] bool passes(const Filter& filter) const;
  /// The SHA-256 of a replay or coalescing key, in hex. Empty if one of its fields is missing or empty.
  [[nodiscard]] std::optional<std::string> key(std::string_view keyTemplate) const;
  /// Valid UTF-8, with every value marked as untrusted. `markId` is 12 random hex digits. It may stop early
  /// once the text is past the limit on a prompt.
  [[nodiscard]] RenderedPrompt render(std::string_view promptTemplate, std::string_view markId) const;

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Refuses a placeholder that could never have a value, naming it.
Result<> checkTemplate(std::string_view promptTemplate);

/// Whether a placeholder of the template names this one header or query parameter. `group` is "headers" or
/// "query".
bool namesField(std::string_view anyTemplate, std::string_view group, std::string_view name);

/// Whether the value of a header or query parameter of this name is shown as `[redacted]`.
bool isSensitiveName(std::string_view name);

/// Refuses a secret that the scheme cannot use, without quoting it.
Result<> checkSigningSecret(const Signature& signature, std::string_view secret);

/// A scheme with a timestamp also needs that to be within five minutes of `receivedAt`.
bool isSigned(const HookRequest& request, const Signature& signature, std::string_view secret);

} // namespace t3::core
