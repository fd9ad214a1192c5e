#include "t3/base/text.hpp"

#include <boost/locale/utf.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwctype>

namespace t3 {
namespace {

constexpr std::string_view whiteSpace = " \t\r\n\f\v";

bool continues(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

} // namespace

std::string cleanUtf8(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  std::string clean;
  clean.reserve(bytes.size());
  for (auto at = bytes.begin(); at != bytes.end();) {
    auto next = at;
    const utf::code_point point = utf::utf_traits<char>::decode(next, bytes.end());
    if (point == utf::illegal || point == utf::incomplete || point == 0) {
      clean += "\uFFFD";
      ++at;
    } else {
      clean.append(at, next);
      at = next;
    }
  }
  return clean;
}

std::size_t countCharacters(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues));
}

std::size_t countUtf16Units(std::string_view text) {
  const auto pairs =
      std::ranges::count_if(text, [](char byte) { return static_cast<unsigned char>(byte) >= 0xF0U; });
  return countCharacters(text) + static_cast<std::size_t>(pairs);
}

std::string_view firstCharacters(std::string_view text, std::size_t count) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!continues(text[at]) && count-- == 0) {
      return text.substr(0, at);
    }
  }
  return text;
}

std::string_view firstBytes(std::string_view text, std::size_t count) {
  while (count > 0 && count < text.size() && continues(text[count])) {
    --count;
  }
  return text.substr(0, count);
}

std::string_view lastBytes(std::string_view text, std::size_t count) {
  std::size_t start = text.size() - std::min(count, text.size());
  while (start < text.size() && continues(text[start])) {
    ++start;
  }
  return text.substr(start);
}

std::string ellipsize(std::string_view text, std::size_t count) {
  if (count == 0 || firstCharacters(text, count).size() == text.size()) {
    return std::string(firstCharacters(text, count));
  }
  return std::string(firstCharacters(text, count - 1)) + "…";
}

std::string keepHeadAndTail(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) {
    return std::string(text);
  }
  constexpr std::size_t roomForNote = 48;
  const std::size_t half = (bytes - std::min(bytes, roomForNote)) / 2;
  const std::string_view head = firstBytes(text, half);
  const std::string_view tail = lastBytes(text, half);
  return fmt::format("{}\n[… {} bytes cut …]\n{}", head, text.size() - head.size() - tail.size(), tail);
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(whiteSpace), text.size()));
  return text.substr(0, text.find_last_not_of(whiteSpace) + 1);
}

std::string_view firstLine(std::string_view text) {
  text = trim(text);
  return trim(text.substr(0, text.find_first_of("\r\n")));
}

std::string oneLine(std::string_view text) {
  std::string line;
  for (const char byte : trim(text)) {
    if (!whiteSpace.contains(byte)) {
      line += byte;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> linesIn(std::string_view text, char end) {
  std::vector<std::string_view> lines = split(text, end);
  lines.resize(lines.size() - (lines.back().empty() ? 1 : 0));
  return lines;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string withoutMentions(std::string_view text) {
  return replaced(text, "@", "@\u2060");
}

std::string quoteForShell(std::string_view word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) {
    return std::string(word);
  }
  return "'" + replaced(word, "'", "'\\''") + "'";
}

std::string listOfNames(const std::vector<std::string>& names) {
  constexpr std::size_t most = 20;
  std::string list;
  for (std::size_t at = 0; at < std::min(names.size(), most); ++at) {
    list += (at == 0 ? "" : ", ") + ellipsize(oneLine(cleanUtf8(names[at])), 200);
  }
  return names.size() > most ? list + " and " + std::to_string(names.size() - most) + " more" : list;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string lowerAscii(std::string_view text) {
  std::string lower(text);
  for (char& byte : lower) {
    byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  }
  return lower;
}

std::string foldCase(std::string_view text) {
  namespace utf = boost::locale::utf;
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", locale_t{});
  if (unicode == locale_t{}) {
    return lowerAscii(text);
  }
  std::string folded;
  for (auto at = text.begin(); at != text.end();) {
    const utf::code_point point = utf::utf_traits<char>::decode(at, text.end());
    if (utf::is_valid_codepoint(point)) {
      utf::utf_traits<char>::encode(towlower_l(point, unicode), std::back_inserter(folded));
    }
  }
  return folded;
}

std::string ownVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

} // namespace t3
