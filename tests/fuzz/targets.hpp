#pragma once

#include <string_view>

namespace t3::fuzz {

/// Gives any bytes to the parser of this name. A fault is a crash, an exception or a sanitizer's report.
void run(std::string_view target, std::string_view input);

void fuzzRpc(std::string_view input);
void fuzzMcp(std::string_view input);

} // namespace t3::fuzz
