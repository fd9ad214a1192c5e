#include "t3/core/backlog.hpp"

#include "t3/base/edited_text.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/json.hpp"
#include "t3/base/text.hpp"
#include "t3/core/decide.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <span>

namespace t3::core {
namespace {

using Prefixes = std::initializer_list<std::string_view>;

bool takePrefix(std::string_view& text, Prefixes prefixes) {
  const auto* found =
      std::ranges::find_if(prefixes, [&](std::string_view each) { return text.starts_with(each); });
  text.remove_prefix(found != prefixes.end() ? found->size() : 0);
  return found != prefixes.end();
}

/// Removes one space of any kind, and gives its width.
std::size_t takeSpace(std::string_view& text) {
  return takePrefix(text, {" ", "\u00A0"}) ? 1
         : takePrefix(text, {"\u3000"})    ? 2
         : takePrefix(text, {"\t"})        ? 4
                                           : 0;
}

std::size_t takeIndent(std::string_view& text, std::size_t most = SIZE_MAX) {
  std::size_t width = 0;
  for (std::size_t step = 1; step > 0 && width < most; width += step) {
    step = takeSpace(text);
  }
  return width;
}

bool takeNumber(std::string_view& text) {
  // The zeros of ASCII, full-width, Arabic, Persian and Devanagari digits.
  const auto digitSize = [&]() -> std::size_t {
    for (const std::string_view zero : {"0", "０", "٠", "۰", "०"}) {
      const std::size_t last = zero.size() - 1;
      if (text.size() > last && text.starts_with(zero.substr(0, last)) &&
          static_cast<unsigned char>(text[last] - zero[last]) <= 9) {
        return zero.size();
      }
    }
    return 0;
  };
  std::size_t digits = 0;
  for (; digitSize() > 0; ++digits) {
    text.remove_prefix(digitSize());
  }
  return digits > 0 && digits <= 9;
}

/// What follows a bullet or a number, if the text starts with one.
std::optional<std::string_view> afterBullet(std::string_view text) {
  const auto ifSpaced = [](std::string_view rest) {
    const bool isSpaced = rest.empty() || rest.starts_with('[') || takeIndent(rest) > 0;
    return isSpaced ? std::optional(rest) : std::nullopt;
  };
  if (takePrefix(text, {"-", "*", "+", "–", "—"})) {
    return ifSpaced(text);
  }
  if (!takePrefix(text, {"•", "◦", "▪", "‣", "●", "·", "・"})) {
    takePrefix(text, {"(", "（"});
    if (!takeNumber(text)) {
      return std::nullopt;
    }
    if (takePrefix(text, {".", ")"})) {
      return ifSpaced(text);
    }
    if (!takePrefix(text, {"、", "．", "）"})) {
      return std::nullopt;
    }
  }
  takeIndent(text);
  return text;
}

enum class Box { None, Open, Ticked, Unknown };

Box takeBox(std::string_view& text) {
  std::string_view rest = text;
  const Box box = takePrefix(rest, {"[ ]", "[]", "[  ]", "[\u00A0]", "[\u3000]", "☐", "⬜"}) ? Box::Open
                  : takePrefix(rest, {"[x]", "[X]", "[ x]", "[x ]", "[х]", "[Х]", "[×]", "[✓]", "[✔]", "☑",
                                      "☒", "✅", "✓", "✔"})
                      ? Box::Ticked
                  : takePrefix(rest, {"[-]", "[/]", "[~]", "[>]", "[?]", "[!]", "[*]", "[o]"}) ? Box::Unknown
                                                                                               : Box::None;
  // With a parenthesis it is a link.
  if (box == Box::None || rest.starts_with('(')) {
    return Box::None;
  }
  takePrefix(rest, {"\uFE0F"});
  takeIndent(rest);
  text = rest;
  return box;
}

bool isRule(std::string_view text) {
  return text.find_first_not_of("-=*_ ") == std::string_view::npos &&
         std::ranges::count_if(text, [](char sign) { return sign != ' '; }) >= 3;
}

enum class LineKind { Blank, Rule, Heading, Marked, Prose, Code };

struct BacklogLine {
  std::int64_t number = 0;
  std::string_view whole;
  std::size_t indent = 0;
  /// Without its indent, bullet, box or heading's signs.
  std::string_view text;
  LineKind kind = LineKind::Prose;
  Box box = Box::None;
};

BacklogLine classify(std::string_view whole, std::int64_t number) {
  BacklogLine line{number, whole.substr(0, whole.find_last_not_of(" \t") + 1)};
  line.text = line.whole;
  line.indent = takeIndent(line.text);
  if (line.text.empty() || isRule(line.text)) {
    line.kind = line.text.empty() ? LineKind::Blank : LineKind::Rule;
    return line;
  }
  if (auto rest = line.text.substr(std::min(line.text.find_first_not_of('#'), line.text.size()));
      rest.size() < line.text.size() && (rest.empty() || takeIndent(rest) > 0)) {
    line.kind = LineKind::Heading;
    line.text = rest;
    return line;
  }
  const auto bulleted = afterBullet(line.text);
  line.text = bulleted.value_or(line.text);
  line.box = takeBox(line.text);
  line.kind = bulleted || line.box != Box::None ? LineKind::Marked : LineKind::Prose;
  return line;
}

/// Without front matter and comments. Nothing inside a code fence is a bullet or a heading.
Result<std::vector<BacklogLine>> classifyAll(std::string_view text) {
  std::vector<BacklogLine> lines;
  // The block that is open.
  std::string closer;
  bool isCode = false;
  std::int64_t openedAt = 0;
  for (std::int64_t number = 0; const std::string_view whole : linesIn(text)) {
    BacklogLine line = classify(whole, ++number);
    const std::string_view bare = trim(whole);
    if (!closer.empty()) {
      closer = (isCode || closer == "---" ? bare.starts_with(closer) : bare.contains(closer)) ? "" : closer;
      line.kind = LineKind::Code;
    } else if ((bare.starts_with("```") &&
                !bare.substr(bare.find_first_not_of('`') == bare.npos ? bare.size()
                                                                      : bare.find_first_not_of('`'))
                     .contains('`')) ||
               bare.starts_with("~~~")) {
      closer = bare.substr(0, bare.find_first_not_of(bare.front()));
      isCode = true;
      openedAt = number;
      line.kind = LineKind::Code;
    } else if ((bare.starts_with("<!--") && (bare.ends_with("-->") || !bare.contains("-->"))) ||
               (number == 1 && bare == "---")) {
      closer = bare == "---" ? "---" : bare.ends_with("-->") ? "" : "-->";
      isCode = false;
      openedAt = number;
      continue;
    }
    if (line.kind != LineKind::Code || isCode) {
      lines.push_back(line);
    }
  }
  if (!closer.empty()) {
    return invalid(
        "Line {}: this block is never closed, so the items after it would be lost. End it with {}.", openedAt,
        closer);
  }
  // A heading may also be underlined.
  for (std::size_t at = 0; at + 1 < lines.size(); ++at) {
    const bool standsAlone = at == 0 || lines[at - 1].kind == LineKind::Blank;
    if (standsAlone && lines[at].kind == LineKind::Prose && lines[at].indent == 0 &&
        lines[at + 1].kind == LineKind::Rule &&
        (at == 0 || lines[at + 1].text.starts_with("---") || lines[at + 1].text.starts_with("==="))) {
      lines[at].kind = LineKind::Heading;
    }
  }
  return lines;
}

std::unexpected<Error> tooManyItems(std::int64_t line) {
  return invalid("Line {}: a batch has at most 10,000 items, and this is one more. Split the file.", line);
}

/// Such as "Backend:" or "**Backend**".
bool looksLikeHeading(std::string_view text) {
  return text.ends_with(':') || text.ends_with("：") ||
         (text.size() > 4 && text.starts_with("**") && text.ends_with("**"));
}

/// Reads a Markdown list, or without one takes each line for an item.
class ListReader {
public:
  explicit ListReader(std::span<const BacklogLine> lines) : lines_(lines) {
    // Bullets that are all indented under plain lines are details of those.
    const auto first = std::ranges::find(lines, LineKind::Marked, &BacklogLine::kind);
    const bool followsProse = std::any_of(lines.begin(), first, [&](const BacklogLine& line) {
      return line.kind == LineKind::Prose && first != lines.end() && line.indent + 2 <= first->indent;
    });
    const auto isOuter = [](const BacklogLine& line) {
      return line.kind == LineKind::Marked && line.indent < 2;
    };
    const auto isPlain = [](const BacklogLine& line) {
      return line.kind == LineKind::Prose && line.indent < 2 && !looksLikeHeading(line.text);
    };
    isList_ = first != lines.end() &&
              (!followsProse || std::ranges::any_of(lines, isOuter) || std::ranges::none_of(lines, isPlain));
  }

