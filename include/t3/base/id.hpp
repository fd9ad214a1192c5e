#pragma once

#include <compare>
#include <string>

namespace t3 {

/// An opaque id that cannot be mixed up with one of another kind.
template <class Tag>
struct Id {
  std::string value;

  auto operator<=>(const Id&) const = default;
};

} // namespace t3
