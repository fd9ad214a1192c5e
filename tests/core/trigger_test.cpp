#include "support/helpers.hpp"

#include "t3/core/trigger.hpp"

#include <nlohmann/json.hpp>

namespace t3::core {
namespace {

Result<Trigger> cron(const std::string& line, const std::string& zone = "UTC") {
  return readTrigger({{"type", "cron"}, {"expression", line}}, nullptr, zone);
}

/// The next slots, without their seconds.
std::vector<std::string> slots(const Result<Trigger>& trigger, const std::string& start, std::size_t count) {
  std::vector<std::string> found;
  for (Time time = parseTime(start + ":00Z").value(); found.size() < count;
       found.push_back(formatTime(time).substr(0, 16))) {
    time = nextSlot(trigger.value(), time).value();
  }
  return found;
}

using Slots = std::vector<std::string>;

TEST_CASE("A cron line has lists, ranges, steps and names") {
  // The start is a Friday.
  const std::string start = "2031-01-03T17:40";
  CHECK(slots(cron("*/15 9-17 * * MON-fri"), start, 3) ==
        Slots{"2031-01-03T17:45", "2031-01-06T09:00", "2031-01-06T09:15"});
  CHECK(slots(cron(" 5/30\t* * * * "), start, 2) == Slots{"2031-01-03T18:05", "2031-01-03T18:35"});
  CHECK(slots(cron("0 0 * * 7"), start, 1) == slots(cron("@weekly"), start, 1));
  CHECK(slots(cron("0 0 * * sat-mon"), start, 4) ==
        Slots{"2031-01-04T00:00", "2031-01-05T00:00", "2031-01-06T00:00", "2031-01-11T00:00"});
  CHECK(slots(cron("0 0 29 feb *"), start, 2) == Slots{"2032-02-29T00:00", "2036-02-29T00:00"});
  CHECK(slots(cron("0 0 7 * mon"), start, 3) ==
        Slots{"2031-01-06T00:00", "2031-01-07T00:00", "2031-01-13T00:00"});
  CHECK(slots(cron("0 9 * * *", "Asia/Kathmandu"), start, 1) == Slots{"2031-01-04T03:15"});
}

TEST_CASE("A clock change neither drops nor doubles a time, and leaves no gap in an hourly line") {
  const std::string zone = "America/New_York";
  CHECK(slots(cron("15,45 2 * * *", zone), "2031-03-09T00:00", 2) ==
        Slots{"2031-03-09T07:00", "2031-03-10T06:15"});
  CHECK(slots(cron("30 1 * * *", zone), "2031-11-02T00:00", 2) ==
        Slots{"2031-11-02T05:30", "2031-11-03T06:30"});
  CHECK(slots(cron("30 1 * * *", zone), "2031-11-02T06:10", 1) == Slots{"2031-11-03T06:30"});
  CHECK(slots(cron("30 * * * *", zone), "2031-11-02T05:00", 3) ==
        Slots{"2031-11-02T05:30", "2031-11-02T06:30", "2031-11-02T07:30"});
}

TEST_CASE("A bad cron line or zone is refused by its fault") {
  for (const auto& [line, fault] : std::map<std::string, std::string>{{"60 * * * *", "no minute"},
                                                                      {"* 24 * * *", "no hour"},
                                                                      {"* * 0 * *", "no day"},
                                                                      {"* * * foo *", "no month"},
                                                                      {"* * * * 8", "no weekday"},
                                                                      {"*/0 * * * *", "step"},
                                                                      {"5-1 * * * *", "backwards"},
                                                                      {"1,,2 * * * *", "no minute"},
                                                                      {"0 0 0 * * *", "has 6"},
                                                                      {"0 0 31 4 *", "never"}}) {
    CHECK_THAT(cron(line).error().message, Catch::Contains(fault));
  }
  for (const char* zone : {"", "Europe", "../../etc/passwd", "/etc/localtime", "localtime", "Mars/Olympus"}) {
    CHECK_THAT(cron("@daily", zone).error().message, Catch::Contains("no time zone"));
  }
}

TEST_CASE("Times are read as people type them, into one form") {
  const auto describe = [](const Json& given) {
    return describeTrigger(readTrigger(given, nullptr, "UTC").value());
  };
  const auto at = [&](const char* time, const Json& days) {
    return describe({{"type", "fixed_time"}, {"timeOfDay", time}, {"weekdays", days}});
  };
  CHECK(at("9:00", "Mon-Fri") == "09:00 mon-fri (UTC)");
  CHECK(at("09:00", {5, 4, 3, 2, 1, 1}) == "09:00 mon-fri (UTC)");
  CHECK(at("23:59", "saturday, sun") == "23:59 sun,sat (UTC)");
  CHECK(at("0:05", "0-6") == "00:05 daily (UTC)");
  CHECK(describe({{"type", "interval"}, {"everyMs", "90m"}}) == "every 90m");
}

} // namespace
} // namespace t3::core