  Result<Backlog> read() && {
    T3_TRY(isList_ ? Result<>() : checkFirstLine());
    for (std::size_t at = 0; at < lines_.size(); ++at) {
      T3_TRY(take(at));
    }
    T3_TRY(close());
    if (leftOut_.size() >
        std::max<std::size_t>(backlog_.items.size() + static_cast<std::size_t>(backlog_.skipped), 3)) {
      return invalid(
          "Line {}: most lines have no bullet and some have, so it is unclear which are items. Give each "
          "item a bullet, or none.",
          leftOut_.front());
    }
    if (!leftOut_.empty()) {
      backlog_.warnings.push_back(
          fmt::format("Text that is in no item was left out: line {}.", listOfNames(leftOut_)));
    }
    return std::move(backlog_);
  }

private:
  struct Draft {
    BacklogLine first;
    std::vector<std::string_view> more;
  };

  /// A first line that is set off from the rest may be a title or an item.
  [[nodiscard]] Result<> checkFirstLine() const {
    const auto first =
        std::ranges::find_if(lines_, [](const BacklogLine& line) { return line.kind != LineKind::Blank; });
    if (lines_.end() - first < 4 || first->kind != LineKind::Prose || first[1].kind != LineKind::Blank ||
        looksLikeHeading(first->text)) {
      return {};
    }
    const auto next = std::find_if(first + 1, lines_.end(),
                                   [](const BacklogLine& line) { return line.kind != LineKind::Blank; });
    const auto isItem = [&](const BacklogLine& line) {
      return line.kind == LineKind::Prose && line.indent <= first->indent;
    };
    return lines_.end() - next >= 2 && isItem(next[0]) && isItem(next[1])
               ? invalid("Line {}: \"{}\" may be a title or an item. Put # before a title, or remove the "
                         "blank line "
                         "after an item.",
                         first->number, ellipsize(first->text, 40))
               : Result<>();
  }

