#include "qr_code.hpp"

#include "t3/ops/qr_code.hpp"

#include <string_view>

namespace t3::cli {

std::string drawQrCode(const std::string& text) {
  constexpr int quietZone = 4;
  // From the 256-colour cube, since themes redefine the first 16 colours.
  constexpr std::string_view blackOnWhite = "\x1b[38;5;16;48;5;231m";
  const std::vector<std::string> rows = ops::qrRows(text);
  const int size = static_cast<int>(rows.size());
  const auto isDark = [&](int x, int y) {
    return x >= 0 && y >= 0 && x < size && y < size && rows[y][x] == '1';
  };
  const int end = size + quietZone;
  std::string lines;
  // A character is twice as high as wide, so it holds two rows.
  for (int y = -quietZone; y < end; y += 2) {
    lines += blackOnWhite;
    for (int x = -quietZone; x < end; ++x) {
      const bool lower = isDark(x, y + 1);
      lines += isDark(x, y) ? (lower ? "█" : "▀") : (lower ? "▄" : " ");
    }
    lines += "\x1b[0m\n";
  }
  return lines;
}

} // namespace t3::cli
