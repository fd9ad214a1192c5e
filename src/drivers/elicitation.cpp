#include "elicitation.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::drivers {

std::optional<core::RequestOpened> requestOf(const Elicitation& elicitation, const Json& form,
                                             FormFields& fields) {
  constexpr std::size_t maxFormBytes = 16U << 10U;
  if (dumpJson(form).size() > maxFormBytes) {
    return std::nullopt;
  }
  std::string prompt = fmt::format("{}: {}", elicitation.server, elicitation.message);
  auto questions = formQuestions(prompt, form, fields);
  if (!questions.empty()) {
    return core::RequestOpened{.kind = core::RequestKind::UserInput, .questions = std::move(questions)};
  }
  if (!elicitation.url.empty()) {
    prompt += "\nIt asks you to open " + elicitation.url;
  }
  return core::RequestOpened{.kind = core::RequestKind::McpElicitation, .prompt = std::move(prompt)};
}

Json elicitationResult(const FormFields& fields, const core::Response& response) {
  if (response.decision >= core::Decision::Decline) {
    return {{"action", nameOf(response.decision)}};
  }
  return {{"action", "accept"}, {"content", formContent(fields, response.answers)}};
}

} // namespace t3::drivers
