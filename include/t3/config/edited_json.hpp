#pragma once

#include "t3/base/json.hpp"

#include <vector>

namespace t3::config {

/// Parses a JSON object as people and their editors save it: UTF-8 or UTF-16, any line ends,
/// comments, trailing commas. Nothing at all is an empty object. The error names the line.
Result<Json> parseEditedJson(std::string_view bytes);

/// Whether it holds nothing but white space and comments.
bool isBlankJson(std::string_view bytes);

/// Refuses such a text if one of its objects has a key twice, of which parsing keeps only the last. It must
/// parse.
Result<> checkKeysAreUnique(std::string_view bytes);

/// The line on which the value of a top-level key of such a text starts.
std::ptrdiff_t lineOfMember(std::string_view bytes, const std::string& key);

/// The names that lead to a member, from the top.
using KeyPath = std::vector<std::string>;

/// Such a text, in UTF-8, with one member set. Its comments and layout stay. It must parse.
Result<std::string> withMember(std::string_view bytes, const KeyPath& path, const Json& value);

/// The same with one removed. So are the objects around it that it leaves empty, but for the outer `kept`.
Result<std::string> withoutMember(std::string_view bytes, const KeyPath& path, std::size_t kept);

} // namespace t3::config
