#include "t3/contract/validation.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>

#define VALIJSON_USE_EXCEPTIONS 1
#include <nlohmann/json.hpp>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include <map>

namespace t3::contract {
namespace {

using Adapter = valijson::adapters::NlohmannJsonAdapter;

/// Schemas are never freed, so one's address stands for it.
const valijson::Schema& compiled(const Json& schema) {
  static std::map<const Json*, valijson::Schema> known;
  const auto [place, added] = known.try_emplace(&schema);
  if (added) {
    valijson::SchemaParser().populateSchema(Adapter(schema), place->second);
  }
  return place->second;
}

bool allowsNull(const Json& schema) {
  const Json& types = arrayAt(schema, "type");
  return std::find(types.begin(), types.end(), "null") != types.end();
}

void tidy(const Json& schema, Json& value) {
  // Models often send an object as JSON inside a string.
  if (value.is_string() && textAt(schema, "type") == "object") {
    if (auto inner = parseJson(value.get_ref<const std::string&>()); inner && inner->is_object()) {
      value = std::move(*inner);
    }
  }
  // Names, ids and paths go on to records, commands and variables, where a NUL has no place.
  if (value.is_string() && schema.contains("minLength")) {
    const std::string text = value;
    value = text.contains('\0') ? "" : trim(text);
  }
  if (value.is_array() && schema.contains("items")) {
    for (Json& element : value) {
      tidy(schema["items"], element);
    }
  }
  for (const auto& [name, property] : member(schema, "properties").items()) {
    if (const auto found = value.find(name);
        found != value.end() && found->is_null() && !allowsNull(property)) {
      value.erase(found);
    } else if (found != value.end()) {
      tidy(property, *found);
    }
  }
}

std::string expectation(const Json& schema) {
  const auto words = [](const Json& list) { return list.is_array() ? list : Json::array({list}); };
  if (schema.contains("enum")) {
    return fmt::format("one of {}", fmt::join(schema["enum"].get<std::vector<std::string>>(), ", "));
  }
  if (const auto longest = integerAt(schema, "maxLength")) {
    return fmt::format("a string of 1 to {} characters", *longest);
  }
  if (const auto most = integerAt(schema, "maxItems")) {
    return fmt::format("a list of {} to {} entries", integerAt(schema, "minItems").value_or(0), *most);
  }
  if (const auto most = integerAt(schema, "maximum")) {
    return fmt::format("a whole number from {} to {}", integerAt(schema, "minimum").value_or(0), *most);
  }
  if (!schema.contains("type")) {
    return "as its description says";
  }
  if (const auto least = integerAt(schema, "minimum")) {
    return fmt::format("a whole number, {} or more", *least);
  }
  return fmt::format("of type {}",
                     fmt::join(words(member(schema, "type")).get<std::vector<std::string>>(), " or "));
}

// The library says where the first fault is; what should be there is read from the schema.
Error explain(const Json& root, const Json& arguments, const std::vector<std::string>& context) {
  const Json* schema = &root;
  const Json* value = &arguments;
  std::string path;
  for (std::size_t step = 1; step < context.size(); ++step) {
    const std::string name(firstBytes(std::string_view(context[step]).substr(1), context[step].size() - 2));
    const bool isIndex = value->is_array();
    value = isIndex ? &value->at(std::stoul(name)) : &member(*value, name);
    schema = isIndex ? &member(*schema, "items") : &member(member(*schema, "properties"), name);
    path += (path.empty() ? "" : ".") + name;
  }
  for (const Json& name : arrayAt(*schema, "required")) {
    if (value->is_object() && !value->contains(name)) {
      return invalid("{}{}{} is missing. It must be {}.", path, path.empty() ? "" : ".",
                     name.get<std::string>(), expectation((*schema)["properties"][name.get<std::string>()]))
          .error();
    }
  }
  return invalid("{} must be {}.", path.empty() ? "The arguments" : path, expectation(*schema)).error();
}

} // namespace

std::optional<std::string> firstMismatch(const Json& schema, const Json* value) {
  valijson::Schema parsed;
  valijson::ValidationResults results;
  try {
    valijson::SchemaParser().populateSchema(Adapter(schema), parsed);
    if (value == nullptr || valijson::Validator().validate(parsed, Adapter(*value), &results)) {
      return std::nullopt;
    }
  } catch (const std::exception& error) {
    return error.what();
  }
  valijson::ValidationResults::Error first;
  results.popError(first);
  return fmt::format("{}: {}", fmt::join(first.context, ""), first.description);
}

Result<> validate(const Json& schema, Json& arguments) {
  tidy(schema, arguments);
  valijson::Validator validator;
  // Without a list to fill it stops at the first fault, which is what good arguments need.
  if (validator.validate(compiled(schema), Adapter(arguments), nullptr)) {
    return {};
  }
  valijson::ValidationResults results;
  valijson::ValidationResults::Error first;
  validator.validate(compiled(schema), Adapter(arguments), &results);
  results.popError(first);
  return std::unexpected(Error{ErrorCode::BadArguments, explain(schema, arguments, first.context).message});
}

} // namespace t3::contract
