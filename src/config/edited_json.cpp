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

constexpr std::string_view jsonSpaces = " \t\r\n";

/// Offsets in a text.
struct MemberSpan {
  std::size_t key = npos;
  std::size_t value = npos;
  std::size_t end = npos;
};

struct ObjectScan {
  /// The last with the name.
  std::optional<MemberSpan> found;
  std::size_t closing = npos;
};

/// Goes through the object that opens there, in valid JSON.
ObjectScan scanObject(const std::string& text, std::size_t opening, const std::string& name) {
  ObjectScan scan;
  MemberSpan span;
  for (std::size_t at = opening, depth = 0, latestString = 0; at < text.size() && scan.closing == npos;
       ++at) {
    const char letter = text[at];
    if (letter == '"') {
      latestString = std::exchange(at, endOfString(text, at));
    } else if (depth == 1 && letter == ':' &&
               parseJson(text.substr(latestString, at - latestString)).value_or(Json()) == name) {
      span = {latestString, text.find_first_not_of(jsonSpaces, at + 1)};
    } else if (depth == 1 && (letter == ',' || letter == '}') && span.key != npos) {
      span.end = text.find_last_not_of(jsonSpaces, at - 1) + 1;
      scan.found = std::exchange(span, {});
    }
    depth += letter == '{' || letter == '[' ? 1 : 0;
    depth -= letter == '}' || letter == ']' ? 1 : 0;
    scan.closing = depth == 0 ? at : npos;
  }
  return scan;
}

/// How far a path leads: the name at `depth` was looked for in the object at `opening`.
struct PathEnd : ObjectScan {
  std::size_t opening = 0;
  std::size_t depth = 0;
};

PathEnd followPath(const std::string& bare, const KeyPath& path) {
  for (std::size_t opening = bare.find('{'), depth = 0;; ++depth) {
    const ObjectScan scan = scanObject(bare, opening, path[depth]);
    if (!scan.found || depth + 1 == path.size() || bare[scan.found->value] != '{') {
      return {scan, opening, depth};
    }
    opening = scan.found->value;
  }
}

/// With its commas, unlike `blankExtras`.
std::string withoutComments(std::string text) {
  unifyLineEnds(text);
  std::ignore = blankComments(text);
  return text;
}

std::string indentOfLine(const std::string& text, std::size_t at) {
  const std::size_t start = text.find_last_of("\r\n", at) + 1;
  return text.substr(start, text.find_first_not_of(" \t", start) - start);
}

/// Adds a member at the end of an object, in the layout that this has.
void appendMember(std::string& text, const PathEnd& object, const std::string& name, const Json& value) {
  const std::string lineEnd = text.contains("\r\n") ? "\r\n" : "\n";
  const std::string plain = withoutComments(text);
  const std::size_t last = plain.find_last_not_of(jsonSpaces, object.closing - 1);
  const std::size_t first = plain.find_first_not_of(jsonSpaces, object.opening + 1);
  const std::size_t place = text.find_last_not_of(jsonSpaces, object.closing - 1) + 1;
  const bool isEmpty = last == object.opening;
  std::string entry;
  if (!isEmpty && plain.find('\n', object.opening) > object.closing) {
    entry = fmt::format(" {}: {}", dumpJson(name), dumpJson(value));
  } else {
    const std::string outer = indentOfLine(text, object.opening);
    const bool startsLine = !isEmpty && plain.find('\n', object.opening) < first;
    const std::string start = lineEnd + (startsLine ? indentOfLine(text, first) : outer + "  ");
    entry = fmt::format("{}{}: {}{}{}", start, dumpJson(name), replaced(dumpJson(value, 2), "\n", start),
                        plain[last] == ',' ? "," : "",
                        plain.find('\n', place) > object.closing ? lineEnd + outer : "");
  }
  text.insert(place, entry);
  text.insert(last + 1, isEmpty || plain[last] == ',' ? "" : ",");
}

/// With its comma, and with its line if nothing else is on that.
void eraseMember(std::string& text, const MemberSpan& span) {
  const std::string plain = withoutComments(text);
  const std::size_t next = plain.find_first_not_of(jsonSpaces, span.end);
  const std::size_t previous = plain.find_last_not_of(jsonSpaces, span.key - 1);
  text.erase(next, plain[next] == ',' ? 1 : 0);
  const std::size_t from = text.find_last_not_of(" \t", span.key - 1) + 1;
  const std::size_t to = text.find_first_not_of(" \t\r", span.end);
  if (text[from - 1] == '\n' && text[to] == '\n') {
    text.erase(from, to + 1 - from);
  } else {
    const std::size_t start = text[from - 1] == '\n' ? span.key : from;
    text.erase(start, span.end - start);
  }
  text.erase(previous, plain[next] != ',' && plain[previous] == ',' ? 1 : 0);
}

} // namespace

Result<std::string> withMember(std::string_view bytes, const KeyPath& path, const Json& value) {
  std::string text = toUtf8(bytes);
  T3_LET(given, blankExtras(text));
  if (!given.contains('{')) {
    text = "{}\n" + (trim(given).empty() ? text : "");
  }
  T3_LET(bare, blankExtras(text));
  const PathEnd reached = followPath(bare, path);
  Json nested = value;
  for (std::size_t depth = path.size() - 1; depth > reached.depth; --depth) {
    nested = Json::object({{path[depth], std::move(nested)}});
  }
  if (const auto& span = reached.found) {
    text.replace(span->value, span->end - span->value, dumpJson(nested));
  } else {
    appendMember(text, reached, path[reached.depth], nested);
  }
  return text;
}

Result<std::string> withoutMember(std::string_view bytes, const KeyPath& path, std::size_t kept) {
  std::string text = toUtf8(bytes);
  for (bool hasErased = false;; hasErased = true) {
    T3_LET(bare, blankExtras(text));
    const PathEnd reached = followPath(bare, path);
    if (reached.found && reached.depth + 1 == path.size()) {
      // A key may stand twice, so it is looked for again.
      eraseMember(text, *reached.found);
    } else if (hasErased && path.size() > kept + 1 &&
               text.find_first_not_of(jsonSpaces, reached.opening + 1) == reached.closing) {
      return withoutMember(text, {path.begin(), path.end() - 1}, kept);
    } else {
      return text;
    }
  }
}

std::ptrdiff_t lineOfMember(std::string_view bytes, const std::string& key) {
  const std::string text = blankExtras(toUtf8(bytes)).value_or("");
  const auto place = scanObject(text, text.find('{'), key).found;
  return lineAt(text, place ? place->value : 0);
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
