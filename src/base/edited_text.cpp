#include "t3/base/edited_text.hpp"

#include <boost/locale/encoding_utf.hpp>

namespace t3 {
namespace {

/// What is not whole UTF-16 stays as it is, so its reader reports it as not UTF-8.
std::string fromUtf16(std::string_view bytes, std::size_t highByte) {
  namespace conv = boost::locale::conv;
  const auto byteAt = [&](std::size_t at) -> unsigned { return static_cast<unsigned char>(bytes[at]); };
  std::u16string units;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>((byteAt(at + highByte) << 8U) | byteAt(at + 1 - highByte));
  }
  try {
    return bytes.size() % 2 == 0 ? conv::utf_to_utf<char>(units, conv::stop) : std::string(bytes);
  } catch (const conv::conversion_error&) {
    return std::string(bytes);
  }
}

} // namespace

std::string toUtf8(std::string_view bytes) {
  const bool isLittleEndian = bytes.starts_with("\xFF\xFE");
  std::string text = isLittleEndian || bytes.starts_with("\xFE\xFF")
                         ? fromUtf16(bytes, isLittleEndian ? 1 : 0)
                         : std::string(bytes);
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
