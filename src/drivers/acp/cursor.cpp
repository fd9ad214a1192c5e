#include "cursor.hpp"

#include "../saved_state.hpp"
#include "../translate.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

Json cursorOutcome(std::string_view outcome, std::string_view reason = {}) {
  Json answer = {{"outcome", {{"outcome", outcome}}}};
  if (!reason.empty()) {
    answer["outcome"]["reason"] = reason;
  }
  return answer;
}

} // namespace

Json takeCursorPlan(State& state, const Json& params, Output& out) {
  const bool planning = state.setup.interactionMode == core::InteractionMode::Plan;
  emitWholeText(fmt::format("text-{}", ++state.lastKey),
                planning ? core::TextKind::Plan : core::TextKind::Message, textAt(params, "plan"), out);
  if (state.turn.interrupting) {
    return cursorOutcome("cancelled");
  }
  if (planning) {
    // To accept would speak for a person who has not seen it.
    return cursorOutcome("rejected", "The user has the plan, and will answer in a later message. Do not "
                                     "change it or carry it out. End your turn now.");
  }
  takeCursorTodos(state, params, out);
  return cursorOutcome("accepted");
}

void takeCursorTodos(State& state, const Json& params, Output& out) {
  if (!flagAt(params, "merge")) {
    state.todos.clear();
  }
  for (const Json& todo : arrayAt(params, "todos")) {
    const std::string id = asLabel(textAt(todo, "id"));
    const auto known = std::ranges::find(state.todos, id, &core::TodoStep::id);
    core::TodoStep step{id, asLabel(textAt(todo, "content")), stepStatusOf(textAt(todo, "status"))};
    if (textAt(todo, "status") == "cancelled") {
      std::erase_if(state.todos, [&](const core::TodoStep& other) { return other.id == id; });
    } else if (known == state.todos.end()) {
      remember(state.todos, std::move(step));
    } else {
      known->status = step.status;
      known->text = step.text.empty() ? known->text : step.text;
    }
  }
  if (!state.todos.empty()) {
    out.events.emplace_back(todoUpdate(state.todos));
  }
}

std::vector<core::Question> cursorQuestionsOf(const Json& params, OpenRequest& request) {
  std::vector<core::Question> questions;
  for (const Json& entry : arrayAt(params, "questions")) {
    core::Question question{.id = textAt(entry, "id"),
                            .header = optionalTextAt(params, "title").value_or("Question"),
                            .question = textAt(entry, "prompt"),
                            .multiSelect = flagAt(entry, "allowMultiple")};
    FormField& field = request.fields[question.id];
    for (const Json& option : arrayAt(entry, "options")) {
      question.options.push_back({textAt(option, "label")});
      field.values[textAt(option, "label")] = textAt(option, "id");
    }
    questions.push_back(std::move(question));
  }
  return questions;
}

Json cursorAnswer(const OpenRequest& request, const core::Response& response) {
  if (response.decision == core::Decision::Cancel || response.decision == core::Decision::Decline) {
    return cursorOutcome(response.decision == core::Decision::Cancel ? "cancelled" : "skipped");
  }
  Json answers = Json::array();
  for (const auto& [id, labels] : response.answers) {
    const auto field = request.fields.find(id);
    Json chosen = Json::array();
    for (const std::string& label : labels) {
      if (field == request.fields.end() || !field->second.values.contains(label)) {
        // An answer can only name options.
        return cursorOutcome("skipped",
                             "The user answered in their own words: " + dumpJson(response.answers));
      }
      chosen.push_back(field->second.values.at(label));
    }
    answers.push_back({{"questionId", id}, {"selectedOptionIds", std::move(chosen)}});
  }
  return {{"outcome", {{"outcome", "answered"}, {"answers", std::move(answers)}}}};
}

} // namespace t3::drivers::acp
