#pragma once

// A stranger's JSON or form, with its members in the order and its numbers in the spelling that were sent.

#include "t3/core/hook_request.hpp"

#include <span>

namespace t3::core {

struct Payload {
  enum class Kind : std::uint8_t { Null, Literal, Text, List, Object };

  Kind kind = Kind::Null;
  /// Its name, inside an object.
  std::string name;
  std::string text;
  std::vector<Payload> members;

  [[nodiscard]] bool isScalar() const { return kind == Kind::Literal || kind == Kind::Text; }
};

/// Null if the text is not JSON, or nests too deeply.
Payload payloadOfJson(std::string_view whole);
/// The values of a name that comes twice are joined by a comma.
Payload payloadOfPairs(const NamedValues& pairs);

/// What the steps lead to: one value or none, or with `[]` among them one for each element.
struct Found {
  std::vector<const Payload*> values;
  bool isList = false;
};
Found follow(const Payload& root, std::span<const std::string> steps);

/// Scalars as text, and the rest as JSON indented by two. It stops soon after `maxBytes`.
std::string show(const Found& found, std::size_t maxBytes);

} // namespace t3::core
