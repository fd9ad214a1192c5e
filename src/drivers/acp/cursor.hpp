#pragma once

// The methods that Cursor adds to the protocol.

#include "state.hpp"

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

inline constexpr std::string_view cursorPlan = "cursor/create_plan";
inline constexpr std::string_view cursorQuestion = "cursor/ask_question";
/// It comes as a notification or as a request.
inline constexpr std::string_view cursorTodos = "cursor/update_todos";

/// Shows the plan, and gives the answer.
Json takeCursorPlan(State& state, const Json& params, Output& out);

void takeCursorTodos(State& state, const Json& params, Output& out);

/// Notes in `request` how to send their answers.
std::vector<core::Question> cursorQuestionsOf(const Json& params, OpenRequest& request);
Json cursorAnswer(const OpenRequest& request, const core::Response& response);

} // namespace t3::drivers::acp
