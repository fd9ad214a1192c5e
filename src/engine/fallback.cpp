#include "fallback.hpp"

#include "t3/store/usage.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

bool hasAllowance(Shared& shared, const std::string& instanceId) {
  const Time now = currentTime();
  const auto isSpent = [&](const store::ReportedWindow& report) {
    return report.instanceId == instanceId && report.window.usedPercent >= 100 &&
           report.window.resetsAt > now;
  };
  const auto limit = shared.limits.find(instanceId);
  return (limit == shared.limits.end() || limit->second.until <= now) &&
         std::ranges::none_of(
             store::usageWindows(*shared.reader).value_or(std::vector<store::ReportedWindow>{}), isSpent);
}

} // namespace

std::optional<core::ModelSelection> chooseFallback(Shared& shared, const core::Thread& thread,
                                                   const std::vector<std::string>& exhausted) {
  const auto settings = shared.settings();
  for (const core::ModelSelection& selection : settings->limitFallbacks) {
    const core::AgentSetup setup{selection, thread.runtimeMode, thread.interactionMode, {}, thread.sandbox};
    if (std::ranges::count(exhausted, selection.instanceId) == 0 &&
        hasAllowance(shared, selection.instanceId) && shared.providers()->command({.setup = setup})) {
      return selection;
    }
  }
  return std::nullopt;
}

} // namespace t3::engine
