#pragma once

// How a stranger's text stands in a prompt. `markId` is random, so that the stranger cannot write the tag.

#include <string>
#include <string_view>

namespace t3::core {

/// Valid UTF-8 inside the tag `<kind-data-markId>`, with nothing left in it that an agent's program acts on.
std::string markUntrusted(std::string_view text, std::string_view kind, std::string_view markId);

/// The paragraph that ends a prompt with such marks.
std::string explainMarks(std::string_view kind, std::string_view markId, std::string_view source);

} // namespace t3::core
