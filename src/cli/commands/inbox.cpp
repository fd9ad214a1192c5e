#include "../inbox.hpp"

#include "../asking.hpp"
#include "../command.hpp"
#include "../input.hpp"
#include "../table.hpp"

namespace t3::cli {
namespace {

constexpr std::size_t maxResultCharacters = 160;

bool awaitsDecision(EntryKind kind) {
  return kind == EntryKind::Approval || kind == EntryKind::Question || kind == EntryKind::Plan ||
         kind == EntryKind::Guest;
}

string describeEntry(const Context& context, const InboxEntry& entry) {
  const core::ThreadId thread = entry.threadId.value_or(core::ThreadId{});
  const auto& task = entry.scheduledTaskId;
  const string head =
      plainLine(fmt::format("{}  {:<8}  {} ({} {}{}){}", shortId(entry.id),
                            entry.secret ? "secret" : nameOf(entry.kind), entry.title,
                            task ? "task" : "thread", shortId(task ? task->value : thread.value),
                            entry.remoteChild ? " on " + entry.remoteChild->label : "",
                            context.drawsTables() ? "  " + describeAge(entry.createdAt) : "")) +
      '\n';
  if (entry.secret) {
    return head + describeSecret(*entry.secret) + secretHints(context, entry.id, *entry.secret);
  }
  if (entry.kind == EntryKind::Plan) {
    return head + quotedLines(entry.text) + planHints(context, entry.id);
  }
  if (entry.kind == EntryKind::Held) {
    return head + quotedLines(entry.text) + landHint(context, thread);
  }
  if (awaitsDecision(entry.kind)) {
    const auto questions = entry.questions.value_or(vector<core::Question>());
    return head + describeRequest(entry.text, questions) + requestHints(context, entry.id, questions);
  }
  const auto recovery = entry.limitRecovery ? entry.limitRecovery->optional() : std::nullopt;
  return head +
         quotedLines(entry.kind == EntryKind::Review ? ellipsize(oneLine(entry.text), maxResultCharacters)
                                                     : entry.text) +
         (entry.resetAt ? fmt::format("  {}\n{}", describeLimit(*entry.resetAt, recovery),
                                      limitHint(context, thread, recovery))
                        : "");
}

Exit showInbox(const Context& context) {
  T3_LET(inbox, readInbox(context));
  const auto print = [&](const InboxEntry& entry) {
    printText((&entry == &inbox.items.front() ? "" : "\n") + describeEntry(context, entry));
  };
  context.list(inbox.raw["items"], inbox.items, print, "Nothing needs you.");
  if (!context.json && !inbox.items.empty() && !awaitsDecision(inbox.items.back().kind)) {
    printNote("`t3 seen <id>...` or `t3 seen --all` clears results and failures; `t3 thread show <thread>` "
              "has all.");
  }
  if (inbox.hasMore) {
    printNote("There are more. They are listed once some of these are settled.");
  }
  return {};
}

string describeSettled(const InboxRespond::Result& result, std::string_view done) {
  if (!awaitsDecision(result.kind)) {
    return fmt::format("Marked {} as seen.", shortId(result.id));
  }
  if (result.kind == EntryKind::Plan && result.runId && result.threadId) {
    return fmt::format("{} {}. Thread {} goes on.", done, shortId(result.id),
                       shortId(result.threadId->value));
  }
  return fmt::format("{} {}.", done, shortId(result.id));
}

/// Tries each id, whatever became of the others. `done` is the action in a word, like "Approved".
Exit settleEach(const Context& context, const vector<string>& ids, InboxRespond::Args args,
                std::string_view done) {
  Json results = Json::array();
  ExitCode code = ExitCode::Success;
  for (const string& id : ids) {
    args.id = id;
    const auto result = context.call<InboxRespond>(args);
    results.push_back(result ? result->raw : Json{{"id", id}, {"error", encodeError(result.error())}});
    if (!result) {
      printNote((ids.size() > 1 ? ellipsize(cleanUtf8(id), 40) + ": " : "") + result.error().message);
      code = ExitCode::Failure;
    } else if (!context.json) {
      printLine(describeSettled(*result, done));
    }
  }
  if (context.json) {
    printJson(results);
  }
  return code;
}

constexpr Rules entryIds = argument("ids", "From `t3 inbox`; the start of one will do");
T3_RECORD(ApproveFlags,
  (vector<string>, ids, entryIds)
  (bool, forSession, flag("--for-session", "Also allow the like of it, while this agent process lives")));
T3_RECORD(DenyFlags,
  (vector<string>, ids, entryIds)
  (string, reason, flag("--reason TEXT", "Told to the agent; a plan is revised by it")));
T3_RECORD(AnswerFlags,
  (vector<string>, words,
    argument("id-and-answers",
      "An id from `t3 inbox`, then for each question an option's label or your own words. A secret is not "
      "given here: it is asked for unechoed, or read from stdin")));

Exit approveEntries(const Context& context, const ApproveFlags& flags) {
  return settleEach(context, flags.ids, {.action = InboxAction::Approve, .forSession = flags.forSession},
                    "Approved");
}

T3_RECORD(SeenFlags,
  (vector<string>, ids, entryIds.argument("[ids]", "From `t3 inbox`; the start of one will do"))
  (bool, all, flag("--all", "Every result and failure; held landings and requests stay")));

Exit markSeen(const Context& context, SeenFlags& flags) {
  if (flags.all == !flags.ids.empty()) {
    return invalid("Give either ids from `t3 inbox`, or --all.");
  }
  if (flags.all) {
    T3_LET(inbox, readInbox(context));
    std::erase_if(inbox.items, [](const InboxEntry& entry) { return entry.kind <= EntryKind::Held; });
    flags.ids = mapped(inbox.items, &InboxEntry::id);
    if (inbox.hasMore || flags.ids.empty()) {
      printNote(inbox.hasMore ? "There are more than one call lists. Run it again for the rest."
                              : "The inbox has no result or failure.");
    }
  }
  return settleEach(context, flags.ids, {.action = InboxAction::Seen}, "Marked");
}

Exit denyEntries(const Context& context, const DenyFlags& flags) {
  return settleEach(context, flags.ids, {.action = InboxAction::Deny, .reason = flags.reason}, "Denied");
}

Exit answerEntry(const Context& context, const AnswerFlags& flags) {
  string id = flags.words.front();
  vector<string> texts(flags.words.begin() + 1, flags.words.end());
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
      writeText(stderr, describeSecret(*secret->secret));
    }
    T3_LET(values, readSecrets(secret->secret->fields));
    // While it was typed, the start of the id may have come to name a question, whose answers are stored.
    id = secret->id;
    texts = std::move(values);
  }
  for (const string& text : texts) {
    T3_TRY(secret ? checkSecret(text) : Result<>());
    if (trim(text).empty()) {
      return invalid("An answer is blank. Give an option or your own words, or use `t3 deny`.");
    }
  }
  return settleEach(context, {id}, {.action = InboxAction::Answer, .answers = texts}, "Answered");
}

} // namespace

Commands inboxCommands() {
  return {
      command<showInbox>("inbox", "List all that needs you, across projects"),
      command<approveEntries>("approve", "Allow what agents ask for, or have plans carried out"),
      command<denyEntries>("deny", "Refuse what agents ask for, or send plans back"),
      command<answerEntry>("answer", "Answer an agent's question"),
      command<markSeen>("seen", "Take results and failures out of the inbox; it approves nothing"),
  };
}

} // namespace t3::cli
