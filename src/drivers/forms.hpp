#pragma once

// Form elicitations, as questions and answers. MCP and ACP describe a form in the same way.

#include "t3/base/json.hpp"
#include "t3/core/request.hpp"

namespace t3::drivers {

struct FormField {
  std::string schemaType;
  /// By label, where the two differ.
  std::map<std::string, std::string> values;
};
T3_FIELDS(FormField, schemaType, values)

/// By the field's name.
using FormFields = std::map<std::string, FormField>;

/// One question for each field of the form, noting in `fields` how to send its answer.
std::vector<core::Question> formQuestions(const std::string& message, const Json& form, FormFields& fields);

/// The answers, with the values and types that the form asked for.
Json formContent(const FormFields& fields, const core::Answers& answers);

} // namespace t3::drivers
