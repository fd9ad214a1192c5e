#include "makers.hpp"

#include <algorithm>

namespace t3::drivers {

std::span<const Driver* const> allDrivers() {
  static const auto drivers = [] {
    std::vector<const Driver*> all = {&claudeDriver(), &codexDriver()};
    std::ranges::copy(acpDrivers(), std::back_inserter(all));
    return all;
  }();
  return drivers;
}

const Driver* findDriver(std::string_view name) {
  const auto drivers = allDrivers();
  const auto found =
      std::ranges::find(drivers, name, [](const Driver* driver) { return driver->traits().name; });
  return found == drivers.end() ? nullptr : *found;
}

} // namespace t3::drivers
