#pragma once

// What one request to a webhook task gives.

#include "t3/core/automation.hpp"
#include "t3/core/hook_budgets.hpp"
#include "t3/core/hook_request.hpp"

namespace t3::core {

inline constexpr std::string_view redactedValue = "[redacted]";

/// A request that has the task's token.
struct HookArrival {
  HookRequest request;
  /// Set if a relay held it. Each is taken only once.
  std::optional<std::string> relayId;
  /// Set for a redelivery, which meets only the filters and the limits on runs.
  std::optional<HookDelivery> original;
  std::string signingSecret;
  /// A fresh UUID, and 12 random hex digits.
  std::string newId;
  std::string markId;
};

struct HookAnswer {
  int status = 202;
  /// For the header x-t3-hook-outcome.
  std::string_view outcome;
  /// With 202. A 200 has `challenge`, and any other status `error`.
  std::string deliveryId{};
  std::string_view error{};
  std::string challenge{};
};

struct HookDecision {
  HookAnswer answer;
  /// To be stored before the answer, if they have a delivery.
  AutomationChanges changes;
  /// It is new, its signature is good, and its task is on.
  bool isNews = false;
};

/// `state` is that of a webhook task.
Result<HookDecision> decide(const ScheduleState& state, HookBudgets& budgets, const HookArrival& arrival,
                            Time now);

/// A request by which a sender tries the URL. It starts nothing.
struct Handshake {
  /// For the log.
  std::string_view description;
  /// Set if the sender needs a 200 that gives it back.
  std::optional<std::string> challenge{};
};

std::optional<Handshake> handshakeIn(const Pairs& headers, std::string_view body);

} // namespace t3::core