  Result<> take(std::size_t at) {
    const BacklogLine& line = lines_[at];
    if (draft_ && (line.kind == LineKind::Blank || line.kind == LineKind::Code ||
                   line.indent > draft_->first.indent + (line.kind == LineKind::Marked ? 1 : 0))) {
      draft_->more.push_back(line.whole);
      return {};
    }
    if (line.kind == LineKind::Blank) {
      return {};
    }
    const bool followsItem = draft_.has_value();
    T3_TRY(close());
    if (line.kind == LineKind::Marked || (line.kind == LineKind::Prose && !isList_ && !introduces(at))) {
      draft_.emplace(line);
    } else if (line.kind == LineKind::Heading ||
               (line.kind == LineKind::Prose && looksLikeHeading(line.text))) {
      const bool isFirst = backlog_.title.empty() && backlog_.items.empty();
      backlog_.title =
          isFirst && line.kind == LineKind::Heading ? ellipsize(oneLine(line.text), 80) : backlog_.title;
    } else if (line.kind == LineKind::Prose && followsItem) {
      return invalid(
          "Line {}: \"{}\" is neither an item nor indented under one. Give it a bullet, indent it, or "
          "make it a heading with #.",
          line.number, ellipsize(line.text, 40));
    } else if (line.kind != LineKind::Rule) {
      leftOut_.push_back(std::to_string(line.number));
    }
    return {};
  }

  /// Among plain lines, one like "Backend:" is a heading unless its details follow.
  [[nodiscard]] bool introduces(std::size_t at) const {
    const auto rest = lines_.subspan(at + 1);
    const auto next =
        std::ranges::find_if(rest, [](const BacklogLine& line) { return line.kind != LineKind::Blank; });
    return looksLikeHeading(lines_[at].text) && next != rest.end() && next->kind != LineKind::Code &&
           next->indent <= lines_[at].indent;
  }

