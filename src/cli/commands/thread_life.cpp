// A thread's title, place in the list, limits, guests and end.

#include "../asking.hpp"
#include "../command.hpp"
#include "../inbox.hpp"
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

template <Arrangement Action>
Exit organize(const Context& context, const OneThread& named) {
  const Map<std::string_view> done{{"pin", "Pinned"},        {"unpin", "Unpinned"},
                                   {"settle", "Settled"},    {"unsettle", "Unsettled"},
                                   {"archive", "Archived"},  {"unarchive", "Unarchived"},
                                   {"unsnooze", "Unsnoozed"}};
  return changeThread<ThreadOrganize>(context, {named.threadId, Action}, done.at(string(nameOf(Action))));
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

T3_RECORD(DeleteFlags, (string, threadId, namesThread) (bool, yes, yesFlag));

Exit deleteThread(const Context& context, const DeleteFlags& flags) {
  T3_LET(summary, context.call<ThreadSummaryRead>({flags.threadId}));
  const string& id = summary.outline.threadId.value;
  T3_TRY(flags.yes ? Result<>() : confirmDeletion(context, {id}, "Delete " + describeThread(summary) + "?"));
  T3_TRY(context.call<ThreadDelete>({id}));
  return context.report({{"threadId", id}, {"deleted", true}},
                        fmt::format("Deleted {}.", describeThread(summary)));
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
      organizing<Arrangement::Settle>("thread settle", "Mark a thread as dealt with"),
      organizing<Arrangement::Unsettle>("thread unsettle", "Mark a thread as open again"),
      organizing<Arrangement::Archive>("thread archive", "Stop a thread, and move it to the archive"),
      organizing<Arrangement::Unarchive>("thread unarchive", "Bring a thread back from the archive"),
      command<deleteThread>("thread delete", "Stop a thread, and delete its conversation for good"),
      command<ThreadLimitRecovery, chooseRecovery>("thread limit",
                                                   "Say what a thread does when its usage limit lifts"),
      printing<ThreadAllowHost, printAllowed>("thread allow", "Let a thread's sandbox reach a host"),
      command<shareThread>("thread share", "Print a link by which one guest can watch a thread for a day"),
      printing<ThreadUnshare, printUnshared>("thread unshare", "End a thread's guest link"),
  };
}

} // namespace t3::cli
