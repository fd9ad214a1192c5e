#include "t3/base/codec.hpp"

#include <fmt/format.h>

namespace t3::codec {

bool Mismatch::expect(std::string_view what) {
  path.clear();
  expected = what;
  return false;
}

bool Mismatch::expectOneOf(const std::vector<std::string_view>& names) {
  return expect(fmt::format("one of {}", fmt::join(names, ", ")));
}

bool Mismatch::under(std::string_view key) {
  path = path.empty() ? std::string(key) : fmt::format("{}.{}", key, path);
  return false;
}

Error Mismatch::error() const {
  return invalid("{} must be {}.", path.empty() ? "The value" : path, expected).error();
}

} // namespace t3::codec
