#pragma once

// What the commands share that show or settle things which wait for a person.

#include "run_watcher.hpp"

#include "t3/contract/requests.hpp"

namespace t3::cli {

/// The most entries that `inbox_list` gives.
Result<Answer<InboxList::Result>> readInbox(const Context& context);

/// Empty for an approval.
Result<vector<core::Question>> questionsOf(const Context& context, const WatchedRequest& request);

/// Nothing unless exactly one entry has an id that starts so, and it asks for a secret.
Result<optional<InboxEntry>> findSecretRequest(const Context& context, std::string_view id);

/// When a usage limit resets, and what the thread does until then.
std::string describeLimit(Time resetAt, const optional<core::LimitRecovery>& recovery);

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
std::string limitHint(const Context& context, const core::ThreadId& threadId,
                      const optional<core::LimitRecovery>& recovery);

std::string landHint(const Context& context, const core::ThreadId& threadId);

} // namespace t3::cli
