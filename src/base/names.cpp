#include "t3/base/names.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>

namespace t3 {
namespace {

constexpr std::size_t longestComparedName = 100;

/// The fewest letters to add, drop, change or swap with a neighbour.
std::size_t editDistance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> older(other.size() + 1);
  std::vector<std::size_t> old(other.size() + 1);
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t down = 1; down <= one.size(); ++down) {
    older.swap(old);
    old.swap(row);
    row[0] = down;
    for (std::size_t across = 1; across <= other.size(); ++across) {
      row[across] = std::min({old[across] + 1, row[across - 1] + 1,
                              old[across - 1] + (one[down - 1] == other[across - 1] ? 0 : 1)});
      if (down > 1 && across > 1 && one[down - 1] == other[across - 2] &&
          one[down - 2] == other[across - 1]) {
        row[across] = std::min(row[across], older[across - 2] + 1);
      }
    }
  }
  return row.back();
}

/// Lower is nearer. Both names are loose.
std::optional<std::size_t> remoteness(std::string_view given, std::string_view known) {
  constexpr std::size_t shortestPart = 4;
  const std::size_t distance = editDistance(given, known);
  if (given.size() >= shortestPart && known.starts_with(given)) {
    return distance;
  }
  const bool isPart = std::min(given.size(), known.size()) >= shortestPart &&
                      (known.ends_with(given) || given.contains(known));
  return isPart || distance <= std::max<std::size_t>(1, given.size() / 4) ? std::optional(10 * distance)
                                                                          : std::nullopt;
}

/// "maxCostUSD", "max_cost_usd" and "--max-cost-usd" all give " max cost usd ".
std::string wordsOfName(std::string_view name) {
  std::string words;
  bool afterLower = false;
  for (const char letter : name) {
    const bool isLower = letter >= 'a' && letter <= 'z';
    const bool isUpper = letter >= 'A' && letter <= 'Z';
    words += isUpper && afterLower ? " " : "";
    words += isLower || isUpper ? letter : ' ';
    afterLower = isLower;
  }
  return " " + oneLine(lowerAscii(words)) + " ";
}

} // namespace

std::string looseName(std::string_view name) {
  std::string loose = lowerAscii(name);
  std::erase_if(loose, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
  return loose;
}

std::optional<std::string> nearestName(std::string_view name, const std::vector<std::string>& known) {
  const std::string given = looseName(name.substr(0, longestComparedName));
  std::optional<std::string> nearest;
  std::size_t least = SIZE_MAX;
  for (const std::string& candidate : known) {
    const auto score = remoteness(given, looseName(firstBytes(candidate, longestComparedName)));
    if (score && *score < least) {
      least = *score;
      nearest = candidate;
    }
  }
  return nearest;
}

bool namesCapOrRight(std::string_view name) {
  // Without a space at its end, an entry stands for every word that starts so.
  constexpr auto marks = std::to_array<std::string_view>(
      {" max",       " cap ",      " caps ",    " limits ",    " budget",      " quota",      " ceiling",
       " deadline",  " timeout",   " ttl",      " tokens ",    " cost ",       " usd ",       " spend",
       " concurren", " sandbox",   " isolat",   " permission", " approval",    " runtime",    " interaction",
       " access ",   " scope",     " rights ",  " allow",      " disallow",    " deny",       " denied",
       " forbid",    " restrict",  " readonly", " read only ", " plan mode ",  " plan only ", " env mode ",
       " network ",  " launcher ", " verify ",  " writable ",  " status only "});
  const std::string words = wordsOfName(name.substr(0, longestComparedName));
  return words.ends_with(" limit ") ||
         std::ranges::any_of(marks, [&](std::string_view mark) { return words.contains(mark); });
}

bool restricts(std::string_view name, const Json& value) {
  constexpr auto modes =
      std::to_array<std::string_view>({"approval-required", "auto-accept-edits", "read-only"});
  if (value.is_null()) {
    return false;
  }
  if (namesCapOrRight(name) || (name == "enabled" && value == false) ||
      (name == "disabled" && value == true) || (looseName(name).ends_with("mode") && value == "plan")) {
    return true;
  }
  for (auto inner = value.begin(); value.is_structured() && inner != value.end(); ++inner) {
    if (restricts(value.is_object() ? std::string_view(inner.key()) : std::string_view(), *inner)) {
      return true;
    }
  }
  return value.is_string() && std::ranges::count(modes, value.get_ref<const std::string&>()) > 0;
}

} // namespace t3
