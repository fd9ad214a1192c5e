#pragma once

// What every module starts from. Templates that a precompiled header uses are instantiated once, and not
// again in each batch, so the functions in these headers use the common ones. Nothing calls them.

#include "t3/base/async.hpp"
#include "t3/base/codec.hpp"
#include "t3/base/files.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>
#include <sstream>
#include <thread>

namespace t3::precompiled {

template <class T>
void useValue(T& value) {
  std::optional<T> optional(value);
  optional = value;
  optional = T(std::move(*optional));
  std::vector<T> values{value};
  values.push_back(value);
  values.push_back(T(value));
  const Result<T> result(value);
  value = Result<T>(result).value_or(value);
}

inline void useBase(Json& json, std::string& text, Path& path) {
  useValue(json);
  useValue(text);
  useValue(path);
  json = {{"a", text}, {"b", 1}, {"c", true}, {"d", std::int64_t{1}}, {"e", Json::array()}, {"f", nullptr}};
  json["a"].push_back(json[text] == json);
  json.update(json);
  json.erase(text);
  for (const auto& [key, value] : json.items()) {
    text = fmt::format("{} {} {}", key, value.get<std::string>(), json.contains("a"));
  }
}

} // namespace t3::precompiled
