#pragma once

#include <string>
#include <vector>

namespace t3::ops {

/// The rows of the code, with `1` for dark and `0` for light, and no margin. The text is at most 2,900 bytes.
std::vector<std::string> qrRows(const std::string& text);

} // namespace t3::ops
