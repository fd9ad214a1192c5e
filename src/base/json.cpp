#include "t3/base/json.hpp"

#include "json_reader.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

namespace t3 {
namespace {

enum class Token { Bracket, Comma, Space, Other };

Token tokenOf(char byte) {
  if (byte == '[' || byte == '{' || byte == ']' || byte == '}') {
    return Token::Bracket;
  }
  if (byte == ',') {
    return Token::Comma;
  }
  return static_cast<unsigned char>(byte) <= ' ' ? Token::Space : Token::Other;
}

/// Calls `visit(byte, depth, token)` until it says false.
template <class Visit>
bool walkLevels(std::string_view text, Visit visit) {
  int depth = 0;
  bool inString = false;
  bool escaped = false;
  for (const char byte : text) {
    const bool opens = !inString && (byte == '[' || byte == '{');
    const bool closes = !inString && (byte == ']' || byte == '}');
    depth += opens ? 1 : 0;
    if (!visit(byte, depth, inString ? Token::Other : tokenOf(byte))) {
      return false;
    }
    depth -= closes ? 1 : 0;
    inString = inString != (byte == '"' && !escaped);
    escaped = inString && !escaped && byte == '\\';
  }
  return true;
}

/// The code unit of a \uXXXX escape at `at`, or 0.
unsigned escapeAt(std::string_view text, std::size_t at) {
  unsigned unit = 0;
  if (at + 6 <= text.size() && text.substr(at, 2) == "\\u") {
    std::from_chars(text.data() + at + 2, text.data() + at + 6, unit, 16);
  }
  return unit;
}

// JavaScript programs write half of a surrogate pair when they cut a string.
std::string replaceLoneSurrogates(std::string text) {
  const auto isHigh = [](unsigned unit) { return unit >= 0xD800 && unit <= 0xDBFF; };
  const auto isLow = [](unsigned unit) { return unit >= 0xDC00 && unit <= 0xDFFF; };
  for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    const unsigned unit = escapeAt(text, at);
    if (isHigh(unit) && isLow(escapeAt(text, at + 6))) {
      at += 6;
    } else if (isHigh(unit) || isLow(unit)) {
      text.replace(at + 2, 4, "fffd");
    }
  }
  return text;
}

/// As `cleanUtf8`, but nothing if the text grows by much: each stray byte becomes three.
std::optional<std::string> cleanWithinLimit(std::string_view text) {
  constexpr std::size_t stepBytes = 64U << 10U;
  const std::size_t limit = text.size() + (4U << 20U);
  std::string clean;
  clean.reserve(std::min(limit + 4 * stepBytes, 3 * text.size()));
  while (!text.empty() && clean.size() <= limit) {
    // A character has at most three bytes after its first.
    const std::size_t size =
        text.size() <= stepBytes ? text.size() : std::max(firstBytes(text, stepBytes).size(), stepBytes - 3);
    clean += cleanUtf8(text.substr(0, size));
    text.remove_prefix(size);
  }
  return text.empty() ? std::optional(std::move(clean)) : std::nullopt;
}

} // namespace

bool nestsTooDeep(std::string_view text) {
  const auto opens = [](char byte) { return byte == '[' || byte == '{'; };
  return std::ranges::count_if(text, opens) > maxJsonDepth &&
         !walkLevels(text, [](char, int depth, Token) { return depth <= maxJsonDepth; });
}

bool hasMoreJsonValues(std::string_view text, std::size_t count) {
  if (text.size() / 2 < count) {
    return false;
  }
  std::size_t values = 1;
  bool justOpened = false;
  return !walkLevels(text, [&](char byte, int, Token token) {
    if (token != Token::Space) {
      const bool closes = byte == ']' || byte == '}';
      values += token == Token::Comma || (justOpened && !closes) ? 1 : 0;
      justOpened = token == Token::Bracket && !closes;
    }
    return values <= count;
  });
}

Result<Json> parseJson(std::string_view text, std::size_t maxValues) {
  const bool hasTooMany = hasMoreJsonValues(text, maxValues);
  if (!hasTooMany) {
    if (auto value = readPlainJson(text)) {
      return std::move(*value);
    }
  }
  if (nestsTooDeep(text)) {
    return fail(ErrorCode::TooLarge, "The JSON nests deeper than {} levels. Flatten it.", maxJsonDepth);
  }
  if (hasTooMany) {
    return fail(ErrorCode::TooLarge, "The JSON has more than {} values. Send less at a time.", maxValues);
  }
  auto clean = cleanWithinLimit(text);
  if (!clean) {
    return invalid("The text is not UTF-8. Encode it as that.");
  }
  const std::string fixed = replaceLoneSurrogates(std::move(*clean));
  // The thorough parser below holds several copies of a long token.
  if (fixed.size() > shortJsonBytes) {
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    auto value = readPlainJson(
        std::string_view(fixed).substr(fixed.starts_with(byteOrderMark) ? byteOrderMark.size() : 0));
    return value ? Result<Json>(std::move(*value)) : invalid("The text is not valid JSON.");
  }
  try {
    return Json::parse(fixed);
  } catch (const Json::parse_error& error) {
    // The library's message quotes the input, which may be a secret.
    return invalid("The text is not valid JSON (at byte {}).", error.byte);
  } catch (const Json::out_of_range&) {
    return invalid("The JSON holds a number that is too large.");
  }
}

Json parseOuterJson(std::string_view text, int levels) {
  std::string outer;
  walkLevels(text, [&](char byte, int depth, Token token) {
    if (depth <= levels + (token == Token::Bracket ? 1 : 0)) {
      outer += byte;
    }
    return true;
  });
  return parseJson(outer).value_or(Json());
}

std::string dumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& member(const Json& object, std::string_view key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

const Json& arrayAt(const Json& object, std::string_view key) {
  static const Json absent = Json::array();
  const Json& value = member(object, key);
  return value.is_array() ? value : absent;
}

const std::string& textAt(const Json& object, std::string_view key) {
  static const std::string absent;
  const Json& value = member(object, key);
  return value.is_string() ? value.get_ref<const std::string&>() : absent;
}

std::optional<std::string> optionalTextAt(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_string() ? std::optional(value.get<std::string>()) : std::nullopt;
}

std::optional<std::int64_t> integerAt(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  if (value.is_number_unsigned()) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(value.get<std::uint64_t>(), INT64_MAX));
  }
  return value.is_number_integer() ? std::optional(value.get<std::int64_t>()) : std::nullopt;
}

bool flagAt(const Json& object, std::string_view key, bool fallback) {
  const Json& value = member(object, key);
  return value.is_boolean() ? value.get<bool>() : fallback;
}

} // namespace t3
