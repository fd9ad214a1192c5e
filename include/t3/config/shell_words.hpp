#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace t3::config {

/// Splits as a POSIX shell does, with quotes and backslashes but no expansion, comments or
/// operators. Nothing if a quote is left open.
std::optional<std::vector<std::string>> splitShellWords(std::string_view text);

} // namespace t3::config
