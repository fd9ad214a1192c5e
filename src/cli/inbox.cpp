#include "inbox.hpp"

#include "output.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>

namespace t3::cli {
namespace {

constexpr std::size_t shortIdCharacters = 8;
constexpr int maxInboxThreads = 1000;

Result<bool> leadsToTurn(const Context& context, const Json& arguments) {
  const std::string& action = textAt(arguments, "action");
  if (action != "approve" && (action != "deny" || trim(textAt(arguments, "reason")).empty())) {
    return false;
  }
  T3_LET(inbox, readInbox(context));
  const std::string_view id = trim(textAt(arguments, "id"));
  return !id.empty() && std::ranges::any_of(arrayAt(inbox, "items"), [&](const Json& entry) {
    return (textAt(entry, "kind") == "plan" || textAt(entry, "kind") == "guest") &&
           textAt(entry, "id").starts_with(id);
  });
}

std::string hint(const Context& context, std::string_view label, std::vector<std::string> words) {
  return fmt::format("  {:<9}{}\n", label, plainLine(context.suggest(std::move(words))));
}

} // namespace

Result<Json> readInbox(const Context& context) {
  return context.callRetrying("inbox_list", {{"limit", maxInboxThreads}}, WithoutDaemon::UseStore);
}

Result<Json> respondInInbox(const Context& context, const Json& arguments) {
  T3_LET(daemon, findDaemon(context.layout));
  T3_LET(needsDaemon, daemon ? Result<bool>(false) : leadsToTurn(context, arguments));
  if (needsDaemon) {
    return context.call("inbox_respond", arguments, context.needingDaemon());
  }
  T3_LET(result, context.callChangingThreads("inbox_respond", arguments));
  // A snoozed plan is not listed, so its turn is known only now.
  if (!daemon && textAt(result, "kind") == "plan" && !member(result, "runId").is_null()) {
    T3_TRY(context.call("server_status", Json::object(), context.needingDaemon()));
  }
  return std::move(result);
}

std::vector<core::Question> readQuestions(const Json& holder) {
  return decode<std::vector<core::Question>>(arrayAt(holder, "questions"))
      .value_or(std::vector<core::Question>{});
}

Result<std::vector<core::Question>> questionsOf(const Context& context, const std::string& threadId,
                                                const PendingRequest& request) {
  if (request.kind != nameOf(core::RequestKind::UserInput)) {
    return {};
  }
  const Json query{{"action", "read"}, {"threadId", threadId}, {"requestId", request.requestId}};
  T3_LET(read, context.callRetrying("t3_pending_request", query, WithoutDaemon::UseStore));
  return readQuestions(read);
}

std::optional<core::SecretPrompt> readSecretPrompt(const Json& entry) {
  auto prompt = decode<core::SecretPrompt>(member(entry, "secret"));
  return entry.contains("secret") && prompt ? std::optional(std::move(*prompt)) : std::nullopt;
}

Result<std::optional<std::pair<std::string, core::SecretPrompt>>> findSecretRequest(const Context& context,
                                                                                    std::string_view id) {
  T3_LET(inbox, readInbox(context));
  const Json& entries = arrayAt(inbox, "items");
  const auto isNamed = [&](const Json& entry) { return textAt(entry, "id").starts_with(trim(id)); };
  if (trim(id).empty() || std::ranges::count_if(entries, isNamed) != 1) {
    return std::nullopt;
  }
  const Json& entry = *std::ranges::find_if(entries, isNamed);
  auto prompt = readSecretPrompt(entry);
  return prompt ? std::optional(std::pair{textAt(entry, "id"), std::move(*prompt)}) : std::nullopt;
}

std::string describeLimit(std::string_view resetAt, const Json& recovery) {
  return fmt::format("The limit resets at {}.{}{}", resetAt,
                     flagAt(recovery, "snooze") ? " The thread is snoozed until then." : "",
                     flagAt(recovery, "autoResume") ? " It resumes then." : " It does not resume by itself.");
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

std::string limitHint(const Context& context, const std::string& threadId, const Json& recovery) {
  const bool resumes = flagAt(recovery, "autoResume");
  return hint(context, resumes ? "Cancel:" : "Resume:",
              {"thread", "limit", shortId(threadId), resumes ? "--no-resume" : "--resume"});
}

} // namespace t3::cli
