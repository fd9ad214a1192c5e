#include "t3/base/edited_text.hpp"

#include <array>
#include <bit>

namespace t3 {
namespace {

void appendUtf8(std::string& text, unsigned point) {
  const unsigned tailBytes = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr std::array<unsigned, 4> leads{0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(leads.at(tailBytes) | (point >> (6 * tailBytes)));
  for (unsigned left = tailBytes; left > 0; --left) {
    text += static_cast<char>(0x80U | ((point >> (6 * (left - 1))) & 0x3FU));
  }
}

/// Half of a surrogate pair comes out as invalid UTF-8, and is reported as that.
std::string fromUtf16(std::string_view bytes, std::endian order) {
  const std::size_t highByte = order == std::endian::big ? 0 : 1;
  const auto byteAt = [&](std::size_t at) -> unsigned { return static_cast<unsigned char>(bytes[at]); };
  const auto unitAt = [&](std::size_t at) {
    return at + 1 < bytes.size() ? (byteAt(at + highByte) << 8U) | byteAt(at + 1 - highByte) : 0U;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    unsigned point = unitAt(at);
    if ((point & 0xFC00U) == 0xD800 && (unitAt(at + 2) & 0xFC00U) == 0xDC00) {
      at += 2;
      point = 0x10000 + ((point & 0x3FFU) << 10U) + (unitAt(at) & 0x3FFU);
    }
    appendUtf8(text, point);
  }
  return text;
}

} // namespace

std::string toUtf8(std::string_view bytes) {
  std::string text(bytes);
  // JSON starts with an ASCII character, so a zero byte shows UTF-16 that has no mark.
  if (bytes.starts_with("\xFF\xFE") || bytes.find('\0') == 1) {
    text = fromUtf16(bytes, std::endian::little);
  } else if (bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0')) {
    text = fromUtf16(bytes, std::endian::big);
  }
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  while (text.starts_with(byteOrderMark)) {
    text.erase(0, byteOrderMark.size());
  }
  return text;
}

void unifyLineEnds(std::string& text) {
  for (std::size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at)) {
    text[at] = text[at + 1] == '\n' ? ' ' : '\n';
  }
}

std::string editedText(std::string_view bytes) {
  std::string text = toUtf8(bytes);
  unifyLineEnds(text);
  return text;
}

} // namespace t3
