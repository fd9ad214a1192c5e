#pragma once

#include "t3/base/result.hpp"

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace t3 {

using Json = nlohmann::json;

inline constexpr int maxJsonDepth = 128;
/// A parsed value takes up to 200 bytes, however short its text, so their number is limited too.
inline constexpr std::size_t maxJsonValues = 100'000;
/// For what t3d itself wrote.
inline constexpr std::size_t anyJsonValues = SIZE_MAX;
/// A text up to this size is within `maxJsonValues`, and quick enough to parse on the event loop.
inline constexpr std::size_t shortJsonBytes = 2 * maxJsonValues;

/// The only way that JSON comes in. Refuses nesting or values past the limits; replaces invalid UTF-8 and
/// lone surrogates with U+FFFD.
Result<Json> parseJson(std::string_view text, std::size_t maxValues = maxJsonValues);

/// Deep values parse, but copying or printing one overflows the stack.
bool nestsTooDeep(std::string_view text);

/// Counts without building anything.
bool hasMoreJsonValues(std::string_view text, std::size_t count);

/// Only the outer `levels` of a text that may nest too deeply; null if it is not JSON.
Json parseOuterJson(std::string_view text, int levels);

/// Always valid UTF-8. One line, unless `indent` is 0 or more.
std::string dumpJson(const Json& value, int indent = -1);

// Lenient reading: a missing key, a value of another type or a non-object is "not there".

/// The member, or null.
const Json& member(const Json& object, std::string_view key);
/// The member if it is an array, or an empty array.
const Json& arrayAt(const Json& object, std::string_view key);
/// The member if it is a string, or "".
const std::string& textAt(const Json& object, std::string_view key);
std::optional<std::string> optionalTextAt(const Json& object, std::string_view key);
std::optional<std::int64_t> integerAt(const Json& object, std::string_view key);
bool flagAt(const Json& object, std::string_view key, bool fallback = false);

} // namespace t3
