#include "t3/config/shell_words.hpp"

#include <utility>

namespace t3::config {

std::optional<std::vector<std::string>> splitShellWords(std::string_view text) {
  constexpr std::string_view separators = " \t\r\n";
  constexpr std::string_view escapableInQuotes = "$`\"\\\n";
  std::vector<std::string> words;
  bool inWord = false;
  char quote = 0;
  const auto word = [&]() -> std::string& {
    return std::exchange(inWord, true) ? words.back() : words.emplace_back();
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    const bool escapes = byte == '\\' && at + 1 < text.size() &&
                         (quote == 0 || (quote == '"' && escapableInQuotes.contains(text[at + 1])));
    if (escapes) {
      // An escaped line end only joins two lines.
      if (text[++at] != '\n') {
        word() += text[at];
      }
    } else if (quote != 0 && byte == quote) {
      quote = 0;
    } else if (quote == 0 && (byte == '"' || byte == '\'')) {
      quote = byte;
      word();
    } else if (quote == 0 && separators.contains(byte)) {
      inWord = false;
    } else {
      word() += byte;
    }
  }
  return quote == 0 ? std::optional(std::move(words)) : std::nullopt;
}

} // namespace t3::config
