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

/// The `secret` of an inbox entry.
std::optional<core::SecretPrompt> readSecretPrompt(const Json& entry);

/// Nothing unless exactly one request for a secret has an id that starts so. Its whole id is `first`.
Result<std::optional<std::pair<std::string, core::SecretPrompt>>> findSecretRequest(const Context& context,
                                                                                    std::string_view id);

/// When a usage limit resets, and what the thread does until then. `recovery` may be null.
std::string describeLimit(std::string_view resetAt, const Json& recovery);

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
std::string describeSecret(const core::SecretPrompt& secret);
std::string secretHints(const Context& context, const std::string& id, const core::SecretPrompt& secret);
/// The command that sets a limited thread to resume, or cancels that.
std::string limitHint(const Context& context, const std::string& threadId, const Json& recovery);

} // namespace t3::cli
