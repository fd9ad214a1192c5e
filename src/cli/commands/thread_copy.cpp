// Conversations that exist: new threads from them, and a thread's own in its provider's terminal interface.

#include "../command.hpp"
#include "../input.hpp"
#include "../launch_flags.hpp"
#include "../waiting.hpp"

#include "t3/contract/agent_cli.hpp"
#include "t3/contract/launches.hpp"
#include "t3/contract/thread_reads.hpp"
#include "t3/engine/takeovers.hpp"
#include "t3/process/foreground.hpp"

namespace t3::cli {
namespace {

/// The most that `conversation_list` gives, since t3d's own count against it.
constexpr Int maxConversations = 500;

T3_RECORD(ForkFlags,
  (ThreadTransfer::Args, args, inlined)
  (optional<string>, run, flag("--run ID", "The last run to copy (default: the latest that has ended)"))
  (ModelFlags, model, inlined));

/// Only a recent one is found by the start of its id.
Result<core::RunId> findRun(const Context& context, const optional<string>& threadId, const string& id) {
  T3_LET(read, context.call<ThreadRead>({.threadId = threadId, .limit = 1, .runLimit = 50}));
  std::erase_if(read.recentRuns, [&](const RunView& run) { return !run.runId.value.starts_with(id); });
  if (read.recentRuns.size() > 1) {
    return invalid("Several runs start with \"{}\". Give more of the id.", id);
  }
  return read.recentRuns.empty() ? core::RunId{id} : read.recentRuns.front().runId;
}

Exit forkThread(const Context& context, ForkFlags& flags) {
  T3_LET(model, modelOf(flags.model));
  flags.args.action = TransferAction::Fork;
  flags.args.modelSelection = model;
  if (flags.run) {
    T3_LET(runId, findRun(context, flags.args.threadId, *flags.run));
    flags.args.sourcePoint = SourcePoint{SourceType::Run, runId};
  }
  T3_LET(forked, context.callOnce<ThreadTransfer>(flags.args));
  T3_LET(summary, context.call<ThreadSummaryRead>({forked.targetThreadId}));
  return context.report(summary.raw, summary.outline.threadId.value);
}

T3_RECORD(ImportFlags,
  (ConversationImport::Args, args, inlined) (bool, all, flag("--all", "Also list those that have a thread")));

void printImportable(const ConversationView& view) {
  const auto& found = view.conversation;
  printLine("{}  {:<11}  {}", found.nativeId, view.providerInstanceId, found.title);
  printLine("  {}{}{}", found.updatedAt ? formatTime(*found.updatedAt) + "  " : "", found.cwd,
            view.threadId ? "  thread " + view.threadId->value : "");
}

Exit listConversations(const Context& context, const ImportFlags& flags) {
  T3_LET(found, context.call<ConversationList>({flags.args.instanceId, flags.args.cwd, maxConversations}));
  printWarnings(found.raw);
  std::erase_if(found.conversations,
                [&](const ConversationView& view) { return !flags.all && view.threadId; });
  context.list(encode(found.conversations), found.conversations, printImportable,
               "There is no conversation to import.");
  if (!context.json && !found.conversations.empty()) {
    printNote("Make a thread of one with `t3 thread import <id>`.");
  }
  return {};
}

Exit importConversation(const Context& context, ImportFlags& flags) {
  T3_LET(cwd, existingPath("."));
  flags.args.cwd = cwd.string();
  if (flags.args.nativeId.empty()) {
    return listConversations(context, flags);
  }
  if (flags.all) {
    return invalid("--all is for the list, and imports nothing. Leave out either it or the id.");
  }
  flags.args.variables = variablesToPass(context);
  T3_LET(adopted, context.callOnce<ConversationImport>(flags.args));
  if (adopted.alreadyImported) {
    printNote("That conversation already has a thread.");
  }
  return context.report(adopted.raw, adopted.thread.outline.threadId.value);
}

process::Environment terminalVariables() {
  process::Environment variables = process::currentEnvironment();
  std::erase_if(variables, [](const auto& each) {
    return std::ranges::none_of(
        std::array{"TERM", "COLORTERM", "NO_COLOR", "LANG", "LC_", "EDITOR", "VISUAL"},
        [&](const char* start) { return each.first.starts_with(start); });
  });
  return variables;
}

/// The daemon takes the thread back once the lock is free, however this ends.
Result<WatchTarget> runAttached(const Context& context, const OneThread& named) {
  const string id = randomUuid();
  const Path lockFile = engine::takeoverLockOf(context.layout, id);
  T3_TRY(context.reach(Needs::LastingDaemon));
  const auto lock = process::holdLock(lockFile);
  if (!lock) {
    return std::unexpected(lock.error());
  }
  const auto taken = context.call<ThreadAttach>({named.threadId, id, terminalVariables()});
  const auto status = taken ? process::runInForeground({taken->argv, taken->cwd, taken->environment})
                            : std::unexpected(taken.error());
  removeAll(lockFile);
  T3_TRY(status);
  if (!status->succeeded()) {
    printNote("The agent {}.", process::describe(*status));
  }
  return WatchTarget{taken->threadId.value, taken->runId};
}

Exit attachThread(const Context& context, const OneThread& named) {
  if (!isTerminal(stdin) || !isTerminal(stdout) || context.json) {
    return invalid(
        "`t3 thread attach` needs a terminal, and prints no JSON. In a script, use `t3 thread send`.");
  }
  T3_LET(target, runAttached(context, named));
  printNote("Taking in the new turns. The thread's checkpoint and check follow, also if you press Ctrl-C.");
  T3_TRY(context.reach(Needs::LastingDaemon));
  return waitForRun(context, target, {.wait = true});
}

} // namespace

Commands threadCopyCommands() {
  return {
      command<ThreadTransfer, forkThread>("thread fork", "Copy a thread's conversation into a new thread"),
      command<importConversation>("thread import", "List the conversations begun outside t3d, or adopt one"),
      command<attachThread>("thread attach", "Go on with a thread in its agent's own terminal interface"),
  };
}

} // namespace t3::cli
