#include "t3/base/zone.hpp"

#include "t3/base/files.hpp"
#include "t3/base/text.hpp"

#include <absl/time/time.h>

#include <algorithm>

namespace t3 {
namespace {

constexpr absl::CivilMinute epoch(1970, 1, 1, 0, 0);

absl::TimeZone load(const std::string& name) {
  absl::TimeZone zone;
  absl::LoadTimeZone(name, &zone);
  return zone;
}

std::string nameIn(std::string_view path) {
  constexpr std::string_view folder = "zoneinfo/";
  const std::size_t start = path.rfind(folder);
  return std::string(start == std::string_view::npos ? path : path.substr(start + folder.size()));
}

} // namespace

std::string localZoneName() {
  const char* variable = std::getenv("TZ");
  std::string_view given = variable != nullptr ? variable : "/etc/localtime";
  given.remove_prefix(given.starts_with(':') ? 1 : 0);
  std::string name = nameIn(given);
  if (given == "/etc/localtime") {
    std::error_code notLink;
    name = nameIn(std::filesystem::read_symlink(given, notLink).string());
    name = notLink ? trim(readFile("/etc/timezone", 256).value_or("")) : name;
  }
  return isZone(name) ? name : "UTC";
}

bool isZone(const std::string& name) {
  // Abseil would take any path for a name, and remembers every name that it is asked for.
  const auto isPlain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("/_+-").contains(static_cast<char>(letter));
  };
  if (name.empty() || name.front() < 'A' || name.front() > 'Z' || !std::ranges::all_of(name, isPlain)) {
    return false;
  }
  const char* folder = std::getenv("TZDIR");
  absl::TimeZone zone;
  return name == "UTC" || (pathExists(Path(folder != nullptr ? folder : "/usr/share/zoneinfo") / name) &&
                           absl::LoadTimeZone(name, &zone));
}

LocalTime toLocal(Time time, const std::string& zone) {
  const absl::Time instant = absl::FromUnixMillis(time.time_since_epoch().count());
  return LocalTime(std::chrono::minutes(absl::ToCivilMinute(instant, load(zone)) - epoch));
}

Time toInstant(LocalTime local, const std::string& zone) {
  return Time(
      Duration(absl::ToUnixMillis(absl::FromCivil(epoch + local.time_since_epoch().count(), load(zone)))));
}

} // namespace t3
