#include "t3/base/form.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace t3 {
namespace {

bool isUnreserved(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') ||
         std::string_view("-._~").contains(byte);
}

std::string decodeFormPart(std::string_view part) {
  return percentDecode(replaced(part, "+", " "));
}

} // namespace

std::optional<std::string_view> valueOf(const Pairs& pairs, std::string_view name) {
  for (const auto& [key, value] : pairs) {
    if (key == name) {
      return value;
    }
  }
  return std::nullopt;
}

Pairs parseForm(std::string_view text) {
  Pairs pairs;
  for (const std::string_view field : split(text, '&')) {
    if (!field.empty()) {
      const std::string_view name = field.substr(0, field.find('='));
      pairs.emplace_back(decodeFormPart(name),
                         decodeFormPart(field.substr(std::min(name.size() + 1, field.size()))));
    }
  }
  return pairs;
}

std::string percentEncode(std::string_view text) {
  std::string encoded;
  for (const char byte : text) {
    if (isUnreserved(byte)) {
      encoded += byte;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(byte));
    }
  }
  return encoded;
}

std::string percentDecode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    if (text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      at += 2;
    } else {
      decoded += text[at];
    }
  }
  return decoded;
}

} // namespace t3
