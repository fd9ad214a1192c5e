#include "../command.hpp"
#include "../inbox.hpp"
#include "../landing.hpp"
#include "../launch_flags.hpp"
#include "../waiting.hpp"

#include "t3/contract/messages.hpp"

namespace t3::cli {
namespace {

/// Well past the 5 s that a stop may take.
constexpr std::chrono::seconds stopTimeout(20);

T3_RECORD(SendFlags,
  (ThreadSend::Args, args, inlined)
  (bool, steer, flag("--steer", "Join the running turn instead of waiting for its end"))
  (bool, restart, flag("--restart", "End the running turn, and start again with this message"))
  (vector<string>, files, attachFlag)
  (ModelFlags, model, inlined)
  (bool, plan, planFlag)
  (bool, build, buildFlag)
  (Verify, check, inlined)
  (WaitFlags, waiting, inlined));

Exit sendMessage(const Context& context, SendFlags& flags) {
  ThreadSend::Args& args = flags.args;
  T3_LET(waits, asksToWait(flags.waiting));
  T3_LET(model, modelOf(flags.model));
  T3_LET(interactionMode, interactionModeOf(flags.plan, flags.build));
  if (flags.steer && flags.restart) {
    return invalid("--steer and --restart both say what becomes of the running turn. Keep one.");
  }
  if (flags.steer && (model || interactionMode || args.runtimeMode)) {
    return invalid("A running turn keeps its model and modes, so --steer cannot change them. Use --restart.");
  }
  // Mode "steer" would refuse the message if the turn ended a moment before it came.
  args.mode = flags.restart ? core::SendMode::Restart
              : flags.steer ? core::SendMode::Auto
                            : core::SendMode::Queue;
  args.modelSelection = model;
  args.interactionMode = interactionMode;
  args.verify = onlyIf(!flags.check.command.empty(), flags.check);
  if (!flags.files.empty()) {
    // An unknown thread is refused before a file is stored for it.
    T3_TRY(context.call<ThreadSummaryRead>({args.threadId}));
    T3_LET(attachments, uploadFiles(context, flags.files));
    args.attachments = attachments;
  }
  T3_LET(sent, context.callOnce<ThreadSend>(args));
  printWarnings(sent.raw);
  if (waits) {
    return waitForRun(context, {sent.threadId.value, sent.runId}, flags.waiting);
  }
  context.report(sent.raw, sent.delivery == core::Delivery::Queued ? "Queued." : "Sent.");
  context.printNext("Follow it", {"thread", "watch", shortId(sent.threadId.value)});
  return {};
}

/// Starts a daemon for a thread with unfinished work, and tells how to reach the thread from here on.
Result<WatchTarget> reachThread(const Client& client, const OneThread& named) {
  T3_LET(read, client.call<ThreadRead>({.threadId = named.threadId, .limit = 1, .runLimit = 1}));
  const ThreadSummary& thread = read.thread.summary;
  const bool isUnfinished = read.thread.activeRunId || thread.outline.status == core::ThreadStatus::Queued ||
                            !thread.pendingBackgroundTasks.empty() || thread.pendingTaskCount > 0 ||
                            thread.state == core::WorkState::Landing;
  if (isUnfinished) {
    T3_TRY(client.reach(Needs::LastingDaemon));
  }
  return WatchTarget{thread.outline.threadId.value, {}, isUnfinished ? Needs::RunningDaemon : Needs::Store};
}

/// A landing is the end of a thread's work.
Exit alsoAwaitLanding(const Context& context, const string& id, ExitCode code, Deadline deadline) {
  if (code != ExitCode::Success) {
    return code;
  }
  const auto thread = context.call<ThreadSummaryRead>({id}, Needs::Store);
  return thread && thread->state == core::WorkState::Landing ? waitForLanding(context, {id}, deadline) : code;
}

T3_RECORD(WatchFlags, (OneThread, thread, inlined) (optional<Int>, timeout, timeoutFlag));

template <bool Follows>
Exit waitForThread(const Context& context, WatchFlags& flags) {
  Client limited = context;
  limited.deadline = deadlineIn(flags.timeout);
  auto target = reachThread(limited, flags.thread);
  // A daemon that does not answer now may do so before the time is up.
  if (!target && target.error().code == ErrorCode::Unavailable && !context.environment &&
      daemonPid(context.layout)) {
    printNote(target.error().message);
    target = WatchTarget{flags.thread.threadId.value()};
    if (limited.deadline) {
      flags.timeout = std::chrono::ceil<Duration>(*limited.deadline - Clock::now()).count();
    }
  }
  T3_TRY(target);
  T3_LET(code, waitForRun(context, *target, {.follow = Follows, .timeout = flags.timeout}));
  return alsoAwaitLanding(context, target->threadId, code, limited.deadline);
}

T3_RECORD(WaitAllFlags, (SeveralThreads, threads, inlined) (optional<Int>, timeout, timeoutFlag));

Exit waitForThreads(const Context& context, const WaitAllFlags& flags) {
  if (const auto name = onlyName(flags.threads)) {
    WatchFlags one{{name}, flags.timeout};
    return waitForThread<false>(context, one);
  }
  Context limited = context;
  limited.deadline = deadlineIn(flags.timeout);
  T3_LET(threads, chooseThreads(limited, flags.threads));
  const ExitCode code = actOnEach(context, threads, [&](const ChosenThread& thread) -> Result<ActOutcome> {
    T3_LET(target, reachThread(limited, {thread.id}));
    const auto left = limited.deadline.transform(
        [](Clock::time_point end) { return std::max<Int>((end - Clock::now()) / 1ms, 1); });
    T3_LET(outcome, awaitOutcome(context, target, left));
    T3_LET(ending, alsoAwaitLanding(context, thread.id, outcome.code, limited.deadline));
    outcome.code = ending;
    outcome.line = fmt::format("{}  {}: {}", shortId(thread.id), thread.title, outcome.line);
    return std::move(outcome);
  });
  if (code == ExitCode::NeedsPerson) {
    printNote("`{}` has the commands that answer.", context.suggest({"inbox"}));
  }
  return code;
}

/// The run's last status.
Result<core::ThreadStatus> awaitEnd(const Context& context, const WatchTarget& target) {
  RunWatcher watcher(context, target, false);
  for (const auto deadline = Clock::now() + stopTimeout; Clock::now() < deadline;) {
    T3_LET(state, watcher.next(stopTimeout));
    if (state && state->finished) {
      return state->status;
    }
  }
  return fail(ErrorCode::Unavailable, "The stop is recorded, but the run has not ended after {} s. See `{}`.",
              stopTimeout.count(), context.suggest({"status"}));
}

Result<ActOutcome> stopThread(const Context& context, const OneThread& named) {
  T3_LET(target, reachThread(context, named));
  T3_LET(result, context.callOnce<ThreadInterrupt>({.threadId = target.threadId, .stop = true}));
  if (result.status == "interrupt_requested") {
    target.runId = result.runId.optional();
    T3_LET(status, awaitEnd(context, target));
    result.raw["status"] = nameOf(status);
  }
  return ActOutcome{result.raw,
                    result.status != "no_active_run" ? "Stopped."
                    : result.endedIdleAgent == true
                        ? "No turn was running. Ended the idle agent, and what it had left running."
                        : "Nothing was running."};
}

Exit stopThreads(const Context& context, const SeveralThreads& given) {
  if (const auto name = onlyName(given)) {
    T3_LET(outcome, stopThread(context, {name}));
    return context.report(outcome.json, outcome.line);
  }
  T3_LET(threads, chooseThreads(context, given));
  return actOnEach(context, threads, [&](const ChosenThread& thread) -> Result<ActOutcome> {
    T3_LET(outcome, stopThread(context, {thread.id}));
    outcome.line = fmt::format("{}  {}: {}", shortId(thread.id), thread.title, outcome.line);
    return std::move(outcome);
  });
}

} // namespace

Commands threadRunCommands() {
  return {
      command<ThreadSend, sendMessage>("thread send", "Send a thread another message"),
      command<RunWatch, waitForThreads>(
          "thread wait", "Wait for a thread's latest run and print its reply, or wait for several"),
      command<RunWatch, waitForThread<true>>("thread watch", "Show a thread's latest run as it happens"),
      command<ThreadInterrupt, stopThreads>("thread stop",
                                            "Stop threads' agents, and hold their queued messages"),
  };
}

} // namespace t3::cli
