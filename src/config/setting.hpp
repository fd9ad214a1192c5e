#pragma once

#include "key_log.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"
#include "t3/base/time.hpp"
#include "t3/config/layout.hpp"

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace t3::config {

/// A value of the file, with the dotted key that errors name it by.
class Setting {
public:
  /// `log` is told of every member that is asked for, here and below.
  Setting(const Json& json, std::string key, KeyLog* log = nullptr)
      : json_(&json), key_(std::move(key)), log_(log) {}

  [[nodiscard]] bool isSet() const { return !json_->is_null(); }

  /// True for a null too.
  [[nodiscard]] bool has(std::string_view name) const { return json_->contains(name); }

  [[nodiscard]] Setting at(std::string_view name) const {
    expect({name});
    return {member(*json_, name), dottedKey(key_, name), log_};
  }

  /// Counts these members as asked for, where `readInto` reads the object whole.
  void expect(std::initializer_list<std::string_view> members) const {
    for (const std::string_view name : members) {
      if (log_ != nullptr) {
        log_->noteAsked(key_, *json_, name);
      }
    }
  }

  [[nodiscard]] std::unexpected<Error> mustBe(std::string_view what) const {
    return invalid("{} must be {}.", key_, what);
  }

  [[nodiscard]] Result<> checkObject() const {
    return !isSet() || json_->is_object() ? Result<>{} : mustBe("an object");
  }

  /// The names of an object's members that are set, in order.
  [[nodiscard]] Result<std::vector<std::string>> names() const {
    T3_TRY(checkObject());
    std::vector<std::string> found;
    for (auto entry = json_->begin(); entry != json_->end(); ++entry) {
      expect({entry.key()});
      if (!entry->is_null()) {
        found.push_back(entry.key());
      }
    }
    return found;
  }

  /// Leaves `target` alone if this is not set.
  template <class T>
  [[nodiscard]] Result<> readInto(T& target) const {
    codec::Mismatch mismatch;
    if (!isSet() || codec::read(*json_, target, mismatch)) {
      return {};
    }
    mismatch.under(key_);
    return std::unexpected(mismatch.error());
  }

  /// Trimmed. A blank string counts as not set.
  [[nodiscard]] Result<std::optional<std::string>> text() const {
    std::string value;
    T3_TRY(readInto(value));
    if (value.contains('\0')) {
      return mustBe("text without a NUL character");
    }
    return trim(value).empty() ? std::nullopt : std::optional(std::string(trim(value)));
  }

  /// A relative path is refused: it would mean a different folder after each start.
  [[nodiscard]] Result<std::optional<std::string>> folder() const {
    T3_LET(value, text());
    if (value && Path(expandHome(*value)).is_relative()) {
      return mustBe("a path that starts with / or ~/");
    }
    return value ? std::optional(expandPath(*value).string()) : std::nullopt;
  }

  [[nodiscard]] Result<std::vector<Setting>> elements() const {
    if (isSet() && !json_->is_array()) {
      return mustBe("an array");
    }
    std::vector<Setting> all;
    for (const Json& element : *json_) {
      all.emplace_back(element, dottedKey(key_, std::to_string(all.size())), log_);
    }
    return all;
  }

  /// Takes 6e4 and 60000.0 too, as JavaScript does.
  template <class T>
  [[nodiscard]] Result<> readCount(T& target, std::int32_t least) const {
    if (!isSet()) {
      return {};
    }
    const double value = json_->is_number() ? json_->get<double>() : -1;
    if (value < least || value > INT32_MAX || value != std::floor(value)) {
      return mustBe(fmt::format("a whole number from {} to {}, without quotes", least, INT32_MAX));
    }
    target = T(static_cast<std::int32_t>(value));
    return {};
  }

  /// A number of bytes, or a text like "512M" or "1.5 GiB", where a K is 1,024.
  [[nodiscard]] Result<> readBytes(std::uint64_t& target) const {
    if (!isSet()) {
      return {};
    }
    const std::string given = lowerAscii(json_->is_string() ? json_->get<std::string>() : dumpJson(*json_));
    char* end = nullptr;
    const double number = std::strtod(given.c_str(), &end);
    std::string_view unit = trim(end);
    unit.remove_suffix(unit.ends_with("ib") ? 2 : unit.ends_with('b') ? 1 : 0);
    const double bytes = number * std::pow(1024, unit.empty() ? 0 : std::string_view("kmgt").find(unit) + 1);
    if (unit.size() > 1 || !(bytes >= 0x1p20 && bytes < 0x1p60) || !std::string_view("kmgt").contains(unit)) {
      return mustBe("a size of at least 1M, like \"512M\" or \"4G\"");
    }
    target = static_cast<std::uint64_t>(bytes);
    return {};
  }

  /// Fractions count. Leaves `target` alone if this is not set.
  [[nodiscard]] Result<> readDays(std::optional<Duration>& target) const {
    if (!isSet()) {
      return {};
    }
    const double days = json_->is_number() ? json_->get<double>() : 0;
    if (days <= 0 || days >= 36500) {
      return mustBe("a number of days above 0 and below 36500, or null for never");
    }
    target = std::chrono::ceil<Duration>(std::chrono::days(1) * days);
    return {};
  }

private:
  const Json* json_;
  std::string key_;
  KeyLog* log_;
};

} // namespace t3::config
