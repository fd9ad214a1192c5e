#include "t3/base/time.hpp"

#include "t3/base/files.hpp"
#include "t3/base/text.hpp"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <thread>

namespace t3 {
namespace {

using namespace std::chrono;

const char* testClockFile() {
  static const char* const file =
      std::getenv("T3_TEST_CLOCK"); // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return file;
}

struct Unit {
  Duration length;
  std::array<std::string_view, 3> names;
};

constexpr std::array units{
    Unit{1ms, {"ms", "milli", "millisecond"}},
    Unit{1s, {"s", "sec", "second"}},
    Unit{1min, {"m", "min", "minute"}},
    Unit{1h, {"h", "hr", "hour"}},
    Unit{24h, {"d", "day", "day"}},
    Unit{168h, {"w", "wk", "week"}},
};

} // namespace

Time currentTime() {
  const Time now = floor<Duration>(system_clock::now());
  if (!hasTestClock()) {
    return now;
  }
  return now + Duration(leadingNumber<std::int64_t>(readFile(testClockFile(), 64).value_or("")).value_or(0));
}

bool hasTestClock() {
  return testClockFile() != nullptr;
}

std::string formatTime(Time time) {
  // A year of more than four digits could not be read back, and would spoil the record that has it.
  constexpr Time earliest = sys_days(year(0) / January / 1);
  constexpr Time latest = sys_days(year(10'000) / January / 1) - 1ms;
  time = std::clamp(time, earliest, latest);
  const auto midnight = floor<days>(time);
  const year_month_day date(midnight);
  const hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

Result<Time> parseTime(std::string_view text) {
  // Abseil would also take a year of any length, and "infinite-future". The seconds may be left out.
  if (absl::Time time; text.size() > 16 && text[4] == '-' && text[10] == 'T' &&
                       absl::ParseTime(text[16] == ':' ? absl::RFC3339_full : "%Y-%m-%dT%H:%M%Ez",
                                       {text.data(), text.size()}, &time, nullptr)) {
    return Time(Duration(absl::ToUnixMillis(time)));
  }
  return invalid("\"{}\" is not a time. Write it like 2026-11-01T10:00:00Z.", ellipsize(text, 40));
}

Result<Duration> parseDuration(std::string_view text) {
  constexpr Duration longest = years(100);
  text = trim(text);
  std::uint32_t count = 0;
  const char* const last = text.data() + text.size();
  const auto [end, problem] = std::from_chars(text.data(), last, count);
  const std::string name = lowerAscii(trim(std::string_view(end, last)));
  for (const Unit& unit : units) {
    const bool matches = std::ranges::any_of(unit.names, [&](std::string_view known) {
      return name == known || (known.size() > 1 && name == std::string(known) + 's');
    });
    if (problem == std::errc{} && matches && unit.length * count <= longest) {
      return unit.length * count;
    }
  }
  return invalid("\"{}\" is not a duration. Write a whole number and a unit, like 90s, 15m or 2 days.",
                 ellipsize(text, 40));
}

bool holdsWithin(Duration limit, const std::function<bool()>& condition) {
  for (const auto deadline = Clock::now() + limit; !condition(); std::this_thread::sleep_for(5ms)) {
    if (Clock::now() >= deadline) {
      return false;
    }
  }
  return true;
}

} // namespace t3
