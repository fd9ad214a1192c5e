#pragma once

// Form elicitations, as questions and answers.

#include "state.hpp"

#include "t3/base/json.hpp"

namespace t3::drivers::acp {

/// One question for each field of the form, noting in `request` how to send its answer.
std::vector<core::Question> questionsOf(const Json& elicitation, OpenRequest& request);

/// The answers, with the values and types that the form asked for.
Json formContent(const OpenRequest& request, const core::Answers& answers);

} // namespace t3::drivers::acp
