#pragma once

// Builds the JSON Schemas of operations' arguments.

#include "t3/base/enum.hpp"
#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

#include <vector>

namespace t3::ops::schema {

struct Property {
  std::string_view name;
  Json schema;
  bool required = false;
};

Property required(std::string_view name, Json schema, std::string_view description = {});
Property optional(std::string_view name, Json schema, std::string_view description = {});

Json object(std::vector<Property> properties);
Json array(Json element);
Json array(Json element, std::size_t fewest, std::size_t most);
/// A string that is trimmed, and then not empty.
Json text(std::size_t maxCharacters = 4096);
Json anyText();
Json integer(std::int64_t minimum);
Json boolean();
Json choice(const std::vector<std::string_view>& names);
Json nullable(Json schema);

template <NamedEnum E>
Json choice() {
  constexpr auto names = enumNames(E{});
  return choice({names.begin(), names.end()});
}

// Arguments that several operations share.
Json isoTime();
Property threadId();
Property projectId();
Property clientRequestId();
Property timeoutMs();
Json modelSelection(bool complete);
Json scripts();

/// For a schema from outside, which may loop or exhaust the stack. Without a value it checks only the schema.
std::optional<std::string> firstMismatch(const Json& schema, const Json* value);

/// Checks arguments against a schema. A null where none is allowed counts as absent, and is removed.
Result<> validate(const Json& schema, Json& arguments);

} // namespace t3::ops::schema
