#include "t3/base/zone.hpp"

#include "t3/base/files.hpp"
#include "t3/base/text.hpp"

#include <absl/time/time.h>

#include <algorithm>
#include <map>

namespace t3 {
namespace {

constexpr absl::CivilMinute epoch(1970, 1, 1, 0, 0);

/// The old names that browsers give for the user's own zone. They work with no list of links on the machine.
constexpr auto browserZones = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"africa/asmera", "Africa/Asmara"},
     {"america/buenos_aires", "America/Argentina/Buenos_Aires"},
     {"america/catamarca", "America/Argentina/Catamarca"},
     {"america/coral_harbour", "America/Atikokan"},
     {"america/cordoba", "America/Argentina/Cordoba"},
     {"america/godthab", "America/Nuuk"},
     {"america/indianapolis", "America/Indiana/Indianapolis"},
     {"america/jujuy", "America/Argentina/Jujuy"},
     {"america/louisville", "America/Kentucky/Louisville"},
     {"america/mendoza", "America/Argentina/Mendoza"},
     {"asia/calcutta", "Asia/Kolkata"},
     {"asia/katmandu", "Asia/Kathmandu"},
     {"asia/rangoon", "Asia/Yangon"},
     {"asia/saigon", "Asia/Ho_Chi_Minh"},
     {"atlantic/faeroe", "Atlantic/Faroe"},
     {"europe/kiev", "Europe/Kyiv"},
     {"pacific/enderbury", "Pacific/Kanton"},
     {"pacific/ponape", "Pacific/Pohnpei"},
     {"pacific/truk", "Pacific/Chuuk"}});

Path zoneFolder() {
  const char* folder = std::getenv("TZDIR");
  return folder != nullptr ? folder : "/usr/share/zoneinfo";
}

/// The zone whose file has this name, in any case. Abseil would take any path for a name, and remembers every
/// name that it is asked for, so it is given only what the folder lists.
std::optional<std::string> installedZone(std::string_view name) {
  Path found;
  for (const std::string_view part : split(name, '/')) {
    const std::vector<Path> entries = listFolder(zoneFolder() / found);
    const auto entry = std::ranges::find(
        entries, lowerAscii(part), [](const Path& each) { return lowerAscii(each.filename().native()); });
    if (entry == entries.end()) {
      return std::nullopt;
    }
    found /= entry->filename();
  }
  // Those in lower case, like posix/ and localtime, are no zones' names.
  absl::TimeZone zone;
  const char first = found.native().front();
  return first >= 'A' && first <= 'Z' && absl::LoadTimeZone(found.native(), &zone)
             ? std::optional(found.native())
             : std::nullopt;
}

/// Some systems leave out the files of old names, but tzdata.zi still has a line "L <zone> <old name>" for
/// each.
std::optional<std::string> renamedZone(const std::string& lower) {
  for (const auto& [old, current] : browserZones) {
    if (old == lower) {
      return installedZone(current);
    }
  }
  const std::string rules = readFile(zoneFolder() / "tzdata.zi", 4U << 20U).value_or("");
  for (const std::string_view line : split(rules, '\n')) {
    if (const auto words = split(line, ' ');
        words.size() == 3 && words[0] == "L" && lowerAscii(words[2]) == lower) {
      return installedZone(words[1]);
    }
  }
  return std::nullopt;
}

absl::TimeZone load(const std::string& name) {
  absl::TimeZone zone;
  if (!absl::LoadTimeZone(name, &zone)) {
    // An upgrade of the system may have taken a stored name's file away.
    thread_local std::map<std::string, std::string> current;
    if (!current.contains(name)) {
      current[name] = findZone(name).value_or("UTC");
    }
    absl::LoadTimeZone(current[name], &zone);
  }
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
    name = nameIn(fs::read_symlink(given, notLink).string());
    name = notLink ? trim(readFile("/etc/timezone", 256).value_or("")) : name;
  }
  return findZone(name).value_or("UTC");
}

std::optional<std::string> findZone(std::string_view name) {
  const std::string lower = lowerAscii(name);
  if (lower == "utc") {
    return "UTC";
  }
  auto found = installedZone(name);
  return found ? std::move(found) : renamedZone(lower);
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
