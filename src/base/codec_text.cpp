#include "t3/base/codec_text.hpp"

namespace t3::codec {

void writeString(std::string& out, std::string_view text) {
  const auto isPlain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; };
  if (std::ranges::all_of(text, isPlain)) {
    out += '"';
    out += text;
    out += '"';
  } else {
    out += dumpJson(text);
  }
}

void writeKey(std::string& out, std::string_view key) {
  out += out.ends_with('{') ? "\"" : ",\"";
  out += key;
  out += "\":";
}

} // namespace t3::codec
