#include "t3/ops/qr_code.hpp"

#include "table.hpp"

#include <qrcodegen.hpp>

namespace t3::ops {
namespace {

Reply draw(Call& call) {
  co_return Json{{"rows", qrRows(call.text("text"))}};
}

} // namespace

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

Operations qrCodeOperations() {
  using namespace schema;
  return {{"qr_code", "Gives the rows of a QR code, such as that of a pairing link.", Right::Read,
           [] { return object({required("text", text(700))}); }, draw}};
}

} // namespace t3::ops
