#include "calendar.hpp"

#include "t3/base/text.hpp"
#include "t3/base/zone.hpp"

#include <algorithm>
#include <span>

namespace t3::core {
namespace {

namespace chrono = std::chrono;

constexpr auto monthNames =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});
constexpr auto weekdayNames = std::to_array<std::string_view>(
    {"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"});

struct Field {
  std::string_view name;
  std::size_t least;
  std::size_t most;
  std::span<const std::string_view> words{};
};

/// Both 0 and 7 are Sunday.
constexpr Field weekdayField{"weekday", 0, 7, weekdayNames};

Result<std::size_t> parseValue(std::string_view text, const Field& field) {
  const auto word = std::ranges::find_if(
      field.words, [&](std::string_view name) { return text.size() >= 3 && name.starts_with(text); });
  const auto number =
      word != field.words.end() ? field.least + (word - field.words.begin()) : asNumber<std::size_t>(text);
  if (!number || *number < field.least || *number > field.most) {
    return invalid(
        "\"{}\" is no {}. Use {} to {}{}.", ellipsize(text, 20), field.name, field.least, field.most,
        field.words.empty() ? "" : fmt::format(", or a name like {}", field.words[1].substr(0, 3)));
  }
  return *number;
}

/// `*`, `a` or `a-b`, each perhaps with `/step`.
Result<NumberSet> parseRange(std::string_view text, const Field& field) {
  const std::size_t slash = text.find('/');
  const auto step = slash == std::string_view::npos ? 1 : asNumber<std::size_t>(text.substr(slash + 1));
  if (!step || *step == 0 || *step > field.most + 1) {
    return invalid("The step in \"{}\" must be 1 to {}.", ellipsize(text, 20), field.most + 1);
  }
  const std::string_view range = text.substr(0, slash);
  const std::size_t dash = range.find('-');
  T3_LET(first, range == "*" ? field.least : parseValue(trim(range.substr(0, dash)), field));
  T3_LET(last, dash != std::string_view::npos ? parseValue(trim(range.substr(dash + 1)), field)
               : range == "*" || slash != std::string_view::npos ? field.most
                                                                 : first);
  const bool isWeek = field.name == weekdayField.name;
  if (last < first && !isWeek) {
    return invalid("The {} range \"{}\" runs backwards. Write it as two ranges.", field.name, range);
  }
  NumberSet numbers;
  for (std::size_t number = first; number <= last + (last < first ? 7 : 0); number += *step) {
    numbers.set(isWeek ? number % 7 : number);
  }
  return numbers;
}

Result<NumberSet> parseField(std::string_view text, const Field& field) {
  NumberSet numbers;
  for (const std::string_view part : split(text, ',')) {
    T3_LET(more, parseRange(trim(part), field));
    numbers |= more;
  }
  return numbers;
}

std::string_view expandName(std::string_view line) {
  constexpr auto names =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"@hourly", "0 * * * *"},
                                                                    {"@daily", "0 0 * * *"},
                                                                    {"@midnight", "0 0 * * *"},
                                                                    {"@weekly", "0 0 * * 0"},
                                                                    {"@monthly", "0 0 1 * *"},
                                                                    {"@yearly", "0 0 1 1 *"},
                                                                    {"@annually", "0 0 1 1 *"}});
  const auto* found = std::ranges::find(names, line, [](const auto& pair) { return pair.first; });
  return found == names.end() ? line : found->second;
}

bool hasDate(const Calendar& calendar, chrono::local_days day) {
  const chrono::year_month_day date(day);
  const bool inMonth = calendar.days[static_cast<unsigned>(date.day())];
  const bool inWeek = calendar.weekdays[chrono::weekday(day).c_encoding()];
  return calendar.months[static_cast<unsigned>(date.month())] &&
         (calendar.dayOrWeekday ? inMonth || inWeek : inMonth && inWeek);
}

std::optional<Time> nextInDay(const Calendar& calendar, const std::string& zone, chrono::local_days day,
                              Time after) {
  if (calendar.hours.count() == 24) {
    // What runs every hour follows real time, and so has no gap when an hour comes twice.
    const Time start =
        std::max<Time>(toInstant(day, zone), chrono::floor<chrono::minutes>(after) + chrono::minutes(1));
    const Time end = toInstant(day + chrono::days(1), zone);
    for (Time time = start; time < end; time += chrono::minutes(1)) {
      if (calendar.minutes[(toLocal(time, zone) - day).count() % 60]) {
        return time;
      }
    }
    return std::nullopt;
  }
  for (auto minute = std::max(toLocal(after, zone) - day, chrono::minutes(0)); minute < chrono::days(1);
       ++minute) {
    if (calendar.hours[minute.count() / 60] && calendar.minutes[minute.count() % 60] &&
        toInstant(day + minute, zone) > after) {
      return toInstant(day + minute, zone);
    }
  }
  return std::nullopt;
}

} // namespace

Result<Calendar> parseCron(std::string_view line) {
  const std::string tidy = lowerAscii(oneLine(line));
  const std::vector<std::string_view> fields = split(expandName(tidy), ' ');
  if (fields.size() != 5) {
    return invalid("A cron line has five fields (minute, hour, day, month, weekday), and this has {}. Write "
                   "it like \"*/15 9-17 * * mon-fri\".",
                   fields.size());
  }
  T3_LET(minutes, parseField(fields[0], {"minute", 0, 59}));
  T3_LET(hours, parseField(fields[1], {"hour", 0, 23}));
  T3_LET(days, parseField(fields[2], {"day of the month", 1, 31}));
  T3_LET(months, parseField(fields[3], {"month", 1, 12, monthNames}));
  T3_LET(weekdays, parseField(fields[4], weekdayField));
  return Calendar{minutes, hours,    days,
                  months,  weekdays, !fields[2].starts_with('*') && !fields[4].starts_with('*')};
}

Result<NumberSet> parseWeekdays(std::string_view text) {
  const std::string tidy = lowerAscii(trim(text));
  return parseField(tidy == "weekdays"   ? "1-5"
                    : tidy == "weekends" ? "0,6"
                    : tidy == "daily"    ? "*"
                                         : tidy,
                    weekdayField);
}

std::string_view weekdayName(int weekday) {
  return weekdayNames.at(weekday).substr(0, 3);
}

std::optional<Time> nextMatch(const Calendar& calendar, const std::string& zone, Time after) {
  // The 29th of February falls on one weekday at least this often.
  constexpr chrono::days longestGap{41 * 365};
  const auto today = chrono::floor<chrono::days>(toLocal(after, zone));
  for (auto day = today; day < today + longestGap; ++day) {
    if (const auto time = hasDate(calendar, day) ? nextInDay(calendar, zone, day, after) : std::nullopt) {
      return time;
    }
  }
  return std::nullopt;
}

} // namespace t3::core
