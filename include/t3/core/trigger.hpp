#pragma once

// When a scheduled task runs.

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/base/json.hpp"
#include "t3/base/time.hpp"

#include <variant>
#include <vector>

namespace t3::core {

struct Interval {
  static constexpr std::string_view type = "interval";
  std::int64_t everyMs = 0;
  bool operator==(const Interval&) const = default;
};
T3_FIELDS(Interval, everyMs)

struct FixedTime {
  static constexpr std::string_view type = "fixed_time";
  /// HH:MM.
  std::string timeOfDay;
  /// Rising, from 0 for Sunday. Empty for every day.
  std::vector<int> weekdays;
  std::string timeZone;
  bool operator==(const FixedTime&) const = default;
};
T3_FIELDS(FixedTime, timeOfDay, weekdays, timeZone)

struct Once {
  static constexpr std::string_view type = "once";
  Time runAt;
  bool operator==(const Once&) const = default;
};
T3_FIELDS(Once, runAt)

struct Cron {
  static constexpr std::string_view type = "cron";
  std::string expression;
  std::string timeZone;
  bool operator==(const Cron&) const = default;
};
T3_FIELDS(Cron, expression, timeZone)

enum class SignatureScheme { GitHub, Stripe, Slack, StandardWebhooks };
T3_ENUM_NAMES(SignatureScheme, "github", "stripe", "slack", "standard-webhooks")

enum class DigestEncoding { Hex, Base64 };
T3_ENUM_NAMES(DigestEncoding, "hex", "base64")

/// Has a scheme, or else the other three. Its secret is kept elsewhere.
struct Signature {
  std::optional<SignatureScheme> scheme;
  std::optional<std::string> header;
  std::optional<DigestEncoding> encoding;
  std::optional<std::string> prefix;
  bool operator==(const Signature&) const = default;
};
T3_FIELDS(Signature, scheme, header, encoding, prefix)

enum class FilterOp { Equals, NotEquals, StartsWith, In, Exists };
T3_ENUM_NAMES(FilterOp, "equals", "notEquals", "startsWith", "in", "exists")

struct Filter {
  std::string path;
  FilterOp op = FilterOp::Equals;
  std::optional<std::variant<std::string, std::vector<std::string>>> value;
  bool operator==(const Filter&) const = default;
};
T3_FIELDS(Filter, path, op, value)

struct Dedupe {
  std::optional<std::string> replayKey;
  std::optional<std::string> coalesceKey;
  std::int64_t coalesceWindowSeconds = 120;
  bool operator==(const Dedupe&) const = default;
};
T3_FIELDS(Dedupe, replayKey, coalesceKey, coalesceWindowSeconds)

struct Webhook {
  static constexpr std::string_view type = "webhook";
  Nullable<Signature> signature;
  std::vector<Filter> filters;
  std::optional<Dedupe> dedupe;
  Nullable<std::int64_t> maxDeliveryAgeMinutes;
  bool operator==(const Webhook&) const = default;
};
T3_FIELDS(Webhook, signature, filters, dedupe, maxDeliveryAgeMinutes)

using Trigger = std::variant<Interval, FixedTime, Once, Cron, Webhook>;

/// Reads the argument `schedule`, as people and models write it, into its one tidy form. The error names the
/// fault. What is left out is kept from `before`, which may be null; a zone otherwise is `defaultZone`. It
/// ignores `signature.secret` and `signature.secretRef`, and does not mind a time that has passed.
Result<Trigger> readTrigger(const Json& given, const Trigger* before, const std::string& defaultZone);

/// The first slot later than `after`. A time that a clock change skips or repeats comes once.
std::optional<Time> nextSlot(const Trigger& trigger, Time after);

/// A few words for a list, such as "every 30m" or "09:00 mon-fri (Europe/Oslo)".
std::string describeTrigger(const Trigger& trigger);

} // namespace t3::core
