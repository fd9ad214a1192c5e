#include "forms.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::drivers {
namespace {

std::vector<core::QuestionOption> choicesOf(const Json& schema, FormField& field) {
  if (field.schemaType == "boolean") {
    return {{"Yes"}, {"No"}};
  }
  std::vector<core::QuestionOption> options;
  for (const Json& value : arrayAt(schema, "enum")) {
    options.push_back({value.is_string() ? value.get<std::string>() : dumpJson(value)});
  }
  for (const Json& option : arrayAt(schema, field.schemaType == "array" ? "anyOf" : "oneOf")) {
    const std::string& value = textAt(option, "const");
    options.push_back({optionalTextAt(option, "title").value_or(value), textAt(option, "description")});
    if (options.back().label != value) {
      field.values[options.back().label] = value;
    }
  }
  return options;
}

/// What does not fit its field's type goes as text, for the agent to judge.
Json valueOf(const FormField& field, const std::string& answer) {
  if (const auto chosen = field.values.find(answer); chosen != field.values.end()) {
    return chosen->second;
  }
  if (field.schemaType == "boolean") {
    const std::string word = lowerAscii(trim(answer));
    if (word == "yes" || word == "true" || word == "no" || word == "false") {
      return word == "yes" || word == "true";
    }
  } else if (field.schemaType == "number" || field.schemaType == "integer") {
    if (const auto number = parseJson(answer); number && number->is_number()) {
      return *number;
    }
  }
  return answer;
}

} // namespace

std::vector<core::Question> formQuestions(const std::string& message, const Json& form, FormFields& fields) {
  const Json& properties = member(form, "properties");
  if (!properties.is_object()) {
    return {};
  }
  std::vector<core::Question> questions;
  for (const auto& [name, schema] : properties.items()) {
    FormField& field = fields[name];
    field.schemaType = textAt(schema, "type");
    const bool isList = field.schemaType == "array";
    const std::string& description = textAt(schema, "description");
    questions.push_back({.id = name,
                         .header = optionalTextAt(schema, "title").value_or(name),
                         .question = std::string(trim(message + "\n" + description)),
                         .options = choicesOf(isList ? member(schema, "items") : schema, field),
                         .multiSelect = isList});
  }
  return questions;
}

Json formContent(const FormFields& fields, const core::Answers& answers) {
  Json content = Json::object();
  for (const auto& [name, field] : fields) {
    const auto given = answers.find(name);
    if (given == answers.end() || given->second.empty()) {
      continue;
    }
    const Json values =
        mapped(given->second, [&](const std::string& answer) { return valueOf(field, answer); });
    content[name] = field.schemaType == "array" ? values : values.front();
  }
  return content;
}

} // namespace t3::drivers
