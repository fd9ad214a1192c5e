#pragma once

#include <string>

namespace t3::cli {

/// Lines for a terminal. They set their own colours, so the code scans whatever the theme.
std::string drawQrCode(const std::string& text);

} // namespace t3::cli
