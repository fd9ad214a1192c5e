// `t3 inbox`, `approve`, `deny` and `answer`.

#include "../inbox.hpp"

#include "../asking.hpp"
#include "../input.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"

namespace t3::cli {
namespace {

constexpr std::size_t maxResultCharacters = 160;
constexpr const char* idHelp = "From `t3 inbox`; the start of one will do";

bool awaitsDecision(std::string_view kind) {
  return kind == "approval" || kind == "question" || kind == "plan" || kind == "guest";
}

std::string describeEntry(const Context& context, const Json& entry) {
  const std::string& id = textAt(entry, "id");
  const std::string& kind = textAt(entry, "kind");
  const std::string& text = textAt(entry, "text");
  const auto task = optionalTextAt(entry, "scheduledTaskId");
  const auto secret = readSecretPrompt(entry);
  const std::string& machine = textAt(member(entry, "remoteChild"), "label");
  const std::string head =
      plainLine(fmt::format("{}  {:<8}  {} ({} {}{})", shortId(id), secret ? "secret" : kind,
                            textAt(entry, "title"), task ? "task" : "thread",
                            shortId(task.value_or(textAt(entry, "threadId"))),
                            machine.empty() ? "" : " on " + machine)) +
      '\n';
  if (secret) {
    return head + describeSecret(*secret) + secretHints(context, id, *secret);
  }
  if (kind == "plan") {
    return head + quotedLines(text) + planHints(context, id);
  }
  if (awaitsDecision(kind)) {
    const auto questions = readQuestions(entry);
    return head + describeRequest(text, questions) + requestHints(context, id, questions);
  }
  const auto resetAt = optionalTextAt(entry, "resetAt");
  const Json& recovery = member(entry, "limitRecovery");
  return head + quotedLines(kind == "review" ? ellipsize(oneLine(text), maxResultCharacters) : text) +
         (resetAt ? fmt::format("  {}\n{}", describeLimit(*resetAt, recovery),
                                limitHint(context, textAt(entry, "threadId"), recovery))
                  : "");
}

Result<ExitCode> showInbox(const Context& context) {
  T3_LET(inbox, readInbox(context));
  const Json& entries = arrayAt(inbox, "items");
  if (context.json) {
    printJson(entries);
  } else {
    for (const Json& entry : entries) {
      printText((&entry == &entries.front() ? "" : "\n") + describeEntry(context, entry));
    }
    if (entries.empty()) {
      printNote("Nothing needs you.");
    } else if (!awaitsDecision(textAt(entries.back(), "kind"))) {
      printNote(
          "`t3 approve <id>...` marks results and failures as seen; `t3 thread show <thread>` has all.");
    }
  }
  if (flagAt(inbox, "hasMore")) {
    printNote("There are more. They are listed once some of these are settled.");
  }
  return ExitCode::Success;
}

std::string describeSettled(const Json& result, std::string_view done) {
  const std::string id = shortId(textAt(result, "id"));
  const std::string& kind = textAt(result, "kind");
  if (!awaitsDecision(kind)) {
    return fmt::format("Marked {} as seen.", id);
  }
  if (kind == "plan" && !member(result, "runId").is_null()) {
    return fmt::format("{} {}. Thread {} goes on.", done, id, shortId(textAt(result, "threadId")));
  }
  return fmt::format("{} {}.", done, id);
}

/// Tries each id, whatever became of the others. `done` is the action in a word, like "Approved".
Result<ExitCode> settleEach(const Context& context, const std::vector<std::string>& ids, Json arguments,
                            std::string_view done) {
  Json results = Json::array();
  ExitCode code = ExitCode::Success;
  for (const std::string& id : ids) {
    arguments["id"] = cleanUtf8(id);
    const auto result = respondInInbox(context, arguments);
    if (result) {
      results.push_back(*result);
      if (!context.json) {
        printLine(describeSettled(*result, done));
      }
    } else {
      const Error& error = result.error();
      results.push_back(
          {{"id", arguments["id"]}, {"error", {{"code", nameOf(error.code)}, {"message", error.message}}}});
      printNote(ids.size() > 1 ? ellipsize(cleanUtf8(id), 40) + ": " + error.message : error.message);
      code = ExitCode::Failure;
    }
  }
  if (context.json) {
    printJson(results);
  }
  return code;
}

Result<ExitCode> answer(const Context& context, std::string id, std::vector<std::string> texts) {
  T3_LET(secret, findSecretRequest(context, id));
  if (texts.empty() && !secret) {
    return invalid("No request for a secret has the id \"{}\". For a question, give the answer after the id.",
                   ellipsize(cleanUtf8(id), 40));
  }
  if (secret && !texts.empty()) {
    printNote(
        "Warning: other users can see a command's arguments, and a shell keeps them. Next time leave the "
        "secret out, and type it or pipe it in.");
  } else if (secret) {
    if (isTerminal(stdin)) {
      writeText(stderr, describeSecret(secret->second));
    }
    T3_LET(values, readSecrets(secret->second.fields));
    // While it was typed, the start of the id may have come to name a question, whose answers are stored.
    id = secret->first;
    texts = std::move(values);
  }
  for (std::string& text : texts) {
    T3_TRY(secret ? checkSecret(text) : Result<>());
    if (trim(text).empty()) {
      return invalid("An answer is blank. Give an option or your own words, or use `t3 deny`.");
    }
    text = cleanUtf8(text);
  }
  return settleEach(context, {id}, {{"action", "answer"}, {"answers", texts}}, "Answered");
}

} // namespace

Result<ExitCode> inboxCommand(Parser& parser) {
  return parser.run(showInbox);
}

Result<ExitCode> approveCommand(Parser& parser) {
  std::vector<std::string> ids;
  bool forSession = false;
  parser.argument("ids", ids, idHelp);
  parser.flag("--for-session", forSession, "Also allow the like of it, while this agent process lives");
  return parser.run([&](const Context& context) {
    return settleEach(context, ids, {{"action", "approve"}, {"forSession", forSession}}, "Approved");
  });
}

Result<ExitCode> denyCommand(Parser& parser) {
  std::vector<std::string> ids;
  std::optional<std::string> reason;
  parser.argument("ids", ids, idHelp);
  parser.option("--reason TEXT", reason, "Told to the agent; a plan is revised by it");
  return parser.run([&](const Context& context) {
    return settleEach(context, ids, {{"action", "deny"}, {"reason", cleanUtf8(reason.value_or(""))}},
                      "Denied");
  });
}

Result<ExitCode> answerCommand(Parser& parser) {
  std::vector<std::string> words;
  parser.argument(
      "id-and-answers", words,
      "An id from `t3 inbox`, then for each question an option's label or your own words. A secret "
      "is not given here: it is asked for unechoed, or read from stdin");
  return parser.run([&](const Context& context) {
    return answer(context, words.front(), {words.begin() + 1, words.end()});
  });
}

} // namespace t3::cli
