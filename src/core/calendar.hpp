#pragma once

// The minutes of the calendar that a cron line or a time of day stands for.

#include "t3/base/time.hpp"

#include <bitset>
#include <optional>

namespace t3::core {

using NumberSet = std::bitset<60>;

struct Calendar {
  NumberSet minutes;
  NumberSet hours;
  NumberSet days = NumberSet().set();
  NumberSet months = NumberSet().set();
  /// From 0 for Sunday.
  NumberSet weekdays = NumberSet().set();
  /// Cron takes a date that fits either field, when both are restricted.
  bool dayOrWeekday = false;
};

/// Five fields, or a name such as `@daily`.
Result<Calendar> parseCron(std::string_view line);

/// A list such as `mon-fri` or `0,6`.
Result<NumberSet> parseWeekdays(std::string_view text);
std::string_view weekdayName(int weekday);

std::optional<Time> nextMatch(const Calendar& calendar, const std::string& zone, Time after);

} // namespace t3::core
