#include "t3/base/record.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <boost/core/demangle.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace t3::codec {
namespace {

void setRule(Json& schema, std::string_view keyword, std::optional<std::int64_t> value) {
  if (value) {
    schema[keyword] = *value;
  }
}

/// The help, then what the default and the ceiling are.
std::string describeArgument(const Field& field, const Json& initial) {
  std::vector<std::string> facts;
  if (field.hasDefault && initial != Json("")) {
    facts.push_back((initial.is_string() ? initial.get<std::string>() : dumpJson(initial)) + " by default");
  }
  if (field.rules.ceiling) {
    facts.push_back(fmt::format("{} at most", *field.rules.ceiling));
  }
  return std::string(
      trim(fmt::format("{} {}{}", field.rules.help, fmt::join(facts, ", "), facts.empty() ? "" : ".")));
}

bool isRequired(const Field& field, const SchemaWalk& walk) {
  const Presence presence = field.type->presence;
  return presence != Presence::Optional &&
         (walk.isResult || field.rules.minItems > 0 || (presence == Presence::Always && !field.hasDefault));
}

} // namespace

bool readRecord(const Json& json, const RecordType& type, void* out, Mismatch& mismatch) {
  if (!json.is_object()) {
    return mismatch.expect("an object");
  }
  return std::ranges::all_of(type.fields, [&](const Field& field) {
    void* const place = static_cast<std::byte*>(out) + field.offset;
    if (field.rules.isInlined) {
      return field.type->read(json, place, mismatch);
    }
    const auto given = json.find(field.key());
    if (given == json.end() || (given->is_null() && !field.type->readsNull)) {
      return true;
    }
    const auto ceiling = field.rules.ceiling;
    if (ceiling && given->is_number() && given->get<double>() > static_cast<double>(*ceiling)) {
      return field.type->read(*ceiling, place, mismatch);
    }
    return field.type->read(*given, place, mismatch) || mismatch.under(field.key());
  });
}

Json encodeRecord(const RecordType& type, const void* value) {
  Json object = Json::object();
  for (const Field& field : type.fields) {
    auto encoded = field.type->encode(static_cast<const std::byte*>(value) + field.offset);
    if (encoded && field.rules.isInlined) {
      object.get_ref<Json::object_t&>().merge(encoded->get_ref<Json::object_t&>());
    } else if (encoded) {
      object[field.key()] = std::move(*encoded);
    }
  }
  return object;
}

Json encodeArguments(const RecordType& type, const void* value) {
  const Json defaults = type.defaults();
  Json object = Json::object();
  for (const Field& field : type.fields) {
    const void* const place = static_cast<const std::byte*>(value) + field.offset;
    if (const RecordType* inner = field.rules.isInlined ? field.type->record() : nullptr) {
      object.update(encodeArguments(*inner, place));
    } else if (auto encoded = field.type->encode(place); encoded && field.rules.isInlined) {
      object.update(*encoded);
    } else if (encoded && (isRequired(field, {}) || !defaults.contains(field.key()) ||
                           *encoded != member(defaults, field.key()))) {
      object[field.key()] = std::move(*encoded);
    }
  }
  return object;
}

Json scalarSchema(std::string_view type, const Rules& rules) {
  Json schema = Json::object();
  if (!type.empty()) {
    schema["type"] = type;
  }
  for (const std::string_view choice : rules.choices) {
    schema["enum"].push_back(choice);
  }
  setRule(schema, "minLength", rules.minLength > 0 ? rules.minLength : std::nullopt);
  setRule(schema, "maxLength", rules.maxLength);
  setRule(schema, "minimum", rules.minimum);
  setRule(schema, "maximum", rules.maximum);
  return schema;
}

Json nullableSchema(Json schema) {
  if (schema.contains("enum")) {
    schema["enum"].push_back(nullptr);
  }
  Json& type = schema.at("type");
  type = type.is_array() ? type : Json::array({type});
  type.push_back("null");
  return schema;
}

Json arraySchema(Json element, const Rules& rules) {
  Json schema = {{"type", "array"}, {"items", std::move(element)}};
  setRule(schema, "minItems", rules.minItems);
  setRule(schema, "maxItems", rules.maxItems);
  return schema;
}

Json mapSchema(Json element, const SchemaWalk& walk) {
  Json schema = {{"type", "object"}};
  // An argument's entries are checked as they are read.
  if (walk.isResult && !element.empty()) {
    schema["additionalProperties"] = std::move(element);
  }
  return schema;
}

Json eitherSchema(std::vector<Json> cases) {
  Json types = mapped(cases, [](const Json& each) { return each.at("type"); });
  if (std::ranges::all_of(cases, [](const Json& each) { return each.size() == 1; })) {
    return {{"type", std::move(types)}};
  }
  Json schema = {{"anyOf", std::move(cases)}};
  if (std::count(types.begin(), types.end(), types[0]) == std::ssize(types)) {
    schema["type"] = types[0];
  }
  return schema;
}

Json titledSchema(Json schema, const std::type_info& type, const SchemaWalk& walk) {
  if (walk.withTitles) {
    // "t3::contract::ThreadDiff::Args" gives "ThreadDiffArgs".
    std::string name = boost::core::demangle(type.name());
    name.erase(0, name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    std::erase(name, ':');
    schema["title"] = std::move(name);
  }
  return schema;
}

Json structSchema(const std::type_info& type, std::string_view tag, const SchemaWalk& walk) {
  Json schema = titledSchema({{"type", "object"}, {"properties", Json::object()}}, type, walk);
  if (!tag.empty()) {
    addMember(schema, "type", scalarSchema("string", rules::any.oneOf({&tag, 1})), true);
  }
  return schema;
}

void addMember(Json& schema, std::string_view name, Json member, bool isRequired) {
  schema["properties"][name] = std::move(member);
  if (isRequired) {
    schema["required"].push_back(name);
  }
}

Json recordSchema(const RecordType& type, SchemaWalk& walk) {
  Json schema = structSchema(*type.type, "", walk);
  if (std::ranges::count(walk.open, &type) > 0) {
    return schema;
  }
  walk.open.push_back(&type);
  const Json defaults = walk.isResult ? Json() : type.defaults();
  for (const Field& field : type.fields) {
    Json own = field.type->schema(field.rules, walk);
    if (field.rules.isInlined) {
      const Json& required = arrayAt(own, "required");
      for (const auto& [name, inner] : own["properties"].items()) {
        addMember(schema, name, inner,
                  field.type->presence != Presence::Optional &&
                      std::find(required.begin(), required.end(), name) != required.end());
      }
      continue;
    }
    const std::string help = walk.isResult ? std::string(field.rules.help)
                                           : describeArgument(field, member(defaults, field.key()));
    if (!help.empty()) {
      own["description"] = help;
    }
    addMember(schema, field.key(), std::move(own), isRequired(field, walk));
  }
  walk.open.pop_back();
  return schema;
}

} // namespace t3::codec
