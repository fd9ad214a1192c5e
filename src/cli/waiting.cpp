#include "waiting.hpp"

#include "asking.hpp"
#include "inbox.hpp"
#include "run_display.hpp"

#include "t3/contract/messages.hpp"

namespace t3::cli {
namespace {

using core::ThreadStatus;

/// The exit code, once there is no more to wait for.
std::optional<ExitCode> verdict(const RunState& state) {
  if (state.status == ThreadStatus::Completed || state.status == ThreadStatus::Idle) {
    return ExitCode::Success;
  }
  if (state.finished) {
    return ExitCode::Failure;
  }
  if (!state.pendingRequests.empty() || (state.queueHeld && state.status == ThreadStatus::Queued)) {
    return ExitCode::NeedsPerson;
  }
  return std::nullopt;
}

/// The state as seen from the thread whose request is first, which may be a task's.
RunState ofFirstAsker(const RunState& state) {
  const WatchedRequest& first = state.pendingRequests.front();
  return first.threadId == state.threadId
             ? state
             : RunState{{.threadId = first.threadId, .pendingRequests = {first}}};
}

/// The last state that was seen. Its `raw` is null if none was.
Result<RunState> watch(const Context& context, const WatchTarget& target, const WaitFlags& waiting) {
  std::optional<Transcript> transcript;
  std::optional<ProgressLine> progress;
  if (waiting.follow) {
    transcript.emplace(context.json ? stderr : stdout);
  } else if (ProgressLine::possible()) {
    progress.emplace();
  }
  Client limited = context;
  limited.deadline = deadlineIn(waiting.timeout);
  RunWatcher watcher(limited, target, transcript || progress);
  RunState state{{.threadId = {target.threadId}, .runId = target.runId, .status = ThreadStatus::Queued}};
  const auto deadline = limited.deadline.value_or(Clock::time_point::max());
  do {
    T3_LET(news, watcher.next(std::chrono::ceil<Duration>(deadline - Clock::now())));
    if (news) {
      state = std::move(*news);
      if (transcript) {
        transcript->show(state);
      } else if (progress) {
        progress->show(state);
      }
    } else if (progress) {
      progress->showDaemonAway();
    }
    if (transcript && !state.pendingRequests.empty() && canAsk() && !context.environment) {
      transcript->endLine();
      T3_LET(over, askInPlace(context, ofFirstAsker(state), deadline));
      // The next state has those that still wait.
      if (over) {
        state.pendingRequests.clear();
      }
    }
  } while (!verdict(state) && Clock::now() < deadline);
  return state;
}

void explainWaiting(const Context& context, const RunState& state) {
  if (state.pendingRequests.empty()) {
    const Json resume = encodeArguments(ThreadQueue::Args{QueueAction::Resume, state.threadId.value});
    printNote("The message is queued, and a stop holds the queue. Release it with:");
    printNote("  " + context.suggest({"call", "t3_queue", dumpJson(resume)}));
  }
  for (const WatchedRequest& request : state.pendingRequests) {
    const char* asker = request.threadId == state.threadId ? "The agent" : "A delegated task";
    if (context.environment) {
      writeText(stderr, fmt::format("{} waits for an answer on that machine; `t3 inbox` there has it:\n{}",
                                    asker, quotedLines(request.text)));
      continue;
    }
    if (const auto secret = findSecretRequest(context, request.requestId.value).value_or(std::nullopt)) {
      writeText(stderr, fmt::format("{} asks for a secret:\n{}{}", asker, describeSecret(*secret->secret),
                                    secretHints(context, request.requestId.value, *secret->secret)));
      continue;
    }
    const auto questions = questionsOf(context, request);
    if (!questions) {
      printNote(questions.error().message);
      continue;
    }
    writeText(stderr, fmt::format("{} {}:\n{}{}", asker, questions->empty() ? "needs approval" : "asks",
                                  describeRequest(request.text, *questions),
                                  requestHints(context, request.requestId.value, *questions)));
  }
}

void explainPlan(const Context& context, const RunState& state) {
  const auto thread = context.call<ThreadSummaryRead>({state.threadId.value}, Needs::Store);
  if (!thread || thread->state != core::WorkState::NeedsYou || context.environment) {
    return;
  }
  const auto isPlan = [&](const InboxEntry& entry) {
    return entry.kind == EntryKind::Plan && entry.id == state.runId->value;
  };
  if (const auto inbox = readInbox(context); inbox && std::ranges::any_of(inbox->items, isPlan)) {
    writeText(stderr,
              "The plan is carried out once it is approved.\n" + planHints(context, state.runId->value));
  }
}

void explainLimit(const Context& context, const core::ThreadId& id, Time resetAt) {
  const auto thread = context.call<ThreadSummaryRead>({id.value}, Needs::Store);
  const auto recovery = thread ? thread->limitRecovery.optional() : std::nullopt;
  writeText(stderr, describeLimit(resetAt, recovery) + '\n' + limitHint(context, id, recovery));
}

void explain(const Context& context, const RunState& state, ExitCode code) {
  if (code == ExitCode::NeedsPerson) {
    explainWaiting(context, state);
  } else if (code == ExitCode::TimedOut) {
    printNote(fmt::format("The timeout ran out; the work goes on. Wait again with `{}`.",
                          context.suggest({"thread", "wait", state.threadId.value})));
  } else if (state.status == ThreadStatus::RolledBack) {
    printNote(fmt::format("The run was reverted. Until the next turn, `{}` brings it back.",
                          context.suggest({"thread", "revert", state.threadId.value, "--undo"})));
  } else if (code == ExitCode::Failure) {
    printNote(fmt::format("Run {}: {}", nameOf(state.status),
                          state.error.value_or("it has no reply. Send the message again.")));
    if (const auto& view = state.failure;
        view && view->failure.code == core::FailureCode::UsageLimit && view->failure.resetAt) {
      explainLimit(context, state.threadId, *view->failure.resetAt);
    }
  } else if (!state.runId) {
    printNote("The thread has had no run, so there is nothing to wait for.");
  } else if (state.verification) {
    printNote(fmt::format("The {}.", describeCheck(state.verification)));
  } else {
    explainPlan(context, state);
  }
  if (code == ExitCode::Success || code == ExitCode::Failure) {
    writeText(stderr, listEdits(state.verification));
  }
}

Json describeOutcome(const RunState& state, ExitCode code) {
  Json outcome{{"threadId", state.threadId.value},
               {"runId", encode(state.runId)},
               {"status", state.raw.is_null() ? "unknown" : nameOf(state.status)},
               {"error", encode(state.error)}};
  for (const char* key : {"reply", "failure", "usage", "verification", "workspace"}) {
    outcome[key] = member(state.raw, key);
  }
  if (!state.warnings.empty()) {
    outcome["warnings"] = state.warnings;
  }
  if (!state.output.is_null()) {
    outcome["output"] = state.output;
  }
  if (code == ExitCode::NeedsPerson) {
    outcome["status"] = "waiting";
    outcome["pendingRequests"] = encode(state.pendingRequests);
  } else if (state.status == ThreadStatus::Waiting) {
    // To a script that word means that a person is needed, and this run only waits for its check or
    // checkpoint.
    outcome["status"] = "running";
  }
  return outcome;
}

} // namespace

Result<bool> asksToWait(const WaitFlags& flags) {
  if (flags.timeout && !flags.wait && !flags.follow) {
    return invalid("--timeout limits the wait, not the work. Add --wait or --follow, or leave it out.");
  }
  return flags.wait || flags.follow;
}

Deadline deadlineIn(optional<Int> timeoutMs) {
  return timeoutMs ? Deadline(Clock::now() + Duration(*timeoutMs)) : std::nullopt;
}

Exit waitForRun(const Context& context, const WatchTarget& target, const WaitFlags& waiting) {
  T3_LET(state, watch(context, target, waiting));
  const ExitCode code = verdict(state).value_or(ExitCode::TimedOut);
  if (context.json) {
    Json outcome = describeOutcome(state, code);
    if (context.environment) {
      outcome["environmentId"] = *context.environment;
    }
    printJson(outcome);
  } else if (state.reply && !waiting.follow) {
    printText(*state.reply);
  }
  printWarnings(state.raw);
  explain(context, state, code);
  if (code == ExitCode::Success && state.workspace.changed.files > 0) {
    context.printNext("Read its change", {"thread", "diff", shortId(state.threadId.value)});
  }
  return code;
}

Result<ActOutcome> awaitOutcome(const Context& context, const WatchTarget& target, optional<Int> timeoutMs) {
  T3_LET(state, watch(context, target, {.timeout = timeoutMs}));
  const ExitCode code = verdict(state).value_or(ExitCode::TimedOut);
  Json outcome = describeOutcome(state, code);
  string line = code == ExitCode::NeedsPerson
                    ? "needs you"
                    : textAt(outcome, "status") + (state.error ? ". " + *state.error : "");
  return ActOutcome{std::move(outcome), std::move(line), code};
}

} // namespace t3::cli
