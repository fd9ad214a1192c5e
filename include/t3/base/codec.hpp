#pragma once

// Converts typed values to and from JSON: structs listed with T3_FIELDS or T3_RECORD, named enums, ids,
// times, containers, and variants of structs that each have a `static constexpr std::string_view type`.

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/base/id.hpp"
#include "t3/base/json.hpp"
#include "t3/base/time.hpp"

#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <nlohmann/json.hpp>

#include <map>
#include <variant>
#include <vector>

namespace t3 {
namespace codec {

template <class T, template <class...> class Template>
inline constexpr bool isA = false;
template <template <class...> class Template, class... Args>
inline constexpr bool isA<Template<Args...>, Template> = true;

template <class T>
concept Tagged = std::is_same_v<decltype(T::type), const std::string_view>;

template <class T>
concept Record = requires { T::describe(); };

template <class T>
inline constexpr bool isPatch = false;
template <class T>
inline constexpr bool isPatch<std::optional<Nullable<T>>> = true;

template <class T>
using Members =
    boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

/// Where decoding stopped, and what should have been there.
struct Mismatch {
  std::string path;
  std::string expected;

  bool expect(std::string_view what);
  bool expectOneOf(const std::vector<std::string_view>& names);
  bool under(std::string_view key);
  [[nodiscard]] Error error() const;
};

// For T3_RECORD, in record.cpp.
struct RecordType;
bool readRecord(const Json& json, const RecordType& type, void* out, Mismatch& mismatch);
Json encodeRecord(const RecordType& type, const void* value);

template <class T>
bool read(const Json& json, T& out, Mismatch& mismatch);

template <class T>
bool readStruct(const Json& json, T& out, Mismatch& mismatch) {
  bool good = json.is_object() || mismatch.expect("an object");
  if constexpr (!std::is_empty_v<T>) {
    boost::mp11::mp_for_each<Members<T>>([&](auto field) {
      const Json& value = member(json, field.name);
      good = good &&
             (value.is_null() || read(value, out.*field.pointer, mismatch) || mismatch.under(field.name));
    });
  }
  return good;
}

template <class... Cases>
bool readVariant(const Json& json, std::variant<Cases...>& out, Mismatch& mismatch) {
  if constexpr ((Tagged<Cases> && ...)) {
    bool good = false;
    const std::string& type = textAt(json, "type");
    const bool known =
        ((type == Cases::type && ((good = read(json, out.template emplace<Cases>(), mismatch)), true)) ||
         ...);
    return known ? good : mismatch.expectOneOf({Cases::type...}) || mismatch.under("type");
  } else {
    return (read(json, out.template emplace<Cases>(), mismatch) || ...);
  }
}

template <class T>
bool read(const Json& json, T& out, Mismatch& mismatch) {
  if constexpr (std::is_same_v<T, Json>) {
    out = json;
    return true;
  } else if constexpr (std::is_same_v<T, bool>) {
    return json.is_boolean() ? (out = json.get<bool>(), true) : mismatch.expect("true or false");
  } else if constexpr (std::is_integral_v<T>) {
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<T>(json.get<std::uint64_t>())
                          : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
    return fits ? (out = json.get<T>(), true) : mismatch.expect("a whole number in range");
  } else if constexpr (std::is_floating_point_v<T>) {
    return json.is_number() ? (out = json.get<T>(), true) : mismatch.expect("a number");
  } else if constexpr (std::is_same_v<T, std::string>) {
    return json.is_string() ? (out = json.get_ref<const std::string&>(), true) : mismatch.expect("a string");
  } else if constexpr (isA<T, Id>) {
    return read(json, out.value, mismatch);
  } else if constexpr (std::is_same_v<T, Time>) {
    const auto time = parseTime(json.is_string() ? json.get_ref<const std::string&>() : std::string{});
    return time ? (out = *time, true) : mismatch.expect("a time like 2026-11-01T10:00:00.000Z");
  } else if constexpr (NamedEnum<T>) {
    const auto value = json.is_string() ? enumFromName<T>(json.get_ref<const std::string&>()) : std::nullopt;
    constexpr auto names = enumNames(T{});
    return value ? (out = *value, true) : mismatch.expectOneOf({names.begin(), names.end()});
  } else if constexpr (isA<T, std::optional> || isA<T, Nullable>) {
    out.reset();
    return (json.is_null() && !isPatch<T>) || read(json, out.emplace(typename T::value_type{}), mismatch);
  } else if constexpr (isA<T, std::vector>) {
    out.clear();
    bool good = json.is_array() || mismatch.expect("an array");
    for (std::size_t index = 0; good && index < json.size(); ++index) {
      good = read(json[index], out.emplace_back(), mismatch) || mismatch.under(std::to_string(index));
    }
    return good;
  } else if constexpr (isA<T, std::map>) {
    out.clear();
    bool good = json.is_object() || mismatch.expect("an object");
    for (auto entry = json.begin(); good && entry != json.end(); ++entry) {
      good = read(entry.value(), out[entry.key()], mismatch) || mismatch.under(entry.key());
    }
    return good;
  } else if constexpr (isA<T, std::variant>) {
    return readVariant(json, out, mismatch);
  } else if constexpr (Record<T>) {
    return readRecord(json, T::describe(), &out, mismatch);
  } else {
    return readStruct(json, out, mismatch);
  }
}

} // namespace codec

template <class T>
Json encode(const T& value) {
  using codec::isA;
  if constexpr (std::is_same_v<T, Json> || std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (isA<T, Id>) {
    return value.value;
  } else if constexpr (std::is_same_v<T, Time>) {
    return formatTime(value);
  } else if constexpr (NamedEnum<T>) {
    return nameOf(value);
  } else if constexpr (isA<T, std::optional> || isA<T, Nullable>) {
    return value ? encode(*value) : Json(nullptr);
  } else if constexpr (isA<T, std::vector>) {
    Json array = Json::array();
    for (const auto& element : value) {
      array.push_back(encode(element));
    }
    return array;
  } else if constexpr (isA<T, std::map>) {
    Json object = Json::object();
    for (const auto& [key, element] : value) {
      object[key] = encode(element);
    }
    return object;
  } else if constexpr (isA<T, std::variant>) {
    return std::visit([](const auto& held) { return encode(held); }, value);
  } else if constexpr (codec::Record<T>) {
    return codec::encodeRecord(T::describe(), &value);
  } else {
    Json object = Json::object();
    if constexpr (codec::Tagged<T>) {
      object["type"] = T::type;
    }
    if constexpr (!std::is_empty_v<T>) {
      boost::mp11::mp_for_each<codec::Members<T>>([&](auto field) {
        const auto& held = value.*field.pointer;
        if constexpr (isA<std::remove_cvref_t<decltype(held)>, std::optional>) {
          if (!held) {
            return;
          }
        }
        object[field.name] = encode(held);
      });
    }
    return object;
  }
}

/// Unknown keys are ignored; a member that is missing or null keeps its default.
template <class T>
Result<T> decode(const Json& json) {
  T value{};
  codec::Mismatch mismatch;
  if (!codec::read(json, value, mismatch)) {
    return std::unexpected(mismatch.error());
  }
  return value;
}

/// For t3d's own records, and other text that is short. The rest goes through `parseJson`'s limit on values.
template <class T>
Result<T> decodeText(std::string_view text) {
  T3_LET(json, parseJson(text, anyJsonValues));
  return decode<T>(json);
}

} // namespace t3
