#pragma once

#include "schema.hpp"

namespace t3::ops {

/// An object's schema, told a type at a time.
class Shape {
public:
  using Names = std::initializer_list<std::string_view>;

  Shape& has(const Json& type, Names names) {
    for (const std::string_view name : names) {
      schema_["required"].push_back(name);
    }
    return mayHave(type, names);
  }

  Shape& hasOrNull(Json type, Names names) {
    if (type.contains("enum")) {
      type["enum"].push_back(nullptr);
    }
    return has(schema::nullable(std::move(type)), names);
  }

  Shape& mayHave(const Json& type, Names names) {
    for (const std::string_view name : names) {
      schema_["properties"][name] = type;
    }
    return *this;
  }

  [[nodiscard]] Json done() const { return schema_; }

private:
  Json schema_ = {{"type", "object"}};
};

} // namespace t3::ops
