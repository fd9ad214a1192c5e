#include "qr_code.hpp"

#include <qrcodegen.hpp>

#include <string_view>

namespace t3::cli {

std::string drawQrCode(const std::string& text) {
  constexpr int quietZone = 4;
  // From the 256-colour cube, since themes redefine the first 16 colours.
  constexpr std::string_view blackOnWhite = "\x1b[38;5;16;48;5;231m";
  const auto code = qrcodegen::QrCode::encodeText(text.c_str(), qrcodegen::QrCode::Ecc::LOW);
  const int end = code.getSize() + quietZone;
  std::string lines;
  // A character is twice as high as wide, so it holds two rows.
  for (int y = -quietZone; y < end; y += 2) {
    lines += blackOnWhite;
    for (int x = -quietZone; x < end; ++x) {
      const bool lower = code.getModule(x, y + 1);
      lines += code.getModule(x, y) ? (lower ? "█" : "▀") : (lower ? "▄" : " ");
    }
    lines += "\x1b[0m\n";
  }
  return lines;
}

} // namespace t3::cli
