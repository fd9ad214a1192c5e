#include "timing_options.hpp"

#include "../message_options.hpp"

#include "t3/base/text.hpp"
#include "t3/base/zone.hpp"
#include "t3/core/trigger.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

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
Result<Json> chooseKind(const TimingOptions& options, const Json& before) {
  const std::string type = options.every  ? "interval"
                           : options.at   ? "fixed_time"
                           : options.once ? "once"
                           : options.cron ? "cron"
                                          : textAt(before, "type");
  if (type.empty()) {
    return invalid("Nothing says when it runs. Add --every, --at, --once or --cron.");
  }
  if (std::ranges::count(std::array{options.every.has_value(), options.at.has_value(),
                                    options.once.has_value(), options.cron.has_value()},
                         true) > 1) {
    return invalid("--every, --at, --once and --cron each say when it runs. Keep one.");
  }
  if (options.days && type != "fixed_time") {
    return invalid("--days goes with --at. Add a time of day, or leave it out.");
  }
  if (options.zone && type != "fixed_time" && type != "cron" && !options.once) {
    return invalid("--tz goes with --at, --cron or --once. Leave it out.");
  }
  return type == textAt(before, "type") ? before : Json{{"type", type}};
}

} // namespace

void TimingOptions::declare(Parser& parser) {
  parser.option("--every DURATION", every, "At this interval, like 30m or 2h; a minute at least");
  parser.option("--at TIME", at, "At this time of day, like 9:00");
  parser.option("--days DAYS", days, "With --at: like mon-fri or sat,sun; daily by default");
  parser.option("--once WHEN", once, "Once: after 2h, at the next 9:00, or at an ISO 8601 time");
  parser.option("--cron LINE", cron, "By five cron fields, like \"*/15 9-17 * * mon-fri\"");
  parser.option("--tz ZONE", zone, "Like Europe/Oslo. Default: the task's zone, else yours");
}

Result<Json> TimingOptions::read(const Json& before) const {
  if (!before.is_null() && !every && !at && !days && !once && !cron && !zone) {
    return Json();
  }
  T3_LET(schedule, chooseKind(*this, before));
  // The daemon may have been started in another zone than that of the person who types.
  const std::string timeZone = zone.value_or(optionalTextAt(before, "timeZone").value_or(localZoneName()));
  if (every) {
    T3_LET(interval, parseDuration(*every));
    schedule["everyMs"] = interval.count();
  } else if (once) {
    T3_LET(time, parseRunTime(*once, timeZone));
    if (time <= currentTime()) {
      return invalid("{} has passed. Give --once a time in the future.", formatTime(time));
    }
    schedule["runAt"] = formatTime(time);
  } else {
    schedule["timeZone"] = timeZone;
    setIfGiven(schedule, "timeOfDay", at);
    setIfGiven(schedule, "expression", cron);
  }
  if (days) {
    schedule["weekdays"] = lowerAscii(*days) == "daily" ? Json::array() : Json(*days);
  }
  T3_TRY(core::readTrigger(schedule, nullptr, timeZone));
  return std::move(schedule);
}

} // namespace t3::cli
