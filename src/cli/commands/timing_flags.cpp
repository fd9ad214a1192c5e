#include "timing_flags.hpp"

#include "t3/base/zone.hpp"
#include "t3/core/trigger.hpp"

namespace t3::cli {
namespace {

constexpr std::size_t longestTimeOfDay = std::string_view("09:00").size();

Result<Time> parseRunTime(const std::string& text, const std::string& zone) {
  const Time now = currentTime();
  if (const auto duration = parseDuration(text)) {
    return now + *duration;
  }
  if (text.contains(':') && text.size() <= longestTimeOfDay) {
    T3_LET(daily, core::readTrigger({{"type", "fixed_time"}, {"timeOfDay", text}, {"timeZone", zone}},
                                    nullptr, zone));
    return core::nextSlot(daily, now).value_or(now);
  }
  if (const auto time = parseTime(text)) {
    return *time;
  }
  return invalid("--once cannot be \"{}\". Write it like 2h, 9:00 or 2030-01-31T09:00:00Z.",
                 ellipsize(cleanUtf8(text), 40));
}

/// The kind of schedule that the flags name, with what `before` has for that kind.
Result<Json> chooseKind(const TimingFlags& flags, const Json& before) {
  const std::string type = flags.every  ? "interval"
                           : flags.at   ? "fixed_time"
                           : flags.once ? "once"
                           : flags.cron ? "cron"
                                        : textAt(before, "type");
  if (type.empty()) {
    return invalid("Nothing says when it runs. Add --every, --at, --once or --cron.");
  }
  if (std::ranges::count(std::array{flags.every.has_value(), flags.at.has_value(), flags.once.has_value(),
                                    flags.cron.has_value()},
                         true) > 1) {
    return invalid("--every, --at, --once and --cron each say when it runs. Keep one.");
  }
  if (flags.days && type != "fixed_time") {
    return invalid("--days goes with --at. Add a time of day, or leave it out.");
  }
  if (flags.zone && type != "fixed_time" && type != "cron" && !flags.once) {
    return invalid("--tz goes with --at, --cron or --once. Leave it out.");
  }
  return type == textAt(before, "type") ? before : Json{{"type", type}};
}

} // namespace

Result<Json> readTiming(const TimingFlags& flags, const Json& before) {
  const auto& [every, at, days, once, cron, zone] = flags;
  if (!before.is_null() && !every && !at && !days && !once && !cron && !zone) {
    return Json();
  }
  T3_LET(schedule, chooseKind(flags, before));
  // The daemon may have been started in another zone than that of the person who types.
  const std::string timeZone = zone.value_or(optionalTextAt(before, "timeZone").value_or(localZoneName()));
  if (every) {
    schedule["everyMs"] = *every;
  } else if (once) {
    T3_LET(time, parseRunTime(*once, timeZone));
    if (time <= currentTime()) {
      return invalid("{} has passed. Give --once a time in the future.", formatTime(time));
    }
    schedule["runAt"] = formatTime(time);
  } else {
    schedule["timeZone"] = timeZone;
    if (at || cron) {
      schedule[at ? "timeOfDay" : "expression"] = at ? *at : *cron;
    }
  }
  if (days) {
    schedule["weekdays"] = lowerAscii(*days) == "daily" ? Json::array() : Json(*days);
  }
  T3_TRY(core::readTrigger(schedule, nullptr, timeZone));
  return std::move(schedule);
}

} // namespace t3::cli
