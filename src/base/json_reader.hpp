#pragma once

#include "t3/base/json.hpp"

namespace t3 {

/// What `Json::parse` gives for the text, several times faster. Nothing if it is not plain, valid JSON within
/// the limit on nesting.
std::optional<Json> readPlainJson(std::string_view text);

} // namespace t3
