#pragma once

#include "t3/base/time.hpp"

#include <vector>

namespace t3::core {

/// So many in any one minute.
class RateBudget {
public:
  static constexpr std::size_t perMinute = 60;

  [[nodiscard]] bool isSpent(Time now) {
    // Those from after `now` are from before the clock was set back.
    std::erase_if(uses_, [&](Time use) { return use <= now - std::chrono::minutes(1) || use > now; });
    return uses_.size() >= perMinute;
  }

  void use(Time now) { uses_.push_back(now); }

private:
  std::vector<Time> uses_;
};

struct HookBudgets {
  /// Requests with a bad signature have their own, so that a stranger cannot lock the real sender out.
  RateBudget forged;
  RateBudget validation;
  RateBudget runs;
  /// Only the first refusal of a burst is logged.
  Time lastRefusal;
};

} // namespace t3::core
