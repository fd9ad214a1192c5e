#include "t3/core/backlog.hpp"

#include "t3/base/edited_text.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/json.hpp"
#include "t3/base/ranges.hpp"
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

/// Removes what has no width: joiners, marks of direction, byte order marks and form feeds.
void takeInvisible(std::string_view& text) {
  const auto takeRange = [&](std::string_view start, unsigned char least, unsigned char most) {
    const auto last = static_cast<unsigned char>(text.size() > 2 ? text[2] : 0);
    const bool isIn = text.starts_with(start) && last >= least && last <= most;
    text.remove_prefix(isIn ? 3 : 0);
    return isIn;
  };
  while (takeRange("\xE2\x80", 0x8B, 0x8F) || takeRange("\xE2\x80", 0xAA, 0xAE) ||
         takeRange("\xE2\x81", 0xA0, 0xA9) || takePrefix(text, {"\uFEFF", "\u061C", "\f", "\v"})) {
  }
}

/// Removes one space of any kind, and gives its width.
std::size_t takeSpace(std::string_view& text) {
  takeInvisible(text);
  return takePrefix(text, {" ", "\u00A0", "\u2002", "\u2003", "\u2009", "\u202F"}) ? 1
         : takePrefix(text, {"\u3000"})                                            ? 2
         : takePrefix(text, {"\t"})                                                ? 4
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
    const bool isSpaced = takeIndent(rest) > 0 || rest.empty() || rest.starts_with('[');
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

bool hasDigit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

/// Such as "Tonight" or "My to-do list, 2026-11-01", which nobody means as a task.
bool namesAList(std::string_view text) {
  constexpr std::string_view nouns = " backlog todo todos to-do do tasks tonight today overnight list ";
  constexpr std::string_view others = " my our the for to things night week sprint this ";
  const std::string lower = lowerAscii(text);
  bool hasNoun = false;
  for (const std::string_view part : split(lower, ' ')) {
    const std::string word = fmt::format(" {} ", part.substr(0, part.find_first_of("',:")));
    hasNoun = hasNoun || nouns.contains(word);
    if (!nouns.contains(word) && !others.contains(word) &&
        part.find_first_not_of("0123456789-/.()") != std::string_view::npos) {
      return false;
    }
  }
  // Those two are verbs there.
  return hasNoun && !lower.starts_with("list ") && !lower.starts_with("do ");
}

/// What follows a heading's signs. With no space after one sign, it may be an item like "#12 is flaky".
std::optional<std::string_view> afterHeadingSigns(std::string_view text) {
  const std::size_t signs = std::min(text.find_first_not_of('#'), text.size());
  text.remove_prefix(signs);
  const bool isHeading = takeIndent(text) > 0 || text.empty() || signs > 1 ||
                         !(hasDigit(text) || text.contains(' ')) || (signs > 0 && namesAList(text));
  return signs > 0 && isHeading ? std::optional(text) : std::nullopt;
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
  if (const auto heading = afterHeadingSigns(line.text)) {
    line.kind = LineKind::Heading;
    line.text = *heading;
    return line;
  }
  const auto bulleted = afterBullet(line.text);
  line.text = bulleted.value_or(line.text);
  line.box = takeBox(line.text);
  line.kind = bulleted || line.box != Box::None ? LineKind::Marked : LineKind::Prose;
  return line;
}

/// Like "title: Tonight".
bool isFrontMatterKey(std::string_view line) {
  const std::size_t colon = line.find_first_of(": \t");
  return colon > 0 && colon != std::string_view::npos && line[colon] == ':' &&
         trim(line.substr(colon + 1, 1)).empty();
}

/// How many of the first lines are front matter. It warns of those in it that could be items.
Result<std::size_t> frontMatterIn(std::span<const std::string_view> lines,
                                  std::vector<std::string>& warnings) {
  if (lines.size() < 2 || trim(lines[0]) != "---" || !isFrontMatterKey(lines[1])) {
    return 0;
  }
  std::vector<std::string> odd;
  for (std::size_t at = 1; at < lines.size(); ++at) {
    if (trim(lines[at]).starts_with("---")) {
      if (!odd.empty()) {
        warnings.push_back(fmt::format("Text in the front matter was left out: line {}.", listOfNames(odd)));
      }
      return at + 1;
    }
    const BacklogLine line = classify(lines[at], 0);
    if (line.kind > LineKind::Heading && line.indent == 0 && !isFrontMatterKey(line.whole)) {
      odd.push_back(std::to_string(at + 1));
    }
  }
  return invalid("Line 1: this block is never closed, so the items after it would be lost. End it with ---.");
}

/// Without front matter and comments. Nothing inside a code fence is a bullet or a heading.
Result<std::vector<BacklogLine>> classifyAll(std::string_view text, std::vector<std::string>& warnings) {
  const auto all = linesIn(text);
  T3_LET(frontMatter, frontMatterIn(all, warnings));
  std::vector<BacklogLine> lines;
  // The block that is open.
  std::string closer;
  bool isCode = false;
  std::int64_t openedAt = 0;
  for (auto number = static_cast<std::int64_t>(frontMatter);
       const std::string_view whole : std::span(all).subspan(frontMatter)) {
    BacklogLine line = classify(whole, ++number);
    const std::string_view bare = trim(whole);
    if (!closer.empty()) {
      closer = (isCode ? bare.starts_with(closer) : bare.contains(closer)) ? "" : closer;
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
    } else if (bare.starts_with("<!--") && (bare.ends_with("-->") || !bare.contains("-->"))) {
      closer = bare.ends_with("-->") ? "" : "-->";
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

bool startsInUpperCase(std::string_view text) {
  const std::string_view first = firstCharacters(text, 1);
  return foldCase(first) != first;
}

/// Refuses a line with no bullet that is some other Markdown, which must not be run as an item.
Result<> checkPlainItem(const BacklogLine& line) {
  const std::string_view text = line.text;
  if (text.starts_with('|') ||
      (text.contains('|') && text.find_first_not_of("|-: ") == std::string_view::npos)) {
    return invalid("Line {}: this is a table. Write the items as a list.", line.number);
  }
  if (text.starts_with('>') && !text.starts_with(">=")) {
    return invalid("Line {}: this is a quotation. Remove the >, or indent it under its item.", line.number);
  }
  if (text.starts_with('#') && !hasDigit(text.substr(0, text.find(' ')))) {
    return invalid(
        "Line {}: \"{}\" may be a heading or an item. Put a space after a heading's #, or give each "
        "item a bullet.",
        line.number, ellipsize(text, 40));
  }
  return {};
}

/// The key of an item that is given none. Ticking a step inside the item does not change it.
std::string keyOfMessage(std::string_view message) {
  return toHex(sha256(replaced(replaced(oneLine(message), "[x]", "[ ]"), "[X]", "[ ]"))).substr(0, 10);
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
    T3_TRY(checkLeftOut());
    warn("Text that is in no item was left out", leftOut_);
    warn("Text that looks like a heading was left out", headings_);
    warn("An open box under a ticked item was skipped with it", openSteps_);
    return std::move(backlog_);
  }

private:
  struct Draft {
    BacklogLine first;
    std::vector<std::string_view> more;
  };
  using LineNumbers = std::vector<std::int64_t>;

  static bool isStruck(const BacklogLine& line) {
    return line.text.size() > 4 && line.text.starts_with("~~") &&
           line.text.find("~~", 2) == line.text.size() - 2;
  }

  static bool isDone(const BacklogLine& line) { return line.box == Box::Ticked || isStruck(line); }

  void warn(std::string_view what, const LineNumbers& numbers) {
    if (!numbers.empty()) {
      const auto names = mapped(numbers, [](std::int64_t number) { return std::to_string(number); });
      backlog_.warnings.push_back(fmt::format("{}: line {}.", what, listOfNames(names)));
    }
  }

  /// The first line from there on that is not blank, or null.
  [[nodiscard]] const BacklogLine* textFrom(std::size_t at) const {
    const auto rest = lines_.subspan(at);
    const auto found =
        std::ranges::find_if(rest, [](const BacklogLine& line) { return line.kind != LineKind::Blank; });
    return found == rest.end() ? nullptr : &*found;
  }

  /// A first line that is set off from the rest may be a title or an item.
  [[nodiscard]] Result<> checkFirstLine() const {
    const BacklogLine* first = textFrom(0);
    if (first == nullptr || first->kind != LineKind::Prose || looksLikeHeading(first->text) ||
        namesAList(first->text)) {
      return {};
    }
    const auto after = static_cast<std::size_t>(first - lines_.data()) + 1;
    const auto isItem = [&](const BacklogLine& line) {
      return line.kind == LineKind::Prose && line.indent <= first->indent;
    };
    const BacklogLine* next = textFrom(after);
    if (next == nullptr || lines_[after].kind != LineKind::Blank || !isItem(*next)) {
      return {};
    }
    const bool areClose = next != &lines_.back() && isItem(next[1]);
    // Where blank lines part all the items, only its form sets a title off.
    const auto isUnlike = [&](const BacklogLine& line) {
      return !isItem(line) || !startsInUpperCase(line.text) ||
             (!first->text.contains(' ') && line.text.contains(' '));
    };
    const bool standsOut = startsInUpperCase(first->text) && std::ranges::count(first->text, ' ') < 2 &&
                           std::ranges::all_of(lines_.subspan(after), isUnlike);
    return areClose || standsOut ? invalid("Line {}: \"{}\" may be a title or an item. Put \"# \" before a "
                                           "title, or give each item a bullet.",
                                           first->number, ellipsize(first->text, 40))
                                 : Result<>();
  }

  /// A few lines above a list introduce it. More may be items that lack a bullet.
  [[nodiscard]] Result<> checkLeftOut() const {
    const std::size_t marked = backlog_.items.size() + backlog_.ticked.size();
    const bool runsIntoList = longestLeadIn_ > 1 && (longestLeadIn_ > marked || backlog_.items.empty());
    return runsIntoList || leftOut_.size() > std::max<std::size_t>(marked, 3)
               ? invalid(
                     "Line {}: most lines have no bullet and some have, so it is unclear which are items. "
                     "Start each item with \"- \", or none.",
                     leftOut_.front())
               : Result<>();
  }

  Result<> take(std::size_t at) {
    const BacklogLine& line = lines_[at];
    const std::size_t leadIn = std::exchange(leadIn_, 0);
    if (draft_ && (line.kind == LineKind::Blank || line.kind == LineKind::Code ||
                   line.indent > draft_->first.indent + (line.kind == LineKind::Marked ? 1 : 0))) {
      draft_->more.push_back(line.whole);
      if (line.kind == LineKind::Marked && line.box == Box::Open && isDone(draft_->first)) {
        openSteps_.push_back(line.number);
      }
      return {};
    }
    if (line.kind == LineKind::Blank) {
      return {};
    }
    const bool followsItem = draft_.has_value();
    T3_TRY(close());
    if (line.kind == LineKind::Marked) {
      longestLeadIn_ = std::max(longestLeadIn_, leadIn);
      draft_.emplace(line);
    } else if (line.kind == LineKind::Heading) {
      takeTitle(line);
    } else if (line.kind == LineKind::Prose) {
      return isList_ ? takeAmongBullets(at, followsItem, leadIn) : takePlain(at);
    } else if (line.kind == LineKind::Code) {
      leftOut_.push_back(line.number);
    }
    return {};
  }

  void takeTitle(const BacklogLine& line) {
    if (backlog_.title.empty() && backlog_.items.empty()) {
      backlog_.title = ellipsize(oneLine(line.text), 80);
    }
  }

  Result<> takeAmongBullets(std::size_t at, bool followsItem, std::size_t leadIn) {
    const BacklogLine& line = lines_[at];
    const BacklogLine* next = textFrom(at + 1);
    if (looksLikeHeading(line.text) && next != nullptr && next->kind == LineKind::Marked) {
      return {};
    }
    if (looksLikeHeading(line.text) && (!followsItem || lines_[at - 1].kind == LineKind::Blank)) {
      headings_.push_back(line.number);
    } else if (followsItem) {
      return invalid(
          "Line {}: \"{}\" is neither an item nor indented under one. Give it a bullet, indent it, or "
          "make it a heading with #.",
          line.number, ellipsize(line.text, 40));
    } else {
      leftOut_.push_back(line.number);
      leadIn_ = leadIn + 1;
    }
    return {};
  }

  /// Among plain lines, one like "Backend:" is a heading unless its details follow.
  Result<> takePlain(std::size_t at) {
    const BacklogLine& line = lines_[at];
    const BacklogLine* next = textFrom(at + 1);
    const bool introduces = next != nullptr && next->kind != LineKind::Code && next->indent <= line.indent;
    const bool isFirst = backlog_.items.empty() && backlog_.ticked.empty();
    if (introduces && isFirst && namesAList(line.text)) {
      headings_.push_back(line.number);
      takeTitle({.text = line.text.substr(0, line.text.find_last_not_of(':') + 1)});
    } else if (!introduces || !looksLikeHeading(line.text)) {
      T3_TRY(checkPlainItem(line));
      draft_.emplace(line);
    } else if (next == &lines_[at + 1] && next->kind == LineKind::Prose && looksLikeHeading(next->text)) {
      return invalid("Line {}: \"{}\" may be a heading or an item. Put \"# \" before a heading, or give each "
                     "item a bullet.",
                     line.number, ellipsize(line.text, 40));
    } else {
      headings_.push_back(line.number);
    }
    return {};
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
    std::size_t shared = SIZE_MAX;
    for (std::string_view line : draft->more) {
      const std::size_t width = takeIndent(line);
      shared = line.empty() ? shared : std::min(shared, width);
    }
    std::string message(isStruck(first) ? first.text.substr(2, first.text.size() - 4) : first.text);
    for (std::string_view line : draft->more) {
      takeIndent(line, shared);
      message.append("\n").append(line);
    }
    if (isDone(first)) {
      backlog_.ticked.push_back({.key = keyOfMessage(trim(message)), .line = first.number});
      return {};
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
  LineNumbers leftOut_;
  LineNumbers headings_;
  LineNumbers openSteps_;
  /// How many lines with no bullet have just come in a row, and the most that led straight to a bullet.
  std::size_t leadIn_ = 0;
  std::size_t longestLeadIn_ = 0;
};

/// A tracker's number will do for a key.
std::optional<std::string> keyIn(const Json& value) {
  return value.is_string()           ? std::optional(std::string(trim(value.get<std::string>())))
         : value.is_number_integer() ? std::optional(dumpJson(value))
                                     : std::nullopt;
}

Result<BacklogItem> readJsonItem(const BacklogLine& line) {
  const Json object = parseJson(line.kind == LineKind::Prose ? line.text : line.whole).value_or(Json());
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

bool beginsJsonObject(std::string_view text) {
  if (!takePrefix(text, {"{"})) {
    return false;
  }
  takeIndent(text);
  return text.empty() || takePrefix(text, {"\"", "'", "“", "message:", "key:", "title:"});
}

/// Gives the ticked items the keys that they had. Of several with one text, it is not known which are meant
/// until all are ticked.
void keyTickedItems(Backlog& backlog) {
  std::set<std::string_view> open;
  for (const BacklogItem& item : backlog.items) {
    open.insert(item.key);
  }
  for (std::map<std::string, int> repeats; BacklogItem & item : backlog.ticked) {
    const int count = ++repeats[item.key];
    item.key = open.contains(item.key) ? "" : item.key + (count > 1 ? fmt::format("-{}", count) : "");
  }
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
  std::vector<std::string> warnings;
  T3_LET(lines, classifyAll(text, warnings));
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
           beginsJsonObject(line.text);
  };
  T3_LET(backlog, std::ranges::any_of(lines, isObject) ? readJsonLines(lines) : ListReader(lines).read());
  T3_TRY(completeItems(backlog.items));
  keyTickedItems(backlog);
  backlog.warnings.insert(backlog.warnings.begin(), warnings.begin(), warnings.end());
  return std::move(backlog);
}

Result<> completeItems(std::vector<BacklogItem>& items) {
  std::map<std::string, int> repeats;
  std::set<std::string> keys;
  for (BacklogItem& item : items) {
    if (item.key.empty()) {
      item.key = keyOfMessage(item.message);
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
