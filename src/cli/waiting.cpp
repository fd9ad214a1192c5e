#include "waiting.hpp"

#include "asking.hpp"
#include "inbox.hpp"
#include "output.hpp"
#include "run_display.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"

namespace t3::cli {
namespace {

/// The exit code, once there is no more to wait for.
std::optional<ExitCode> verdict(const RunState& state) {
  if (state.status == "completed" || state.status == "idle") {
    return ExitCode::Success;
  }
  if (state.finished) {
    return ExitCode::Failure;
  }
  if (!state.pendingRequests.empty() || (state.queueHeld && state.status == "queued")) {
    return ExitCode::NeedsPerson;
  }
  return std::nullopt;
}

/// The state as seen from the thread whose request is first, which may be a task's.
RunState ofFirstAsker(const RunState& state) {
  const PendingRequest& first = state.pendingRequests.front();
  return first.threadId == state.threadId ? state
                                          : RunState{.threadId = first.threadId, .pendingRequests = {first}};
}

/// The last state that was seen.
Result<RunState> watch(const Context& context, const WatchTarget& target, const Waiting& waiting) {
  std::optional<Transcript> transcript;
  std::optional<ProgressLine> progress;
  if (waiting.follow) {
    transcript.emplace(context.json ? stderr : stdout);
  } else if (ProgressLine::possible()) {
    progress.emplace();
  }
  Context limited = context;
  limited.deadline = waiting.timeout ? Deadline(Clock::now() + *waiting.timeout) : std::nullopt;
  RunWatcher watcher(limited, target, transcript || progress);
  RunState state{.threadId = target.threadId, .runId = target.runId, .status = "unknown"};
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
    const Json resume{{"threadId", state.threadId}, {"action", "resume"}};
    printNote("The message is queued, and a stop holds the queue. Release it with:");
    printNote("  " + context.suggest({"call", "t3_queue", dumpJson(resume)}));
  }
  for (const PendingRequest& request : state.pendingRequests) {
    const char* asker = request.threadId == state.threadId ? "The agent" : "A delegated task";
    if (context.environment) {
      writeText(stderr, fmt::format("{} waits for an answer on that machine; `t3 inbox` there has it:\n{}",
                                    asker, quotedLines(request.text)));
      continue;
    }
    if (const auto secret = findSecretRequest(context, request.requestId).value_or(std::nullopt)) {
      writeText(stderr, fmt::format("{} asks for a secret:\n{}{}", asker, describeSecret(secret->second),
                                    secretHints(context, request.requestId, secret->second)));
      continue;
    }
    const auto questions = questionsOf(context, state.threadId, request);
    if (!questions) {
      printNote(questions.error().message);
      continue;
    }
    writeText(stderr, fmt::format("{} {}:\n{}{}", asker, questions->empty() ? "needs approval" : "asks",
                                  describeRequest(request.text, *questions),
                                  requestHints(context, request.requestId, *questions)));
  }
}

void explainPlan(const Context& context, const RunState& state) {
  const Json thread =
      context.call("thread_status", {{"threadId", state.threadId}}, WithoutDaemon::UseStore).value_or(Json());
  if (textAt(thread, "explanation") == "has a plan" && textAt(thread, "latestRunId") == *state.runId) {
    writeText(stderr, "The plan is carried out once it is approved.\n" + planHints(context, *state.runId));
  }
}

void explainLimit(const Context& context, const RunState& state) {
  const Json thread =
      context.call("thread_status", {{"threadId", state.threadId}}, WithoutDaemon::UseStore).value_or(Json());
  const Json& recovery = member(thread, "limitRecovery");
  if (const auto resetAt = optionalTextAt(state.failure, "resetAt")) {
    writeText(stderr,
              describeLimit(*resetAt, recovery) + '\n' + limitHint(context, state.threadId, recovery));
  }
}

void explain(const Context& context, const RunState& state, ExitCode code) {
  if (code == ExitCode::NeedsPerson) {
    explainWaiting(context, state);
  } else if (code == ExitCode::TimedOut) {
    printNote(fmt::format("The timeout ran out; the work goes on. Wait again with `{}`.",
                          context.suggest({"thread", "wait", state.threadId})));
  } else if (state.status == "rolled_back") {
    printNote(fmt::format("The run was reverted. Until the next turn, `{}` brings it back.",
                          context.suggest({"thread", "revert", state.threadId, "--undo"})));
  } else if (code == ExitCode::Failure) {
    printNote(fmt::format("Run {}: {}", state.status,
                          state.error.value_or("it has no reply. Send the message again.")));
    if (textAt(state.failure, "code") == "usage_limit") {
      explainLimit(context, state);
    }
  } else if (!state.runId) {
    printNote("The thread has had no run, so there is nothing to wait for.");
  } else if (!state.verification.is_null()) {
    printNote(fmt::format("The {}.", describeCheck(state.verification)));
  } else {
    explainPlan(context, state);
  }
  if (code == ExitCode::Success || code == ExitCode::Failure) {
    writeText(stderr, listEdits(state.verification));
  }
}

Json describeOutcome(const RunState& state, ExitCode code) {
  Json outcome{
      {"threadId", state.threadId},   {"runId", encode(state.runId)},       {"status", state.status},
      {"reply", encode(state.reply)}, {"error", encode(state.error)},       {"failure", state.failure},
      {"usage", state.usage},         {"verification", state.verification}, {"workspace", state.workspace}};
  if (!state.warnings.empty()) {
    outcome["warnings"] = state.warnings;
  }
  if (!state.output.is_null()) {
    outcome["output"] = state.output;
  }
  if (code == ExitCode::NeedsPerson) {
    outcome["status"] = "waiting";
    outcome["pendingRequests"] = encode(state.pendingRequests);
  } else if (state.status == "waiting") {
    // To a script that word means that a person is needed, and this run only waits for its check or
    // checkpoint.
    outcome["status"] = "running";
  }
  return outcome;
}

} // namespace

void WaitOptions::declare(Parser& parser) {
  parser.flag("--wait", wait, "Wait for the run, and print its reply");
  parser.flag("--follow", follow, "Wait, and show the turn as it happens");
  declareTimeout(parser);
}

void WaitOptions::declareTimeout(Parser& parser) {
  parser.option("--timeout DURATION", timeout,
                "Stop waiting after, say, 90s or 15m (exit 3); the work goes on");
}

Result<std::optional<Waiting>> WaitOptions::check() const {
  Waiting waiting{.follow = follow};
  if (timeout) {
    T3_LET(duration, parseDuration(*timeout));
    waiting.timeout = duration;
  }
  if (wait || follow) {
    return waiting;
  }
  if (timeout) {
    return invalid("--timeout limits the wait, not the work. Add --wait or --follow, or leave it out.");
  }
  return std::nullopt;
}

Result<ExitCode> waitForRun(const Context& context, const WatchTarget& target, const Waiting& waiting) {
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
  printWarnings({{"warnings", state.warnings}});
  explain(context, state, code);
  return code;
}

} // namespace t3::cli
