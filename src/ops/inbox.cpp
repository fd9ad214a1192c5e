// All that needs a person. A request goes by its own id, and anything else by its run's.

#include "automation/schedules.hpp"
#include "automation/secrets.hpp"
#include "machines/machines.hpp"
#include "shares.hpp"
#include "table.hpp"
#include "views.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>

namespace t3::ops {
namespace {

using namespace core;
using store::Reader;

constexpr std::size_t resultCharacters = 2000;
constexpr std::int64_t allThreads = -1;

struct Entry {
  std::string id;
  std::string_view kind;
  Thread thread;
  std::string text;
  Time createdAt;
  std::vector<Question> questions;
  std::optional<SecretPrompt> secret;
};

Result<std::string> textOfItem(Reader& reader, const ThreadId& id, std::optional<std::int64_t> ordinal) {
  T3_LET(item, reader.item(id, ordinal.value_or(-1)));
  return item ? std::move(item->text) : "";
}

Result<std::vector<Entry>> entriesOf(Reader& reader, const store::ThreadRecord& record) {
  const Thread& thread = record.thread;
  const auto attention = attentionOf(thread);
  std::vector<Entry> entries;
  if (attention == Attention::Request) {
    T3_LET(requests, reader.pendingRequests(thread.id));
    for (const Request& request : requests) {
      T3_LET(item, reader.item(thread.id, request.itemOrdinal));
      const auto* asked = std::get_if<UserInputRequest>(&item.value().detail);
      entries.push_back({request.id.value, asked != nullptr ? "question" : "approval", thread, item->text,
                         request.createdAt, asked != nullptr ? asked->questions : std::vector<Question>{},
                         asked != nullptr ? asked->secret : std::nullopt});
    }
  } else if (attention && thread.latestRunId) {
    T3_LET(run, reader.run(thread.id, *thread.latestRunId));
    T3_LET(text, textOfItem(reader, thread.id,
                            attention == Attention::Plan ? record.control.planItem : run.replyItem));
    entries.push_back(
        {run.id.value, nameOf(*attention), thread,
         attention == Attention::Plan ? text : thread.lastError.value_or(ellipsize(text, resultCharacters)),
         thread.latestRunCompletedAt.value_or(thread.updatedAt)});
  }
  return entries;
}

Result<std::vector<Entry>> guestEntries(Reader& reader) {
  T3_LET(threads, threadsWithGuestMessages(reader));
  std::vector<Entry> entries;
  for (const store::ThreadRecord& record : threads) {
    for (const GuestMessage& message : record.control.share->messages) {
      std::string text = message.text;
      for (const Attachment& file : message.attachments) {
        text += fmt::format("\nAttached: {} ({} bytes)", file.name, file.sizeBytes);
      }
      entries.push_back({message.id.value, "guest", record.thread, std::move(text), message.createdAt});
    }
  }
  return entries;
}

Json entryView(const Call& call, const Entry& entry) {
  Json view = {{"id", entry.id},
               {"kind", entry.kind},
               {"threadId", entry.thread.id.value},
               {"projectId", entry.thread.projectId.value},
               {"title", entry.thread.title},
               {"text", entry.text},
               {"link", threadLink(call.engine.environmentId(), entry.thread)},
               {"createdAt", formatTime(entry.createdAt)}};
  if (!entry.questions.empty()) {
    view["questions"] = encode(entry.questions);
  }
  if (entry.kind == "limited" && entry.thread.usageLimitResetAt) {
    view["resetAt"] = formatTime(*entry.thread.usageLimitResetAt);
    view["limitRecovery"] = encode(entry.thread.limitRecovery);
  }
  if (entry.thread.remoteChild) {
    view["remoteChild"] = encode(entry.thread.remoteChild);
  }
  if (entry.secret) {
    view["secret"] = encode(*entry.secret);
  }
  return view;
}

Reply inboxList(Call& call) {
  const std::int64_t limit = call.number("limit", 200, 1000);
  co_return co_await call.engine.read([&](Reader& reader) -> Result<Json> {
    T3_LET(threads, reader.threadsNeeding(Attention::Review, currentTime(), limit + 1));
    T3_LET(prechecks, precheckEntries(reader));
    Json result = {{"items", std::move(prechecks)}, {"hasMore", std::ssize(threads) > limit}};
    T3_LET(guests, guestEntries(reader));
    for (const Entry& entry : guests) {
      result["items"].push_back(entryView(call, entry));
    }
    threads.resize(std::min(threads.size(), static_cast<std::size_t>(limit)));
    for (const store::ThreadRecord& record : threads) {
      // A damaged thread must not hide the others.
      for (const Entry& entry : entriesOf(reader, record).value_or(std::vector<Entry>{})) {
        result["items"].push_back(entryView(call, entry));
      }
    }
    return result;
  });
}

Result<Entry> findEntry(Reader& reader, const std::string& prefix) {
  T3_LET(threads, reader.threadsNeeding(Attention::Request, currentTime(), allThreads));
  T3_LET(runs, reader.runsWithPrefix(prefix));
  for (const Run& run : runs) {
    if (auto record = reader.thread(run.threadId);
        record && attentionOf(record->thread) != Attention::Request) {
      threads.push_back(std::move(*record));
    }
  }
  T3_LET(entries, guestEntries(reader));
  for (const store::ThreadRecord& record : threads) {
    auto own = entriesOf(reader, record).value_or(std::vector<Entry>{});
    std::ranges::move(own, std::back_inserter(entries));
  }
  std::erase_if(entries, [&](const Entry& entry) { return !entry.id.starts_with(prefix); });
  if (entries.empty()) {
    return fail(ErrorCode::RequestNotFound,
                "Nothing in the inbox has the id \"{}\". It was answered, or its agent has ended.", prefix);
  }
  if (std::ranges::count(entries, entries.front().id, &Entry::id) < std::ssize(entries)) {
    return invalid("Several entries start with \"{}\". Give more of the id.", prefix);
  }
  return std::move(entries.front());
}

/// One text for each question. A single question takes them all: as its choices, or as the words of one
/// answer.
Result<Answers> pairUp(const std::vector<Question>& questions, std::vector<std::string> texts) {
  if (questions.size() == 1 && !questions.front().multiSelect && texts.size() > 1) {
    texts = {fmt::format("{}", fmt::join(texts, " "))};
  }
  if (texts.empty() || (questions.size() > 1 && texts.size() != questions.size())) {
    return invalid("There are {} question(s) and {} answer(s). Give one answer for each, in order.",
                   questions.size(), texts.size());
  }
  Answers answers;
  for (std::size_t index = 0; index < texts.size(); ++index) {
    const Question& question = questions.at(questions.size() == 1 ? 0 : index);
    const auto same = [&](const QuestionOption& option) {
      return foldCase(option.label) == foldCase(trim(texts[index]));
    };
    const auto chosen = std::ranges::find_if(question.options, same);
    answers[question.id].push_back(chosen != question.options.end() ? chosen->label : texts[index]);
  }
  return answers;
}

Result<Input> inputFor(const Call& call, const Entry& entry) {
  const std::string& action = call.text("action");
  const std::string reason(trim(call.text("reason")));
  if ((action == "answer") != (entry.kind == "question") && action != "deny") {
    return action == "answer" ? invalid("{} is not a question. Approve or deny it.", entry.id)
                              : invalid("{} is a question. Answer it, or deny it.", entry.id);
  }
  if (action == "answer") {
    T3_LET(answers, pairUp(entry.questions, call.get<std::vector<std::string>>("answers").value_or(
                                                std::vector<std::string>{})));
    return Respond{{entry.id}, {.decision = Decision::Accept, .answers = std::move(answers)}};
  }
  const bool approves = action == "approve";
  if (entry.kind == "approval" || entry.kind == "question") {
    return Respond{{entry.id},
                   {!approves                 ? Decision::Decline
                    : call.flag("forSession") ? Decision::AcceptForSession
                                              : Decision::Accept,
                    reason}};
  }
  if (entry.kind == "guest") {
    return SettleGuestMessage{{entry.id}, approves};
  }
  if (entry.kind == "plan") {
    const std::string text =
        approves ? "The plan is approved. Carry it out." + (reason.empty() ? "" : "\n\n" + reason) : reason;
    return AnswerPlan{{entry.id}, approves, text.empty() ? std::nullopt : std::optional(call.message(text))};
  }
  return Organize{Arrangement::Visit};
}

Task<Result<Input>> answerTo(const Call& call, const Entry& entry) {
  if (!entry.secret || call.text("action") == "deny") {
    co_return inputFor(call, entry);
  }
  const auto takeSecret = entry.secret->link ? grantLink : giveSecret;
  co_return co_await takeSecret(call, {entry.id}, *entry.secret);
}

Reply inboxRespond(Call& call) {
  auto found = co_await call.engine.read([&](Reader& reader) { return findEntry(reader, call.text("id")); });
  if (!found && found.error().code == ErrorCode::RequestNotFound) {
    if (auto answer = co_await respondToPrecheck(call); !answer || !answer->is_null()) {
      co_return answer;
    }
  }
  T3_CO_LET(entry, std::move(found));
  T3_CO_LET(input, co_await answerTo(call, entry));
  call.arguments["threadId"] = entry.thread.id.value;
  T3_CO_LET(receipt, co_await call.dispatch(std::move(input)));
  co_return Json{{"id", entry.id},
                 {"kind", entry.kind},
                 {"threadId", entry.thread.id.value},
                 {"runId", encode(receipt.outcome.runId)},
                 {"sequence", receipt.sequence}};
}

} // namespace

Operations inboxOperations() {
  using namespace schema;
  return {
      {"inbox_list", "Lists what needs a person, across projects, the most pressing first.", Right::Read,
       [] { return object({optional("limit", integer(1), "Of threads: 200 by default, 1000 at most.")}); },
       inboxList},
      {"inbox_respond", "Settles an entry of the inbox. A failure or a result is marked as seen.",
       Right::Operate,
       [] {
         return object(
             {required("id", text(256), "Or a unique start of it."),
              required("action", choice({"approve", "deny", "answer"}),
                       "An approved plan is carried out, and a guest's message sent."),
              optional("forSession", boolean(), "Also allow the like of it, while this agent process lives."),
              optional("reason", anyText(), "Told to the agent. A plan that is denied with one is revised."),
              optional("answers", array(anyText()), "One for each question, in order.")});
       },
       inboxRespond},
  };
}

} // namespace t3::ops
