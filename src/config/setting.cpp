#include "declare.hpp"

#include "t3/base/names.hpp"
#include "t3/base/text.hpp"
#include "t3/config/layout.hpp"

#include <cmath>

namespace t3::config {

std::string dottedKey(const std::string& parent, std::string_view name) {
  const std::string shown = ellipsize(oneLine(cleanUtf8(name)), 80);
  return parent.empty() ? shown : parent + "." + shown;
}

std::vector<std::string> namesIn(const Json& object) {
  std::vector<std::string> names;
  for (auto entry = object.begin(); object.is_object() && entry != object.end(); ++entry) {
    names.push_back(entry.key());
  }
  return names;
}

Setting Setting::at(std::string_view name) const {
  const Json& value = member(json, name);
  return {value, dottedKey(key, name), value.is_null() && json.contains(name)};
}

Result<std::vector<std::string>> Setting::names() const {
  T3_TRY(checkObject());
  auto found = namesIn(json);
  std::erase_if(found, [&](const std::string& name) { return member(json, name).is_null(); });
  return found;
}

Result<std::vector<Setting>> Setting::elements() const {
  T3_TRY(json.is_array() ? Result<>() : mustBe("an array"));
  std::vector<Setting> all;
  for (const Json& element : json) {
    all.push_back({element, dottedKey(key, std::to_string(all.size()))});
  }
  return all;
}

std::unexpected<Error> Setting::mustBe(std::string_view what) const {
  return invalid("{} must be {}.", key, what);
}

Result<> Setting::checkObject() const {
  return !isSet() || json.is_object() ? Result<>() : mustBe("an object");
}

Result<> Setting::checkKeys(const std::vector<std::string>& known) const {
  T3_LET(given, names());
  for (const std::string& name : given) {
    if (std::ranges::count(known, name) == 0) {
      const auto nearest = nearestName(name, known);
      return at(name).mustBe(fmt::format("left out{}. The keys there are {}",
                                         nearest ? ", or written " + *nearest : "", fmt::join(known, ", ")));
    }
  }
  return {};
}

Type<std::string> anyText() {
  return plain<std::string>().where("text without a NUL character",
                                    [](const std::string& value) { return !value.contains('\0'); });
}

Type<std::string> trimmedText() {
  return anyText().then([](const Setting&, const std::string& value) -> Read<std::string> {
    return trim(value).empty() ? std::nullopt : std::optional(std::string(trim(value)));
  });
}

Type<std::string> absolutePath() {
  return trimmedText()
      .where("a path that starts with / or ~/",
             [](const std::string& path) { return Path(expandHome(path)).is_absolute(); })
      .map([](const std::string& path) { return expandPath(path).string(); });
}

Type<std::int64_t> wholeNumber(std::int64_t least, std::int64_t most) {
  const auto read = [=](const Setting& setting) -> Read<std::int64_t> {
    const double value = setting.json.is_number() ? setting.json.get<double>() : -1;
    if (value < static_cast<double>(least) || value > static_cast<double>(most) ||
        value != std::floor(value)) {
      return setting.mustBe(fmt::format("a whole number from {} to {}, without quotes", least, most));
    }
    return static_cast<std::int64_t>(value);
  };
  // A default outside the range stands for no limit.
  return {{{"type", "integer"}, {"minimum", least}, {"maximum", most}}, read, [=](std::int64_t value) {
            return value < least || value > most ? Json() : Json(value);
          }};
}

Type<Duration> millisecondCount(std::int64_t least) {
  auto type = wholeNumber(least).map([](std::int64_t count) { return Duration(count); });
  type.write = [](Duration time) { return Json(time.count()); };
  return type;
}

Type<std::uint64_t> byteSize() {
  const auto read = [](const Setting& setting) -> Read<std::uint64_t> {
    const Json& json = setting.json;
    const std::string given = lowerAscii(json.is_string() ? json.get<std::string>() : dumpJson(json));
    char* end = nullptr;
    const double number = std::strtod(given.c_str(), &end);
    std::string_view unit = trim(end);
    unit.remove_suffix(unit.ends_with("ib") ? 2 : unit.ends_with('b') ? 1 : 0);
    const double bytes = number * std::pow(1024, unit.empty() ? 0 : std::string_view("kmgt").find(unit) + 1);
    if (unit.size() > 1 || !(bytes >= 0x1p20 && bytes < 0x1p60) || !std::string_view("kmgt").contains(unit)) {
      return setting.mustBe(R"(a size of at least 1M, like "512M" or "4G")");
    }
    return static_cast<std::uint64_t>(bytes);
  };
  return {{{"type", Json::array({"string", "number"})}, {"minimum", 1U << 20U}},
          read,
          [](std::uint64_t bytes) { return bytes == 0 ? Json() : Json(fmt::format("{}M", bytes >> 20U)); }};
}

Type<std::optional<Duration>> daysOrNever() {
  using Span = std::optional<Duration>;
  const auto read = [](const Setting& setting) -> Read<Span> {
    const double days = setting.json.is_number() ? setting.json.get<double>() : 0;
    if (setting.isSet() && (days <= 0 || days >= 36500)) {
      return setting.mustBe("a number of days above 0 and below 36500, or null for never");
    }
    return std::make_optional(setting.isSet() ? Span(std::chrono::ceil<Duration>(std::chrono::days(1) * days))
                                              : Span());
  };
  return {.schema = {{"type", "number"}, {"exclusiveMinimum", 0}, {"exclusiveMaximum", 36500}},
          .readSet = read,
          .write = [](Span span) { return span ? Json(*span / std::chrono::days(1)) : Json(); },
          .readsNull = true};
}

} // namespace t3::config
