#include "inbox.hpp"

#include "output.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"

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
    return textAt(entry, "kind") == "plan" && textAt(entry, "id").starts_with(id);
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

} // namespace t3::cli
