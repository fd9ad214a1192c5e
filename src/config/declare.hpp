#pragma once

// How the keys of a settings file are declared. Reading, its errors, the keys that count as known and the
// JSON Schema all come from the declarations.

#include "setting.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/record.hpp"

#include <functional>
#include <memory>

namespace t3::config {

/// Nothing if it counts as not set.
template <class T>
using Read = Result<std::optional<T>>;

/// The values that a key takes, and how they become a `T`.
template <class T>
struct Type {
  Json schema;
  std::function<Read<T>(const Setting&)> readSet;
  /// A default, as the file would have it. Null or empty if there is none to show.
  std::function<Json(const T&)> write;
  /// What it must be, where it cannot be left out.
  std::string expected = "set";
  bool isRequired = false;
  bool readsNull = false;

  [[nodiscard]] Read<T> read(const Setting& setting) const {
    auto value = setting.isSet() || (readsNull && setting.isNull) ? readSet(setting) : Read<T>();
    return isRequired && value && !*value ? setting.mustBe(expected) : std::move(value);
  }

  /// `next` takes the setting and its value, and gives a `Read` of any type.
  template <class Next, class U = std::invoke_result_t<Next, Setting, T>::value_type::value_type>
  [[nodiscard]] Type<U> then(const Next& next) const {
    Type<U> type{.schema = schema, .expected = expected};
    type.readSet = [first = readSet, next](const Setting& setting) -> Read<U> {
      T3_LET(value, first(setting));
      return value ? next(setting, std::move(*value)) : Read<U>();
    };
    if constexpr (std::is_same_v<T, U>) {
      type.write = write;
    }
    return type;
  }

  template <class Convert, class U = std::invoke_result_t<Convert, T>>
  [[nodiscard]] Type<U> map(Convert convert) const {
    return then([convert](const Setting&, const T& value) -> Read<U> { return convert(value); });
  }

  /// Refuses other values with "<key> must be <what>."
  [[nodiscard]] Type where(const char* what, bool (*isValid)(const T&)) const {
    Type type = then([=](const Setting& setting, T value) {
      return isValid(value) ? Read<T>(std::move(value)) : setting.mustBe(what);
    });
    type.expected = what;
    return type;
  }

