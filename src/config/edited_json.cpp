#include "t3/config/edited_json.hpp"

#include "t3/base/edited_text.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace t3::config {
namespace {

constexpr auto npos = std::string_view::npos;

std::ptrdiff_t lineAt(std::string_view text, std::size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

/// The offset of the quote that closes the string opened at `at`.
std::size_t endOfString(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    at += text[at] == '\\' ? 1 : 0;
  }
  return at;
}

/// Spaces take their place, so every line keeps its number.
void blank(std::string& text, std::size_t from, std::size_t to) {
  for (std::size_t at = from; at < std::min(to, text.size()); ++at) {
    text[at] = text[at] == '\n' ? '\n' : ' ';
  }
}

Result<> blankComments(std::string& text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      at = endOfString(text, at);
    } else if (text.compare(at, 2, "//") == 0) {
      blank(text, at, text.find('\n', at));
    } else if (text.compare(at, 2, "/*") == 0) {
      const std::size_t end = text.find("*/", at + 2);
      if (end == npos) {
        return invalid("The comment on line {} never ends. Close it with */.", lineAt(text, at));
      }
      blank(text, at, end + 2);
    }
  }
  return {};
}

void blankTrailingCommas(std::string& text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      at = endOfString(text, at);
    } else if (text[at] == ',') {
      const std::size_t next = text.find_first_not_of(" \t\n", at + 1);
      text[at] = next != npos && (text[next] == '}' || text[next] == ']') ? ' ' : ',';
    }
  }
}

// Replacing a stray byte, as parseJson does, would silently change a path or a key.
Result<> checkEncoding(const std::string& text) {
  const std::string clean = cleanUtf8(text);
  if (clean == text) {
    return {};
  }
  const auto offset = static_cast<std::size_t>(std::ranges::mismatch(text, clean).in1 - text.begin());
  return invalid("The text on line {} is not UTF-8. Save the file as UTF-8.", lineAt(text, offset));
}

/// Learns where parsing stops. The parser's own message quotes the input, which may be a secret.
struct ErrorFinder : nlohmann::detail::json_sax_acceptor<Json> {
  std::size_t offset = 0;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the parser calls it by this name.
  bool parse_error(std::size_t bytesRead, const std::string& /*token*/, const Json::exception& /*error*/) {
    offset = bytesRead - 1;
    return false;
  }
};

std::unexpected<Error> syntaxError(const std::string& text) {
  ErrorFinder finder;
  Json::sax_parse(text, &finder);
  if (finder.offset >= text.size()) {
    return invalid("The JSON ends too early, on line {}. Close every quote and bracket.",
                   lineAt(text, text.find_last_not_of(" \t\n")));
  }
  return invalid("The JSON is not valid on line {}. Check the commas, straight double quotes and "
                 "backslashes there and just before.",
                 lineAt(text, finder.offset));
}

/// Of the same length, and plain JSON.
Result<std::string> blankExtras(std::string text) {
  unifyLineEnds(text);
  T3_TRY(blankComments(text));
  blankTrailingCommas(text);
  return text;
}

/// Where the last value of a top-level key starts and ends, in valid JSON.
std::optional<std::pair<std::size_t, std::size_t>> findValue(const std::string& text,
                                                             const std::string& key) {
  std::optional<std::pair<std::size_t, std::size_t>> found;
  std::string_view latestString;
  std::size_t start = npos;
  for (std::size_t at = 0, depth = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      const std::size_t opening = std::exchange(at, endOfString(text, at));
      latestString = std::string_view(text).substr(opening + 1, at - opening - 1);
    } else if (depth == 1 && letter == ':' && latestString == key) {
      start = text.find_first_not_of(" \t\n", at + 1);
    } else if (depth == 1 && (letter == ',' || letter == '}') && start != npos) {
      found = {std::exchange(start, npos), text.find_last_not_of(" \t\n", at - 1) + 1};
    }
    depth += letter == '{' || letter == '[' ? 1 : 0;
    depth -= letter == '}' || letter == ']' ? 1 : 0;
  }
  return found;
}

} // namespace

Result<std::string> withMember(std::string_view bytes, const std::string& key, const Json& value) {
  std::string text = toUtf8(bytes);
  T3_LET(bare, blankExtras(text));
  const std::string entry =
      fmt::format("{}  {}: {}", text.contains("\r\n") ? "\r\n" : "\n", dumpJson(key), dumpJson(value));
  const std::size_t opening = bare.find('{');
  if (const auto place = findValue(bare, key)) {
    text.replace(place->first, place->second - place->first, dumpJson(value));
  } else if (opening == npos) {
    text = fmt::format("{{{}\n}}\n{}", entry, trim(bare).empty() ? text : "");
  } else {
    text.insert(opening + 1, entry + (trim(bare.substr(opening + 1)) == "}" ? "\n" : ","));
  }
  return text;
}

std::ptrdiff_t lineOfMember(std::string_view bytes, const std::string& key) {
  const std::string text = blankExtras(toUtf8(bytes)).value_or("");
  const auto place = findValue(text, key);
  return lineAt(text, place ? place->first : 0);
}

Result<> checkKeysAreUnique(std::string_view bytes) {
  T3_LET(text, blankExtras(toUtf8(bytes)));
  std::vector<std::set<std::string>> open;
  std::optional<std::string> twice;
  const auto note = [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    if (event == Json::parse_event_t::object_start) {
      open.emplace_back();
    } else if (event == Json::parse_event_t::object_end) {
      open.pop_back();
    } else if (event == Json::parse_event_t::key && !open.back().insert(parsed.get<std::string>()).second) {
      twice = parsed.get<std::string>();
    }
    return true;
  };
  std::ignore = Json::parse(text, note, false);
  return twice
             ? invalid("The key {} stands twice in one object. Join the two.", ellipsize(oneLine(*twice), 80))
             : Result<>();
}

bool isBlankJson(std::string_view bytes) {
  const auto text = blankExtras(toUtf8(bytes));
  return text && trim(*text).empty();
}

Result<Json> parseEditedJson(std::string_view bytes) {
  T3_LET(text, blankExtras(toUtf8(bytes)));
  T3_TRY(checkEncoding(text));
  auto json = parseJson(trim(text).empty() ? "null" : text);
  if (!json) {
    return json.error().code == ErrorCode::TooLarge ? json : syntaxError(text);
  }
  if (json->is_null()) {
    return Json::object();
  }
  if (!json->is_object()) {
    return invalid("The file must hold one JSON object. Put its keys between {{ and }}.");
  }
  return json;
}

} // namespace t3::config
