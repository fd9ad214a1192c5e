#include "schema.hpp"

#include "t3/core/project.hpp"

namespace t3::ops::schema {

Property optional(std::string_view name, Json schema, std::string_view description) {
  if (!description.empty()) {
    schema["description"] = description;
  }
  return {name, std::move(schema)};
}

Property required(std::string_view name, Json schema, std::string_view description) {
  Property property = optional(name, std::move(schema), description);
  property.required = true;
  return property;
}

Json object(std::vector<Property> properties) {
  Json schema = {{"type", "object"}, {"properties", Json::object()}};
  for (Property& property : properties) {
    if (property.required) {
      schema["required"].push_back(property.name);
    }
    schema["properties"][property.name] = std::move(property.schema);
  }
  return schema;
}

Json array(Json element) {
  return {{"type", "array"}, {"items", std::move(element)}};
}

Json array(Json element, std::size_t fewest, std::size_t most) {
  return {{"type", "array"}, {"items", std::move(element)}, {"minItems", fewest}, {"maxItems", most}};
}

Json text(std::size_t maxCharacters) {
  return {{"type", "string"}, {"minLength", 1}, {"maxLength", maxCharacters}};
}

Json anyText() {
  return {{"type", "string"}};
}

Json integer(std::int64_t minimum) {
  return {{"type", "integer"}, {"minimum", minimum}};
}

Json boolean() {
  return {{"type", "boolean"}};
}

Json choice(const std::vector<std::string_view>& names) {
  return {{"type", "string"}, {"enum", names}};
}

Json nullable(Json schema) {
  schema["type"] = Json::array({schema["type"], "null"});
  return schema;
}

Json isoTime() {
  return {{"type", "string"}, {"description", "ISO 8601, like 2026-11-01T10:00:00Z."}};
}

Property threadId() {
  return optional("threadId", text(256), "The thread's id, or a unique start of it.");
}

Property projectId() {
  return optional("projectId", text(256), "The project's id, or a unique start of it.");
}

Property clientRequestId() {
  return optional("clientRequestId", text(256), "A call repeated with the same value does nothing twice.");
}

Property timeoutMs() {
  return optional("timeoutMs", integer(1), "How long to wait: 30000 by default, 45000 at most.");
}

Json modelSelection(bool complete) {
  const auto part = complete ? required : optional;
  const Json value = {{"type", Json::array({"string", "boolean"})}};
  return object({part("instanceId", text(256), "A provider instance, such as claudeAgent or codex."),
                 part("model", text(256), "\"default\" leaves it to the agent."),
                 optional("options", array(object({required("id", text(256)), required("value", value)})))});
}

Json scripts() {
  return array(
      object({required("id", text(256)), required("name", text(256)), required("command", text(65536)),
              optional("icon", choice<core::ScriptIcon>()), optional("runOnWorktreeCreate", boolean())}));
}

} // namespace t3::ops::schema
