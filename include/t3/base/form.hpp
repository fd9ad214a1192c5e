#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace t3 {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// The first value under exactly this name.
std::optional<std::string_view> valueOf(const Pairs& pairs, std::string_view name);

/// Decodes a query string or a form body.
Pairs parseForm(std::string_view text);
std::string percentEncode(std::string_view text);
std::string percentDecode(std::string_view text);

} // namespace t3
