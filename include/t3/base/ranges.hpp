#pragma once

// Lookups and conversions that the standard library of g++ 13 lacks.

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace t3 {

/// What `view`, which may be a pointer to a member, gives for each element.
template <class Range, class View>
auto mapped(const Range& range, const View& view) {
  std::vector<std::remove_cvref_t<decltype(std::invoke(view, *range.begin()))>> views;
  views.reserve(range.size());
  for (const auto& element : range) {
    views.push_back(std::invoke(view, element));
  }
  return views;
}

/// The same as one text.
template <class Range, class View>
std::string joined(const Range& range, std::string_view separator, const View& view) {
  std::string text;
  for (std::string_view before; const auto& element : range) {
    text.append(std::exchange(before, separator)).append(std::invoke(view, element));
  }
  return text;
}

/// The first element whose `key` has this value, or null.
auto* findBy(auto& range, const auto& value, auto key) {
  const auto found = std::ranges::find(range, value, key);
  return found == range.end() ? nullptr : &*found;
}

template <class Map>
std::optional<typename Map::mapped_type> valueIn(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

template <class T>
std::optional<T> onlyIf(bool condition, T value) {
  return condition ? std::optional(std::move(value)) : std::nullopt;
}

} // namespace t3
