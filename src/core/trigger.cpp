#include "t3/core/trigger.hpp"

#include "calendar.hpp"
#include "hook_rules.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/base/zone.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr Duration longestInterval = std::chrono::days(3660);

Result<Trigger> readInterval(const Json& given) {
  T3_TRY(checkKnownKeys(given, "An interval", {"type", "everyMs", "timeZone"}));
  const Json& every = member(given, "everyMs");
  T3_LET(interval, every.is_string() ? parseDuration(every.get<std::string>())
                                     : Duration(integerAt(given, "everyMs").value_or(0)));
  if (interval < 1min || interval > longestInterval) {
    return invalid("The interval must be at least a minute (everyMs 60000), and at most ten years.");
  }
  return Interval{interval.count()};
}

/// Minutes since midnight.
std::optional<int> parseTimeOfDay(std::string_view text) {
  const std::string padded = (text.size() == 4 ? "0" : "") + std::string(text);
  const auto isDigit = [](char letter) { return letter >= '0' && letter <= '9'; };
  if (padded.size() != 5 || padded[2] != ':' || std::ranges::count_if(padded, isDigit) != 4) {
    return std::nullopt;
  }
  const int hour = std::stoi(padded);
  const int minute = std::stoi(padded.substr(3));
  return hour < 24 && minute < 60 ? std::optional((hour * 60) + minute) : std::nullopt;
}

Result<std::vector<int>> readWeekdays(const Json& given) {
  NumberSet chosen;
  for (const Json& entry : given.is_array() || given.is_null() ? given : Json::array({given})) {
    const auto more = parseWeekdays(entry.is_string() ? entry.get<std::string>() : dumpJson(entry));
    if (!more) {
      return invalid("The weekdays cannot be read: {}", more.error().message);
    }
    chosen |= *more;
  }
  std::vector<int> weekdays;
  for (int day = 0; day < 7 && chosen.count() < 7; ++day) {
    if (chosen[day]) {
      weekdays.push_back(day);
    }
  }
  return weekdays;
}

Result<std::string> readZone(const Json& given, const Trigger* before, const std::string& defaultZone) {
  const auto kept = before != nullptr ? optionalTextAt(encode(*before), "timeZone") : std::nullopt;
  const Json& named = member(given, "timeZone");
  const std::string name = named.is_null()     ? kept.value_or(defaultZone)
                           : named.is_string() ? std::string(trim(textAt(given, "timeZone")))
                                               : dumpJson(named);
  auto zone = findZone(name);
  if (!zone) {
    return invalid(
        "There is no time zone \"{}\" on this machine. Give an IANA name, like Europe/Oslo or UTC.",
        ellipsize(name, 60));
  }
  return std::move(*zone);
}

Result<Trigger> readFixedTime(const Json& given, std::string zone) {
  T3_TRY(checkKnownKeys(given, "A fixed_time schedule", {"type", "timeOfDay", "weekdays", "timeZone"}));
  const auto minutes = parseTimeOfDay(trim(textAt(given, "timeOfDay")));
  if (!minutes) {
    return invalid("The time of day cannot be \"{}\". Write it like 9:00 or 17:30.",
                   ellipsize(textAt(given, "timeOfDay"), 20));
  }
  T3_LET(weekdays, readWeekdays(member(given, "weekdays")));
  return FixedTime{fmt::format("{:02}:{:02}", *minutes / 60, *minutes % 60), std::move(weekdays),
                   std::move(zone)};
}

Result<Trigger> readCron(const Json& given, std::string zone) {
  T3_TRY(checkKnownKeys(given, "A cron schedule", {"type", "expression", "timeZone"}));
  std::string expression = oneLine(textAt(given, "expression"));
  if (expression.size() > 1000) {
    return invalid("The cron line is over 1,000 characters. Use ranges.");
  }
  T3_LET(calendar, parseCron(expression));
  if (!nextMatch(calendar, zone, Time())) {
    return invalid("The cron line \"{}\" would never run: none of its months has that day.", expression);
  }
  return Cron{std::move(expression), std::move(zone)};
}

