#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

/// Gives an enum its public names, in the order of its values.
#define T3_ENUM_NAMES(Enum, ...)                                                                             \
  [[maybe_unused]] constexpr auto enumNames(Enum) {                                                          \
    return std::to_array<std::string_view>({__VA_ARGS__});                                                   \
  }

namespace t3 {

template <class E>
concept NamedEnum = requires(E value) { enumNames(value); };

template <NamedEnum E>
constexpr std::string_view nameOf(E value) {
  return enumNames(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum E>
constexpr std::optional<E> enumFromName(std::string_view name) {
  constexpr auto names = enumNames(E{});
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (names[index] == name) {
      return static_cast<E>(index);
    }
  }
  return std::nullopt;
}

} // namespace t3
