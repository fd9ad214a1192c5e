#include "t3/ops/qr_code.hpp"

#include <qrcodegen.hpp>

namespace t3::ops {

std::vector<std::string> qrRows(const std::string& text) {
  const auto code = qrcodegen::QrCode::encodeText(text.c_str(), qrcodegen::QrCode::Ecc::LOW);
  std::vector<std::string> rows(code.getSize());
  for (int y = 0; y < code.getSize(); ++y) {
    for (int x = 0; x < code.getSize(); ++x) {
      rows[y] += code.getModule(x, y) ? '1' : '0';
    }
  }
  return rows;
}

} // namespace t3::ops
