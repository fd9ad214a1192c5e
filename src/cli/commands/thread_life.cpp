// A thread's title, place in the list, limits, guests and end.

#include "../asking.hpp"
#include "../command.hpp"
#include "../inbox.hpp"
#include "../selection.hpp"
#include "task_display.hpp"

namespace t3::cli {
namespace {

using core::Arrangement;

string describeThread(const ThreadSummary& summary) {
  return fmt::format("thread {} ({})", summary.outline.threadId.value, summary.outline.title);
}

/// `done` is the change in a word, like "Pinned".
template <class Op>
Exit changeThread(const Context& context, const typename Op::Args& args, std::string_view done,
                  std::string_view more = {}) {
  T3_TRY(context.call<Op>(args));
  T3_LET(summary, context.call<ThreadSummaryRead>({args.threadId}));
  return context.report(summary.raw, fmt::format("{} {}{}.", done, describeThread(summary), more));
}

std::string_view doneWord(Arrangement action) {
  const Map<std::string_view> done{{"pin", "Pinned"},        {"unpin", "Unpinned"},
                                   {"settle", "Settled"},    {"unsettle", "Unsettled"},
                                   {"archive", "Archived"},  {"unarchive", "Unarchived"},
                                   {"unsnooze", "Unsnoozed"}};
  return done.at(string(nameOf(action)));
}

template <Arrangement Action>
Exit organize(const Context& context, const OneThread& named) {
  return changeThread<ThreadOrganize>(context, {named.threadId, Action}, doneWord(Action));
}

template <Arrangement Action>
Exit organizeSeveral(const Context& context, const SeveralThreads& given) {
  if (const auto name = onlyName(given)) {
    return organize<Action>(context, {name});
  }
  T3_LET(threads, chooseThreads(context, given));
  return actOnEach(context, threads, [&](const ChosenThread& thread) -> Result<ActOutcome> {
    T3_TRY(context.call<ThreadOrganize>({thread.id, Action}));
    T3_LET(summary, context.call<ThreadSummaryRead>({thread.id}));
    return ActOutcome{summary.raw, fmt::format("{} {}.", doneWord(Action), describeThread(summary))};
  });
}

Exit renameThread(const Context& context, ThreadUpdate::Args& args) {
  args.action = TitleAction::Rename;
  return changeThread<ThreadUpdate>(context, args, "Renamed");
}

T3_RECORD(SnoozeFlags,
  (string, threadId, namesThread)
  (string, until, argument("until", "A duration like 2h, or an ISO 8601 time with Z or an offset")));

Exit snoozeThread(const Context& context, const SnoozeFlags& flags) {
  const Time now = currentTime();
  const auto duration = parseDuration(flags.until);
  const Result<Time> end = duration ? now + *duration : parseTime(flags.until);
  if (!end) {
    return invalid("\"{}\" is neither a duration nor a time. Write it like 2h, 3d or 2030-01-31T09:00:00Z.",
                   ellipsize(flags.until, 40));
  }
  if (*end <= now) {
    return invalid("{} is not in the future. Give a later time.", formatTime(*end));
  }
  return changeThread<ThreadOrganize>(context, {flags.threadId, Arrangement::Snooze, *end}, "Snoozed",
                                      " until " + formatTime(*end));
}

T3_RECORD(DeleteFlags, (SeveralThreads, threads, inlined) (bool, yes, yesFlag));

Result<> confirmDeletingAll(const vector<ChosenThread>& threads, bool areFiltered) {
  if (!canAsk()) {
    return areFiltered ? invalid("The filter fits {}. To delete for good, add --yes; `t3 ls` with that "
                                 "filter lists them.",
                                 counted(threads.size(), "thread"))
                       : Result<>();
  }
  for (const ChosenThread& thread : threads) {
    printNote("{}  {}", shortId(thread.id), thread.title);
  }
  return agrees(fmt::format("Delete {} for good, with their tasks and checkpoints?",
                            counted(threads.size(), "thread")))
             ? Result<>()
             : invalid("Nothing was deleted. Answer y, or add --yes, to go ahead.");
}

Exit deleteThreads(const Context& context, const DeleteFlags& flags) {
  T3_LET(threads, chooseThreads(context, flags.threads));
  const auto describe = [](const ChosenThread& thread) {
    return fmt::format("thread {} ({})", thread.id, thread.title);
  };
  const auto remove = [&](const ChosenThread& thread) -> Result<ActOutcome> {
    T3_TRY(context.call<ThreadDelete>({thread.id}));
    return ActOutcome{{{"threadId", thread.id}, {"deleted", true}},
                      fmt::format("Deleted {}.", describe(thread))};
  };
  if (!onlyName(flags.threads)) {
    T3_TRY(flags.yes || threads.empty() ? Result<>()
                                        : confirmDeletingAll(threads, flags.threads.names.empty()));
    return actOnEach(context, threads, remove);
  }
  const ChosenThread& thread = threads.front();
  T3_TRY(flags.yes ? Result<>() : confirmDeletion(context, {thread.id}, "Delete " + describe(thread) + "?"));
  T3_LET(outcome, remove(thread));
  return context.report(outcome.json, outcome.line);
}

Exit chooseRecovery(const Context& context, const ThreadLimitRecovery::Args& args) {
  T3_LET(result, context.call<ThreadLimitRecovery>(args));
  const auto& recovery = result.limitRecovery;
  context.report(result.raw, recovery ? describeLimit(recovery->resetAt, recovery)
                                      : "The thread is not set to resume or snooze at a usage limit.");
  if (recovery && recovery->autoResume) {
    warnIfNoDaemon(context);
  }
  return {};
}

void printAllowed(const Context& /*context*/, const ThreadAllowHost::Result& allowed) {
  const bool isLocal = allowed.host.starts_with("localhost:") || allowed.host.starts_with("127.0.0.1:");
  printLine("The thread may reach {}. {} to try again.", allowed.host,
            isLocal ? "Stop it, so that its agent starts anew, and send it a message" : "Send it a message");
}

Exit shareThread(const Context& context, const ThreadShare::Args& args) {
  T3_LET(share, context.callOnce<ThreadShare>(args));
  context.report(share.raw, share.url);
  printNote("It shows the conversation and the commands' output to one browser, until {}.",
            formatTime(share.expiresAt));
  printWarnings(share.raw);
  return {};
}

void printUnshared(const Context& /*context*/, const Acknowledged& /*result*/) {
  printLine("The thread is not shared.");
}

template <Arrangement Action>
Command organizing(std::string_view name, std::string_view summary) {
  return command<ThreadOrganize, organize<Action>>(name, summary);
}

} // namespace

Commands threadLifeCommands() {
  return {
      command<ThreadUpdate, renameThread>("thread rename", "Change a thread's title"),
      organizing<Arrangement::Pin>("thread pin", "Pin a thread"),
      organizing<Arrangement::Unpin>("thread unpin", "Take a thread's pin away"),
      command<ThreadOrganize, snoozeThread>("thread snooze", "Put a thread aside until a time"),
      organizing<Arrangement::Unsnooze>("thread unsnooze", "End a snooze early"),
      command<ThreadOrganize, organizeSeveral<Arrangement::Settle>>("thread settle",
                                                                    "Mark threads as dealt with"),
      organizing<Arrangement::Unsettle>("thread unsettle", "Mark a thread as open again"),
      command<ThreadOrganize, organizeSeveral<Arrangement::Archive>>(
          "thread archive", "Stop threads, and move them to the archive"),
      organizing<Arrangement::Unarchive>("thread unarchive", "Bring a thread back from the archive"),
      command<deleteThreads>("thread delete", "Stop threads, and delete their conversations for good"),
      command<ThreadLimitRecovery, chooseRecovery>("thread limit",
                                                   "Say what a thread does when its usage limit lifts"),
      printing<ThreadAllowHost, printAllowed>("thread allow", "Let a thread's sandbox reach a host"),
      command<shareThread>("thread share", "Print a link by which one guest can watch a thread for a day"),
      printing<ThreadUnshare, printUnshared>("thread unshare", "End a thread's guest link"),
  };
}

} // namespace t3::cli
