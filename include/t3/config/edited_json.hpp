#pragma once

#include "t3/base/json.hpp"

namespace t3::config {

/// Parses a JSON object as people and their editors save it: UTF-8 or UTF-16, any line ends,
/// comments, trailing commas. Nothing at all is an empty object. The error names the line.
Result<Json> parseEditedJson(std::string_view bytes);

} // namespace t3::config
