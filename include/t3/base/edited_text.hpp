#pragma once

// Files as people's editors save them.

#include <string>
#include <string_view>

namespace t3 {

/// From UTF-8, or from UTF-16 if a byte order mark says so. The mark is dropped.
std::string toUtf8(std::string_view bytes);

/// Makes each line end `\n`. The text keeps its length, so the CR of a CRLF becomes a space.
void unifyLineEnds(std::string& text);

/// Both of those.
std::string editedText(std::string_view bytes);

} // namespace t3
