#include "windows.hpp"

#include "../translate.hpp"

namespace t3::drivers::codex {

void Windows::onUpdate(const Json& rateLimits, Output& out) {
  const std::string limit = optionalTextAt(rateLimits, "limitId").value_or("codex");
  core::WindowsReported reported;
  for (const std::string_view name : {"primary", "secondary"}) {
    const Json& update = member(rateLimits, name);
    const auto used = amountAt(update, "usedPercent");
    if (!used) {
      continue;
    }
    // Some models have windows of their own.
    core::UsageWindow window{limit == "codex" ? std::string(name) : fmt::format("{}_{}", limit, name), *used,
                             integerAt(update, "windowDurationMins"), unixTimeAt(update, "resetsAt")};
    if (const auto old = std::ranges::find(known, window.id, &core::UsageWindow::id); old != known.end()) {
      window.durationMinutes = window.durationMinutes ? window.durationMinutes : old->durationMinutes;
      window.resetsAt = window.resetsAt ? window.resetsAt : old->resetsAt;
      known.erase(old);
    }
    remember(known, window);
    reported.windows.push_back(std::move(window));
  }
  if (!reported.windows.empty()) {
    out.events.emplace_back(std::move(reported));
  }
}

std::optional<Time> Windows::resetAt() const {
  std::optional<Time> latest;
  for (const core::UsageWindow& window : known) {
    if (window.usedPercent >= 100) {
      latest = std::max(latest, window.resetsAt);
    }
  }
  return latest;
}

} // namespace t3::drivers::codex
