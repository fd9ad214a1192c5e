#include "inbox.hpp"

#include "landing.hpp"

namespace t3::cli {
namespace {

constexpr std::size_t shortIdCharacters = 8;
constexpr int maxInboxThreads = 1000;

std::string hint(const Context& context, std::string_view label, std::vector<std::string> words) {
  return fmt::format("  {:<9}{}\n", label, plainLine(context.suggest(std::move(words))));
}

} // namespace

Result<Answer<InboxList::Result>> readInbox(const Context& context) {
  return context.call<InboxList>({maxInboxThreads});
}

Result<vector<core::Question>> questionsOf(const Context& context, const WatchedRequest& request) {
  if (request.kind != core::RequestKind::UserInput) {
    return {};
  }
  T3_LET(read,
         context.call<PendingQuestions>({QuestionAction::Read, request.threadId.value, request.requestId}));
  return read.request.value_or(core::UserInputRequest{}).questions;
}

Result<optional<InboxEntry>> findSecretRequest(const Context& context, std::string_view id) {
  T3_LET(inbox, readInbox(context));
  std::erase_if(inbox.items, [&](const InboxEntry& entry) { return !entry.id.starts_with(trim(id)); });
  if (trim(id).empty() || inbox.items.size() != 1 || !inbox.items.front().secret) {
    return std::nullopt;
  }
  return inbox.items.front();
}

std::string describeLimit(Time resetAt, const optional<core::LimitRecovery>& recovery) {
  return fmt::format("The limit resets at {}.{}{}", formatTime(resetAt),
                     recovery && recovery->snooze ? " The thread is snoozed until then." : "",
                     recovery && recovery->autoResume ? " It resumes then."
                                                      : " It does not resume by itself.");
}

std::string shortId(const std::string& id) {
  return std::string(firstCharacters(id, shortIdCharacters));
}

std::string questionText(const core::Question& question, std::size_t among) {
  return among > 1 && !question.header.empty() ? question.header + ": " + question.question
                                               : question.question;
}

std::string describeOption(const core::QuestionOption& option) {
  return option.description.empty() ? option.label : option.label + ": " + option.description;
}

std::string describeRequest(std::string_view text, const std::vector<core::Question>& questions) {
  std::string lines = questions.empty() ? quotedLines(text) : "";
  for (const core::Question& question : questions) {
    lines += quotedLines(questionText(question, questions.size()));
    for (const core::QuestionOption& option : question.options) {
      lines += quotedLines("- " + describeOption(option));
    }
  }
  return lines;
}

std::string requestHints(const Context& context, const std::string& id,
                         const std::vector<core::Question>& questions) {
  std::vector<std::string> words{questions.empty() ? "approve" : "answer", shortId(id)};
  for (const core::Question& question : questions) {
    const bool usable = !question.options.empty() && !question.options.front().label.starts_with('-');
    words.push_back(usable ? question.options.front().label : "your answer");
  }
  return hint(context, questions.empty() ? "Approve:" : "Answer:", std::move(words)) +
         hint(context, "Deny:", {"deny", shortId(id)});
}

std::string planHints(const Context& context, const std::string& id) {
  return hint(context, "Approve:", {"approve", shortId(id)}) +
         hint(context, "Revise:", {"deny", shortId(id), "--reason", "what to change"});
}

std::string describeSecret(const core::SecretPrompt& secret) {
  return quotedLines("Secret: " + secret.label) + quotedLines(secret.reason) +
         (secret.url ? quotedLines("Get it at: " + *secret.url) : "") +
         (secret.placeholder ? quotedLines("It looks like: " + *secret.placeholder) : "") +
         (secret.fields.size() > 1 ? quotedLines(fmt::format("Fields: {}", fmt::join(secret.fields, ", ")))
                                   : "") +
         (secret.suggested ? quotedLines("The agent suggests: " + *secret.suggested) : "");
}

std::string secretHints(const Context& context, const std::string& id, const core::SecretPrompt& secret) {
  return hint(context, "Answer:", {"answer", shortId(id)}) +
         (secret.suggested ? hint(context, "Accept:", {"approve", shortId(id)}) : "") +
         hint(context, "Deny:", {"deny", shortId(id)});
}

std::string limitHint(const Context& context, const core::ThreadId& threadId,
                      const optional<core::LimitRecovery>& recovery) {
  const bool resumes = recovery && recovery->autoResume;
  return hint(context, resumes ? "Cancel:" : "Resume:",
              {"thread", "limit", shortId(threadId.value), resumes ? "--no-resume" : "--resume"});
}

std::string landHint(const Context& context, const core::ThreadId& threadId) {
  const auto read = context.call<LandWait>({.threadIds = {threadId.value}, .timeoutMs = 1});
  return hint(context,
              "Land:", retryWords(read ? read->landings.front() : LandingView{.threadId = threadId}));
}

} // namespace t3::cli
