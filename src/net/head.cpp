#include "head.hpp"

#include <algorithm>

namespace t3::net {
namespace {

bool isFraming(const std::string& name) {
  return name == "content-length" || name == "transfer-encoding" || name == "connection";
}

} // namespace

bool isToken(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char byte) {
    return byte > ' ' && byte < 0x7F &&
           !std::string_view("\"(),/:;<=>?@[\\]{}").contains(static_cast<char>(byte));
  });
}

std::string headerLines(const Pairs& headers) {
  std::string lines;
  for (auto [name, value] : headers) {
    if (isToken(name) && !isFraming(lowerAscii(name))) {
      std::ranges::replace_if(value, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
      lines += name + ": " + value + "\r\n";
    }
  }
  return lines;
}

} // namespace t3::net