Result<Trigger> readOnce(const Json& given) {
  T3_TRY(checkKnownKeys(given, "A once schedule", {"type", "runAt", "timeZone"}));
  const auto time = parseTime(trim(textAt(given, "runAt")));
  if (!time) {
    return invalid(
        "runAt cannot be \"{}\". Give an ISO 8601 time with Z or an offset, like 2030-01-31T09:00:00Z.",
        ellipsize(textAt(given, "runAt"), 40));
  }
  return Once{*time};
}

Calendar calendarOf(const FixedTime& fixed) {
  const int minutes = parseTimeOfDay(fixed.timeOfDay).value_or(0);
  Calendar calendar{NumberSet().set(minutes % 60), NumberSet().set(minutes / 60)};
  calendar.weekdays = fixed.weekdays.empty() ? calendar.weekdays : NumberSet();
  for (const int day : fixed.weekdays) {
    calendar.weekdays.set(day);
  }
  return calendar;
}

std::string describeInterval(std::int64_t milliseconds) {
  constexpr auto units = std::to_array<std::pair<std::int64_t, std::string_view>>(
      {{86'400'000, "d"}, {3'600'000, "h"}, {60'000, "m"}, {1000, "s"}, {1, "ms"}});
  const auto* unit =
      std::ranges::find_if(units, [&](const auto& each) { return milliseconds % each.first == 0; });
  return fmt::format("every {}{}", milliseconds / unit->first, unit->second);
}

std::string describeWeekdays(const std::vector<int>& days) {
  if (days.empty()) {
    return "daily";
  }
  if (days.size() > 2 && days.back() - days.front() + 1 == std::ssize(days)) {
    return fmt::format("{}-{}", weekdayName(days.front()), weekdayName(days.back()));
  }
  return joined(days, ",", weekdayName);
}

} // namespace

Result<Trigger> readTrigger(const Json& given, const Trigger* before, const std::string& defaultZone) {
  const std::string& type = textAt(given, "type");
  if (type == Interval::type) {
    return readInterval(given);
  }
  if (type == Once::type) {
    return readOnce(given);
  }
  if (type == Webhook::type) {
    return readWebhook(given, std::get_if<Webhook>(before));
  }
  if (type != FixedTime::type && type != Cron::type) {
    return invalid("schedule.type cannot be \"{}\". Use interval, fixed_time, once, cron or webhook.",
                   ellipsize(type, 40));
  }
  T3_LET(zone, readZone(given, before, defaultZone));
  return type == Cron::type ? readCron(given, std::move(zone)) : readFixedTime(given, std::move(zone));
}

std::optional<Time> nextSlot(const Trigger& trigger, Time after) {
  if (const auto* interval = std::get_if<Interval>(&trigger)) {
    return after + Duration(interval->everyMs);
  }
  if (const auto* once = std::get_if<Once>(&trigger); once != nullptr && once->runAt > after) {
    return once->runAt;
  }
  if (const auto* fixed = std::get_if<FixedTime>(&trigger)) {
    return nextMatch(calendarOf(*fixed), fixed->timeZone, after);
  }
  if (const auto* cron = std::get_if<Cron>(&trigger)) {
    const auto calendar = parseCron(cron->expression);
    return calendar ? nextMatch(*calendar, cron->timeZone, after) : std::nullopt;
  }
  return std::nullopt;
}

std::string describeTrigger(const Trigger& trigger) {
  if (const auto* interval = std::get_if<Interval>(&trigger)) {
    return describeInterval(interval->everyMs);
  }
  if (const auto* once = std::get_if<Once>(&trigger)) {
    return "once at " + formatTime(once->runAt);
  }
  if (const auto* fixed = std::get_if<FixedTime>(&trigger)) {
    return fmt::format("{} {} ({})", fixed->timeOfDay, describeWeekdays(fixed->weekdays), fixed->timeZone);
  }
  if (const auto* cron = std::get_if<Cron>(&trigger)) {
    return fmt::format("cron {} ({})", cron->expression, cron->timeZone);
  }
  return "webhook";
}

} // namespace t3::core
