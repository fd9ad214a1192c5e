#pragma once

// Files as people's editors save them.

#include <string>
#include <string_view>

namespace t3 {

/// From UTF-8 or UTF-16, without a byte order mark.
std::string toUtf8(std::string_view bytes);

/// Makes each line end `\n`. The text keeps its length, so the CR of a CRLF becomes a space.
void unifyLineEnds(std::string& text);

/// Both of those.
std::string editedText(std::string_view bytes);

} // namespace t3
