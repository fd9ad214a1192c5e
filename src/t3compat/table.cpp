#include "handlers.hpp"

#include <algorithm>

namespace t3::t3compat {

const Table& table() {
  static const Table whole = [] {
    Handlers all = handlers();
    for (const auto group : {commandMethods, configMethods, shellMethods, threadMethods, vcsMethods}) {
      std::ranges::copy(group(), std::back_inserter(all));
    }
    return Table(std::move(all));
  }();
  return whole;
}

bool isSilentStream(std::string_view method) {
  constexpr std::array<std::string_view, 10> silent{
      "subscribeWorktreeSetup",     "subscribeProjectClones",
      "subscribeTerminalMetadata",  "subscribeTerminalEvents",
      "subscribePreviewEvents",     "subscribeDiscoveredLocalServers",
      "subscribeDeviceState",       "subscribeAuthAccess",
      "subscribeResourceTelemetry", "orchestration.subscribeCommandOutput"};
  return std::ranges::find(silent, method) != silent.end();
}

} // namespace t3::t3compat
