#pragma once

#include "../saved_state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::codex {

/// The subscription's usage windows. An update names only what one response told of.
struct Windows {
  std::vector<core::UsageWindow> known;

  void onUpdate(const Json& rateLimits, Output& out);
  /// When the spent ones open again. An error gives that only as prose.
  [[nodiscard]] std::optional<Time> resetAt() const;
};
T3_FIELDS(Windows, known)

} // namespace t3::drivers::codex