  [[nodiscard]] Type required(const std::string& what = {}) const {
    return {schema, readSet, nullptr, what.empty() ? expected : what, true};
  }
};

/// A flag, an enum or whatever else `decode` reads as it is.
template <class T>
Type<T> plain() {
  codec::SchemaWalk walk;
  const auto read = [](const Setting& setting) -> Read<T> {
    std::optional<T> value;
    T3_TRY(setting.readInto(value));
    return value;
  };
  return {codec::schemaOf<T>({}, walk), read, encode<T>};
}

Type<std::string> anyText();
/// A blank one counts as not set.
Type<std::string> trimmedText();
/// A relative path would mean another place after each start. `~` is expanded.
Type<std::string> absolutePath();
/// Takes 6e4 and 60000.0 too, as JavaScript does.
Type<std::int64_t> wholeNumber(std::int64_t least, std::int64_t most = INT32_MAX);
Type<Duration> millisecondCount(std::int64_t least);
/// A number of bytes, or a text like "512M" or "1.5 GiB", where a K is 1,024.
Type<std::uint64_t> byteSize();
/// Fractions count, and null is never.
Type<std::optional<Duration>> daysOrNever();

template <class T>
Type<std::vector<T>> listOf(Type<T> type) {
  Json schema = codec::arraySchema(std::exchange(type.schema, {}), {});
  const auto read = [element = type.required()](const Setting& setting) -> Read<std::vector<T>> {
    T3_LET(entries, setting.elements());
    std::vector<T> values;
    for (const Setting& entry : entries) {
      T3_LET(value, element.read(entry));
      values.push_back(std::move(value).value());
    }
    return values;
  };
  return {std::move(schema), read};
}

/// A key of an object that is read into an `S`.
template <class S>
struct Key {
  std::string_view name;
  std::string_view help;
  /// Shared, since keys are copied often as they are put together, and that is part of every start.
  std::shared_ptr<Json> schema;
  std::function<Result<>(const Setting&, S&)> read;
  bool isRequired = false;
};

/// They are read in this order.
template <class S>
using Keys = std::vector<Key<S>>;

template <class S>
std::vector<std::string> namesOf(const Keys<S>& keys) {
  return mapped(keys, [](const Key<S>& each) { return std::string(each.name); });
}

/// `store` takes the `S` and the value, if that is set.
template <class S, class T, class Store>
Key<S> customKey(std::string_view name, Type<T> type, std::string_view help, Store store) {
  const auto schema = std::make_shared<Json>(std::exchange(type.schema, {}));
  const auto read = [type, store](const Setting& setting, S& target) -> Result<> {
    T3_LET(value, type.read(setting));
    if (value) {
      store(target, std::move(*value));
    }
    return {};
  };
  return {name, help, schema, read, type.isRequired};
}

/// Its default is the member's.
template <class S, class Member, class T>
Key<S> key(std::string_view name, Member S::* place, Type<T> type, std::string_view help) {
  if constexpr (std::is_convertible_v<Member, T>) {
    if (Json usual = type.write ? type.write(S{}.*place) : Json(); !usual.empty() && usual != Json("")) {
      type.schema["default"] = std::move(usual);
    }
  }
  return customKey<S>(name, std::move(type), help,
                      [place](S& target, T value) { target.*place = std::move(value); });
}

/// The keys of a member, as keys of the struct that holds it, followed by `more`.
template <class S, class Inner>
Keys<S> within(Inner S::* place, const Keys<Inner>& inner, const Keys<S>& more = {}) {
  Keys<S> keys;
  for (const Key<Inner>& each : inner) {
    const auto read = [place, own = each.read](const Setting& setting, S& target) {
      return own(setting, target.*place);
    };
    keys.push_back({each.name, each.help, each.schema, read, each.isRequired});
  }
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

/// An object whose keys change what the `S` has already.
template <class S>
Key<S> section(std::string_view name, std::string_view help, const Keys<S>& keys) {
  const auto schema = std::make_shared<Json>(codec::scalarSchema("object", {}));
  for (const Key<S>& each : keys) {
    Json own = each.isRequired ? *each.schema : codec::nullableSchema(*each.schema);
    own["description"] = each.help;
    codec::addMember(*schema, each.name, std::move(own), each.isRequired);
  }
  const auto read = [all = std::make_shared<Keys<S>>(keys)](const Setting& setting, S& target) -> Result<> {
    T3_TRY(setting.checkObject());
    for (const Key<S>& each : *all) {
      T3_TRY(each.read(setting.at(each.name), target));
    }
    return {};
  };
  return {name, help, schema, read};
}

/// An object that becomes a new `S`.
template <class S>
Type<S> objectOf(const Keys<S>& keys, const S& initial = {}) {
  const Key<S> object = section("", "", keys);
  const auto read = [readInto = object.read, initial](const Setting& setting) -> Read<S> {
    S value = initial;
    T3_TRY(readInto(setting, value));
    return value;
  };
  return {std::move(*object.schema), read, nullptr, "an object"};
}

/// An object whose keys are the user's own names. `readEntry` takes the name, the entry and the `S`.
template <class S, class ReadEntry>
Key<S> namedEntries(std::string_view name, Json entry, std::string_view help, const ReadEntry& readEntry) {
  const auto read = [readEntry](const Setting& setting, S& target) -> Result<> {
    T3_LET(names, setting.names());
    for (const std::string& each : names) {
      T3_TRY(readEntry(each, setting.at(each), target));
    }
    return {};
  };
  const auto schema = std::make_shared<Json>(codec::scalarSchema("object", {}));
  (*schema)["additionalProperties"] = codec::nullableSchema(std::move(entry));
  return {name, help, schema, read};
}

} // namespace t3::config
