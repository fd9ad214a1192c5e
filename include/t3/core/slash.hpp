#pragma once

// How a message calls one of its provider's commands, prompts or skills.

#include "t3/base/text.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace t3::core {

struct SlashCall {
  /// Without the slash.
  std::string_view name;
  std::string_view arguments;
};

/// Nothing for a path, which has a second slash.
inline std::optional<SlashCall> slashCallIn(std::string_view message) {
  const std::string_view text = trim(message);
  const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n"));
  if (word.size() < 2 || word.rfind('/') != 0) {
    return std::nullopt;
  }
  return SlashCall{word.substr(1), trim(text.substr(word.size()))};
}

/// Agents know a command by the sign at the very start, so an invisible word goes before that.
inline std::string asPlainText(std::string text) {
  return trim(text).starts_with('/') || trim(text).starts_with('$') ? "\u2060 " + text : std::move(text);
}

} // namespace t3::core
