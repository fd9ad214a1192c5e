#pragma once

// What the commands share that show or settle things which wait for a person.

#include "run_watcher.hpp"

#include "t3/core/request.hpp"

namespace t3::cli {

/// The most entries that `inbox_list` gives, from the store if no daemon runs.
Result<Json> readInbox(const Context& context);

/// Calls `inbox_respond`, and starts a daemon only for a live agent or a plan that leads to a turn.
Result<Json> respondInInbox(const Context& context, const Json& arguments);

/// The `questions` of an inbox entry, or of any other result.
std::vector<core::Question> readQuestions(const Json& holder);

/// Empty for an approval.
Result<std::vector<core::Question>> questionsOf(const Context& context, const std::string& threadId,
                                                const PendingRequest& request);

std::string shortId(const std::string& id);

/// With its header if it is one of several, since those of a form may have the same text.
std::string questionText(const core::Question& question, std::size_t among);
/// Its label and description.
std::string describeOption(const core::QuestionOption& option);

// These give whole, indented lines that are safe for a terminal.

/// The text of an approval, or else each question with its options.
std::string describeRequest(std::string_view text, const std::vector<core::Question>& questions);
/// The commands that answer it.
std::string requestHints(const Context& context, const std::string& id,
                         const std::vector<core::Question>& questions);
std::string planHints(const Context& context, const std::string& id);

} // namespace t3::cli
