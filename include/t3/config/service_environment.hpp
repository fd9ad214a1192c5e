#pragma once

#include "t3/base/result.hpp"

#include <map>

namespace t3::config {

/// The variables of service.env: `KEY=VALUE` lines, with comments, quotes and `export`, and no expansion. The
/// error names the line, and quotes nothing.
Result<std::map<std::string, std::string>> parseServiceEnvironment(std::string_view bytes);

} // namespace t3::config
