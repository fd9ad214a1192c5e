#include "t3/base/text.hpp"
#include "t3/drivers/driver.hpp"

#include <fmt/format.h>

namespace t3::drivers {
namespace {

/// The leading numbers of a text like "v1.2.3-beta".
std::vector<unsigned> numbersOf(std::string_view version) {
  std::vector<unsigned> numbers;
  for (const std::string_view part : split(version.substr(version.starts_with('v') ? 1 : 0), '.')) {
    if (const auto number = leadingNumber<unsigned>(part)) {
      numbers.push_back(*number);
    }
    if (!asNumber<unsigned>(part)) {
      break;
    }
  }
  return numbers;
}

} // namespace

std::optional<std::string> versionWarning(const Traits& traits, std::string_view version) {
  const std::vector<unsigned> found = numbersOf(version);
  // Builds from source call themselves 0.0.0.
  if (std::ranges::all_of(found, [](unsigned number) { return number == 0; }) ||
      found >= numbersOf(traits.leastVersion)) {
    return std::nullopt;
  }
  return fmt::format("{} {} is too old, and may lack t3's tools or other features. t3 needs {} or later. {}",
                     traits.displayName, ellipsize(oneLine(version), 40), traits.leastVersion,
                     traits.installHint);
}

} // namespace t3::drivers
