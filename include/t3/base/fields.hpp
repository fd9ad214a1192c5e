#pragma once

#include <boost/describe/class.hpp>

#include <optional>

/// Lists a struct's members for `encode` and `decode` (codec.hpp). Their names are the JSON keys.
#define T3_FIELDS(Struct, ...) BOOST_DESCRIBE_STRUCT(Struct, (), (__VA_ARGS__))
/// The same for a struct that also has those of its base. One list takes at most 51.
#define T3_MORE_FIELDS(Struct, Base, ...) BOOST_DESCRIBE_STRUCT(Struct, (Base), (__VA_ARGS__))

namespace t3 {

/// A member that is written as `null` when empty. An empty std::optional is left out instead.
template <class T>
struct Nullable : std::optional<T> {
  using std::optional<T>::optional;
  Nullable(std::optional<T> other) : std::optional<T>(std::move(other)) {}

  [[nodiscard]] const std::optional<T>& optional() const { return *this; }
  friend bool operator==(const Nullable& a, const Nullable& b) { return a.optional() == b.optional(); }
};

} // namespace t3