  Result<> close() {
    const auto draft = std::exchange(draft_, std::nullopt);
    if (!draft) {
      return {};
    }
    const BacklogLine& first = draft->first;
    if (first.box == Box::Unknown) {
      return invalid(
          "Line {}: its box is neither empty nor ticked. Write [ ] to have it done, or [x] to skip it.",
          first.number);
    }
    if (first.box == Box::Ticked || (first.text.size() > 4 && first.text.starts_with("~~") &&
                                     first.text.find("~~", 2) == first.text.size() - 2)) {
      ++backlog_.skipped;
      return {};
    }
    std::size_t shared = SIZE_MAX;
    for (std::string_view line : draft->more) {
      const std::size_t width = takeIndent(line);
      shared = line.empty() ? shared : std::min(shared, width);
    }
    std::string message(first.text);
    for (std::string_view line : draft->more) {
      takeIndent(line, shared);
      message.append("\n").append(line);
    }
    if (trim(message).empty()) {
      return {};
    }
    if (std::ssize(backlog_.items) == maxBatchItems) {
      return tooManyItems(first.number);
    }
    backlog_.items.push_back({.message = std::string(trim(message)), .line = first.number});
    return {};
  }

  std::span<const BacklogLine> lines_;
  bool isList_ = false;
  Backlog backlog_;
  std::optional<Draft> draft_;
  /// The numbers of lines.
  std::vector<std::string> leftOut_;
};

/// A tracker's number will do for a key.
std::optional<std::string> keyIn(const Json& value) {
  return value.is_string()           ? std::optional(std::string(trim(value.get<std::string>())))
         : value.is_number_integer() ? std::optional(dumpJson(value))
                                     : std::nullopt;
}

Result<BacklogItem> readJsonItem(const BacklogLine& line) {
  const Json object = parseJson(line.whole).value_or(Json());
  if (!object.is_object()) {
    return invalid(
        R"(Line {}: this is not one whole JSON object. Write each item on one line, like {{"message": "..."}}.)",
        line.number);
  }
  BacklogItem item{.line = line.number};
  for (const auto& [name, value] : object.items()) {
    const bool isText = name == "title" || name == "message" || name == "verify";
    if (!isText && name != "key" && name != "after") {
      return invalid("Line {}: an item has no \"{}\". It takes key, title, message, after and verify.",
                     line.number, ellipsize(oneLine(name), 40));
    }
    for (const Json& entry : name == "after" && value.is_array() ? value
                             : value.is_null()                   ? Json::array()
                                                                 : Json::array({value})) {
      const auto text = keyIn(entry);
      if (!text || (isText && !entry.is_string())) {
        return invalid("Line {}: {} must be {}.", line.number, name,
                       name == "after" ? "a list of keys" : "text");
      }
      (name == "key"       ? item.key
       : name == "title"   ? item.title
       : name == "message" ? item.message
       : name == "verify"  ? item.verify.emplace()
                           : item.after.emplace_back()) = *text;
    }
  }
  return item;
}

Result<Backlog> readJsonLines(std::span<const BacklogLine> lines) {
  Backlog backlog;
  for (const BacklogLine& line : lines) {
    if (line.kind == LineKind::Heading && backlog.title.empty() && backlog.items.empty()) {
      backlog.title = ellipsize(oneLine(line.text), 80);
    } else if (line.kind > LineKind::Heading) {
      T3_TRY(std::ssize(backlog.items) < maxBatchItems ? Result<>() : tooManyItems(line.number));
      T3_LET(item, readJsonItem(line));
      backlog.items.push_back(std::move(item));
    }
  }
  return backlog;
}

Result<> completeItem(BacklogItem& item) {
  if (trim(item.message).empty()) {
    return invalid("it has no message. Say what the agent should do.");
  }
  if (item.message.contains('\0') || item.verify.value_or("").contains('\0')) {
    return invalid("it has a NUL character. Remove that.");
  }
  if (countCharacters(item.message) > maxPromptCharacters) {
    return invalid("its message is longer than 120,000 characters. Put it in a file, and name that.");
  }
  item.title = oneLine(trim(item.title).empty() ? ellipsize(firstLine(item.message), 80) : item.title);
  if (countCharacters(item.title) > maxTitleCharacters) {
    return invalid("its title is longer than {} characters. Shorten it.", maxTitleCharacters);
  }
  if (countCharacters(item.key) > maxKeyCharacters || item.key != oneLine(item.key)) {
    return invalid("its key must be one line of at most {} characters.", maxKeyCharacters);
  }
  if (item.verify && trim(*item.verify).empty()) {
    return invalid("its verify is blank. Give a command, or leave it out.");
  }
  std::ranges::sort(item.after);
  item.after.erase(std::ranges::unique(item.after).begin(), item.after.end());
  return item.after.size() > maxDependencies
             ? invalid("it comes after more than {} items. Name only the last ones.", maxDependencies)
             : Result<>();
}

} // namespace

Result<std::string> backlogText(std::string_view bytes) {
  std::string text = editedText(bytes);
  const std::string clean = cleanUtf8(text);
  if (const auto bad = std::ranges::mismatch(text, clean).in1; clean != text) {
    return invalid("Line {}: this is not UTF-8 text. Save the file as UTF-8.",
                   1 + std::count(text.begin(), bad, '\n'));
  }
  // They would hide a bullet.
  if (const auto escape = std::ranges::find(text, '\x1b'); escape != text.end()) {
    return invalid("Line {}: this has a terminal's colour codes. Save the list without them.",
                   1 + std::count(text.begin(), escape, '\n'));
  }
  return text;
}

Result<Backlog> readBacklog(std::string_view bytes) {
  // Blank lines and details included.
  constexpr std::int64_t maxLines = 500'000;
  T3_LET(text, backlogText(bytes));
  if (std::ranges::count(text, '\n') > maxLines) {
    return invalid("Line {}: a backlog has at most 500,000 lines. Split the file.", maxLines + 1);
  }
  T3_LET(lines, classifyAll(text));
  const auto first =
      std::ranges::find_if(lines, [](const BacklogLine& line) { return line.kind > LineKind::Heading; });
  if (first != lines.end() && std::all_of(first, lines.end(), [](const BacklogLine& line) {
        return line.kind <= LineKind::Heading || line.kind == LineKind::Code;
      })) {
    return invalid(
        "Line {}: all of this is in a code block, which holds no items. Remove the fence around it.",
        first->number);
  }
  if (first != lines.end() && first->kind == LineKind::Prose && first->text.starts_with('[') &&
      parseOuterJson(text, 1).is_array()) {
    return invalid(
        "Line {}: this is a JSON array. Write each item on a line of its own, as `jq -c '.[]'` does.",
        first->number);
  }
  const auto isObject = [&](const BacklogLine& line) {
    return line.kind == LineKind::Prose && (line.indent == 0 || &line == &*first) &&
           (line.text == "{" || line.text.starts_with("{\"") || line.text.starts_with("{ \"") ||
            line.text.starts_with("{'"));
  };
  T3_LET(backlog, std::ranges::any_of(lines, isObject) ? readJsonLines(lines) : ListReader(lines).read());
  T3_TRY(completeItems(backlog.items));
  return std::move(backlog);
}

Result<> completeItems(std::vector<BacklogItem>& items) {
  std::map<std::string, int> repeats;
  std::set<std::string> keys;
  for (BacklogItem& item : items) {
    if (item.key.empty()) {
      item.key = toHex(sha256(oneLine(item.message))).substr(0, 10);
      const int count = ++repeats[item.key];
      item.key += count > 1 ? fmt::format("-{}", count) : "";
    }
    if (const auto completed = completeItem(item); !completed) {
      return invalid("{}: {}", placeOf(item), completed.error().message);
    }
    if (!keys.insert(item.key).second) {
      return invalid("{}: an earlier item has the key \"{}\" too. Give each its own.", placeOf(item),
                     item.key);
    }
  }
  return {};
}

std::string placeOf(const BacklogItem& item) {
  return item.line ? fmt::format("Line {}", *item.line)
                   : fmt::format("Item \"{}\"", ellipsize(oneLine(item.key), 40));
}

} // namespace t3::core
