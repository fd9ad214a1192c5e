#pragma once

// For records that are written with every commit, where building a Json first is most of the cost.

#include "t3/base/codec.hpp"

#include <algorithm>

namespace t3 {
namespace codec {

void writeString(std::string& out, std::string_view text);
/// With the comma, unless it is the object's first.
void writeKey(std::string& out, std::string_view key);

template <class T>
void write(std::string& out, const T& value);

template <class T>
struct MemberWriter {
  std::string_view name;
  void (*write)(std::string& out, const T& value);
};

template <class Field, class T>
void writeMember(std::string& out, const T& value) {
  const auto& held = value.*Field::pointer;
  if constexpr (isA<std::remove_cvref_t<decltype(held)>, std::optional>) {
    if (!held) {
      return;
    }
  }
  writeKey(out, Field::name);
  write(out, held);
}

template <class T>
void writeTag(std::string& out, const T& /*value*/) {
  writeKey(out, "type");
  writeString(out, T::type);
}

/// In the order of a Json's keys.
template <class T, template <class...> class List, class... Fields>
constexpr auto memberWriters(List<Fields...> /*fields*/) {
  std::array<MemberWriter<T>, sizeof...(Fields) + (Tagged<T> ? 1 : 0)> writers{
      MemberWriter<T>{Fields::name, writeMember<Fields, T>}...};
  if constexpr (Tagged<T>) {
    writers.back() = {"type", writeTag<T>};
  }
  std::ranges::sort(writers, {}, &MemberWriter<T>::name);
  return writers;
}

template <class T>
void write(std::string& out, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    out += value ? "true" : "false";
  } else if constexpr (std::is_integral_v<T>) {
    out += std::to_string(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    writeString(out, value);
  } else if constexpr (isA<T, Id>) {
    writeString(out, value.value);
  } else if constexpr (std::is_same_v<T, Time>) {
    writeString(out, formatTime(value));
  } else if constexpr (NamedEnum<T>) {
    writeString(out, nameOf(value));
  } else if constexpr (isA<T, std::optional> || isA<T, Nullable>) {
    if (value) {
      write(out, *value);
    } else {
      out += "null";
    }
  } else if constexpr (isA<T, std::vector>) {
    out += '[';
    for (const auto& element : value) {
      out += out.ends_with('[') ? "" : ",";
      write(out, element);
    }
    out += ']';
  } else if constexpr (isA<T, std::variant>) {
    std::visit([&](const auto& held) { write(out, held); }, value);
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    static constexpr auto writers = memberWriters<T>(Members<T>{});
    out += '{';
    for (const MemberWriter<T>& writer : writers) {
      writer.write(out, value);
    }
    out += '}';
  } else {
    out += dumpJson(encode(value));
  }
}

} // namespace codec

/// The same text as `dumpJson(encode(value))`.
template <class T>
std::string encodeText(const T& value) {
  std::string text;
  codec::write(text, value);
  return text;
}

} // namespace t3
