// All that needs a person. A request goes by its own id, and anything else by its run's.

#include "handlers.hpp"
#include "machines.hpp"
#include "schedules.hpp"
#include "secrets.hpp"
#include "shares.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/requests.hpp"
#include "t3/ops/views.hpp"

#include <fmt/format.h>

namespace t3::ops {
namespace {

constexpr std::size_t resultCharacters = 2000;
constexpr std::int64_t allThreads = -1;

struct Entry {
  std::string id;
  EntryKind kind;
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
      entries.push_back({request.id.value, asked != nullptr ? EntryKind::Question : EntryKind::Approval,
                         thread, item->text, request.createdAt,
                         asked != nullptr ? asked->questions : std::vector<Question>{},
                         asked != nullptr ? asked->secret : std::nullopt});
    }
  } else if (attention == Attention::Held && thread.latestRunId) {
    entries.push_back({thread.latestRunId->value, EntryKind::Held, thread,
                       record.control.landing.value().reason, thread.landing->since});
  } else if (attention && thread.latestRunId) {
    T3_LET(run, reader.run(thread.id, *thread.latestRunId));
    T3_LET(text, textOfItem(reader, thread.id,
                            attention == Attention::Plan ? record.control.planItem : run.replyItem));
    entries.push_back(
        {run.id.value, enumFromName<EntryKind>(nameOf(*attention)).value(), thread,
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
      entries.push_back(
          {message.id.value, EntryKind::Guest, record.thread, std::move(text), message.createdAt});
    }
  }
  return entries;
}

InboxEntry entryView(const Call& call, const Entry& entry) {
  const Thread& thread = entry.thread;
  const bool isLimited = entry.kind == EntryKind::Limited && thread.usageLimitResetAt;
  return {.id = entry.id,
          .kind = entry.kind,
          .threadId = thread.id,
          .projectId = thread.projectId,
          .title = thread.title,
          .text = entry.text,
          .link = threadLink(call.engine.environmentId(), thread),
          .createdAt = entry.createdAt,
          .questions = onlyIf(!entry.questions.empty(), entry.questions),
          .secret = entry.secret,
          .resetAt = isLimited ? thread.usageLimitResetAt : std::nullopt,
          .limitRecovery = onlyIf(isLimited, Nullable(thread.limitRecovery)),
          .remoteChild = thread.remoteChild,
          .outcome = onlyIf(entry.kind >= EntryKind::Held, workOutcome(thread))};
}

Reply<InboxList> inboxList(Call& call, const InboxList::Args& args) {
  const std::int64_t limit = args.limit;
  co_return co_await call.engine.read([&](Reader& reader) -> Result<InboxList::Result> {
    T3_LET(threads, reader.threadsNeeding(Attention::Review, currentTime(), limit + 1));
    T3_LET(prechecks, precheckEntries(reader));
    InboxList::Result result{std::move(prechecks), std::ssize(threads) > limit};
    T3_LET(guests, guestEntries(reader));
    for (const Entry& entry : guests) {
      result.items.push_back(entryView(call, entry));
    }
    threads.resize(std::min(threads.size(), static_cast<std::size_t>(limit)));
    for (const store::ThreadRecord& record : threads) {
      // A damaged thread must not hide the others.
      for (const Entry& entry : entriesOf(reader, record).value_or(std::vector<Entry>{})) {
        result.items.push_back(entryView(call, entry));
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

Result<Input> inputFor(const Call& call, const InboxRespond::Args& args, const Entry& entry) {
  const InboxAction action = args.action;
  const std::string reason(trim(args.reason));
  if ((action == InboxAction::Answer) != (entry.kind == EntryKind::Question) && action != InboxAction::Deny) {
    return action == InboxAction::Answer ? invalid("{} is not a question. Approve or deny it.", entry.id)
                                         : invalid("{} is a question. Answer it, or deny it.", entry.id);
  }
  if (action == InboxAction::Answer) {
    T3_LET(answers, pairUp(entry.questions, args.answers));
    return Respond{{entry.id}, {.decision = Decision::Accept, .answers = std::move(answers)}};
  }
  const bool approves = action == InboxAction::Approve;
  if (entry.kind == EntryKind::Approval || entry.kind == EntryKind::Question) {
    return Respond{{entry.id},
                   {!approves         ? Decision::Decline
                    : args.forSession ? Decision::AcceptForSession
                                      : Decision::Accept,
                    reason}};
  }
  if (entry.kind == EntryKind::Guest) {
    return SettleGuestMessage{{entry.id}, approves};
  }
  if (entry.kind == EntryKind::Plan) {
    const std::string text =
        approves ? "The plan is approved. Carry it out." + (reason.empty() ? "" : "\n\n" + reason) : reason;
    return AnswerPlan{{entry.id}, approves, text.empty() ? std::nullopt : std::optional(call.message(text))};
  }
  return Organize{Arrangement::Visit};
}

Async<Result<Input>> answerTo(const Call& call, const InboxRespond::Args& args, const Entry& entry) {
  if (!entry.secret || args.action == InboxAction::Deny) {
    co_return inputFor(call, args, entry);
  }
  const auto takeSecret = entry.secret->link ? grantLink : giveSecret;
  co_return co_await takeSecret(call, args, {entry.id}, *entry.secret);
}

Reply<InboxRespond> inboxRespond(Call& call, const InboxRespond::Args& args) {
  auto found = co_await call.engine.read([&](Reader& reader) { return findEntry(reader, args.id); });
  if (!found && found.error().code == ErrorCode::RequestNotFound && args.action != InboxAction::Seen) {
    T3_CO_LET(answer, co_await respondToPrecheck(call, args));
    if (answer) {
      co_return std::move(*answer);
    }
  }
  T3_CO_LET(entry, std::move(found));
  if (args.action == InboxAction::Seen && entry.kind < EntryKind::Held) {
    co_return invalid("{} waits for a decision. Approve, answer or deny it.", entry.id);
  }
  const bool startsTurn = args.action == InboxAction::Approve
                              ? entry.kind == EntryKind::Plan || entry.kind == EntryKind::Guest
                              : entry.kind == EntryKind::Plan && !trim(args.reason).empty();
  if (startsTurn && !call.engine.isOnline()) {
    co_return fail(ErrorCode::Unavailable,
                   "No daemon is running to start the turn. Start one with `t3 restart`.");
  }
  T3_CO_LET(input, co_await answerTo(call, args, entry));
  T3_CO_LET(receipt, co_await call.dispatch(entry.thread.id, std::move(input)));
  co_return InboxRespond::Result{entry.id, entry.kind, entry.thread.id, receipt.outcome.runId,
                                 receipt.sequence};
}

Reply<RequestRespond> respond(Call& call, const RequestRespond::Args& args) {
  T3_CO_LET(response, toCore(args.response));
  co_return co_await call.acknowledge(Respond{args.requestId, std::move(response)});
}

// Agents get this tool, so it shows and answers questions, and never approvals.
Reply<PendingQuestions> pendingQuestions(Call& call, const PendingQuestions::Args& args) {
  T3_CO_LET(threadId, call.threadId());
  T3_CO_LET(requests, call.engine.lookup().pendingRequests(threadId));
  std::erase_if(requests, [](const Request& request) {
    return request.kind != RequestKind::UserInput || request.isSecret;
  });
  if (args.action == QuestionAction::List) {
    co_return PendingQuestions::Result{
        .requestIds = mapped(requests, [](const Request& request) { return request.id; })};
  }
  T3_CO_LET(id, need(args.requestId, "requestId"));
  const auto found = std::ranges::find(requests, id, &Request::id);
  if (found == requests.end()) {
    co_return fail(ErrorCode::RequestNotFound, "The thread has no pending question {}. List them first.",
                   id.value);
  }
  if (args.action == QuestionAction::Respond) {
    T3_CO_LET(answers, need(args.answers, "answers"));
    T3_CO_LET(response, toCore(ResponseChoice{.answers = answers}));
    T3_CO_LET(receipt, co_await call.dispatch(Respond{id, std::move(response)}));
    co_return PendingQuestions::Result{receipt.sequence};
  }
  T3_CO_LET(item, call.engine.lookup().item(threadId, found->itemOrdinal));
  co_return PendingQuestions::Result{.request = std::get<UserInputRequest>(item.value().detail)};
}

} // namespace

Handlers inboxHandlers() {
  return {serve<InboxList, inboxList>(), serve<InboxRespond, inboxRespond>(),
          serve<RequestRespond, respond>(), serve<PendingQuestions, pendingQuestions>()};
}

} // namespace t3::ops
