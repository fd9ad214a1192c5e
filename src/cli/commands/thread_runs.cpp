// `t3 thread send`, `wait`, `watch` and `stop`.

#include "../input.hpp"
#include "../lookup.hpp"
#include "../message_options.hpp"
#include "../output.hpp"
#include "../waiting.hpp"
#include "commands.hpp"

namespace t3::cli {
namespace {

/// Well past the 5 s that a stop may take.
constexpr std::chrono::seconds stopTimeout(20);

struct SendOptions {
  std::string thread;
  std::string message;
  bool steer = false;
  bool restart = false;
  ModelOptions model;
  ModeOptions modes;
  AttachOptions attach;
  SchemaOption schema;
  std::optional<std::string> key;
  WaitOptions wait;
};

Result<ExitCode> sendMessage(const Context& context, const SendOptions& options) {
  T3_LET(waiting, options.wait.check());
  // Mode "steer" would refuse the message if the turn ended a moment before it came.
  Json arguments{{"threadId", options.thread},
                 {"mode", options.restart ? "restart"
                          : options.steer ? "auto"
                                          : "queue"}};
  Json modes = Json::object();
  T3_TRY(options.model.addTo(arguments));
  T3_TRY(options.modes.addTo(modes));
  T3_TRY(options.schema.addTo(arguments));
  if (options.steer && options.restart) {
    return invalid("--steer and --restart both say what becomes of the running turn. Keep one.");
  }
  if (options.steer && (!modes.empty() || arguments.contains("modelSelection"))) {
    return invalid("A running turn keeps its model and modes, so --steer cannot change them. Use --restart.");
  }
  T3_LET(message, readMessage(options.message));
  arguments["message"] = message;
  arguments.update(modes);
  // An unknown thread is refused before a file is stored for it.
  T3_TRY(options.attach.files.empty() ? Json() : readSummary(context, options.thread));
  T3_TRY(options.attach.upload(context, arguments));
  T3_LET(sent, context.callOnce("t3_thread_send", arguments, options.key));
  printWarnings(sent);
  if (waiting) {
    return waitForRun(context, {.threadId = textAt(sent, "threadId"), .runId = optionalTextAt(sent, "runId")},
                      *waiting);
  }
  context.report(sent, textAt(sent, "delivery") == "queued" ? "Queued." : "Sent.");
  return ExitCode::Success;
}

/// Starts a daemon for a thread that needs one, and tells how to reach the thread from here on.
Result<WatchTarget> reachThread(const Context& context, const std::string& id) {
  T3_LET(thread, findThread(context, id));
  T3_LET(summary, thread.unfinished ? Json() : readSummary(context, thread.id));
  if (!thread.unfinished && integerAt(summary, "pendingTaskCount").value_or(0) == 0) {
    return WatchTarget{.threadId = thread.id, .policy = WithoutDaemon::UseStore};
  }
  T3_LET(daemon, findDaemon(context.layout));
  if (!daemon) {
    T3_TRY(context.call("server_status", Json::object(), context.needingDaemon()));
  }
  return WatchTarget{.threadId = thread.id};
}

Result<ExitCode> parseAndWait(Parser& parser, WaitOptions options) {
  std::string thread;
  parser.argument("thread", thread, threadHelp);
  options.declareTimeout(parser);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(waiting, options.check());
    Context limited = context;
    limited.deadline = waiting->timeout ? Deadline(Clock::now() + *waiting->timeout) : std::nullopt;
    auto target = reachThread(limited, thread);
    // A daemon that does not answer now may do so before the time is up.
    if (!target && target.error().code == ErrorCode::Unavailable && !context.environment &&
        daemonPid(context.layout)) {
      printNote(target.error().message);
      target = WatchTarget{.threadId = thread};
      if (limited.deadline) {
        waiting->timeout = std::chrono::ceil<Duration>(*limited.deadline - Clock::now());
      }
    }
    T3_TRY(target);
    return waitForRun(context, *target, *waiting);
  });
}

/// The run's last status.
Result<std::string> awaitEnd(const Context& context, const WatchTarget& target) {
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

Result<ExitCode> stopThread(const Context& context, const std::string& id) {
  T3_LET(target, reachThread(context, id));
  T3_LET(result, context.callRetrying("t3_thread_interrupt", {{"threadId", target.threadId}, {"stop", true}},
                                      target.policy));
  const bool wasRunning = textAt(result, "status") != "no_active_run";
  if (textAt(result, "status") == "interrupt_requested") {
    target.runId = optionalTextAt(result, "runId");
    T3_LET(status, awaitEnd(context, target));
    result["status"] = status;
  }
  const bool endedAgent = flagAt(result, "endedIdleAgent");
  if (endedAgent && target.policy == WithoutDaemon::UseStore) {
    // Only a daemon can reach that agent.
    T3_TRY(context.call("server_status", Json::object(), context.needingDaemon()));
  }
  context.report(result, wasRunning ? "Stopped."
                         : endedAgent
                             ? "No turn was running. Ended the idle agent, and what it had left running."
                             : "Nothing was running.");
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> threadSendCommand(Parser& parser) {
  SendOptions options;
  parser.argument("thread", options.thread, threadHelp);
  parser.argument("message", options.message, "The text, or - for stdin");
  parser.flag("--steer", options.steer, "Join the running turn instead of waiting for its end");
  parser.flag("--restart", options.restart, "End the running turn, and start again with this message");
  options.attach.declare(parser);
  options.model.declare(parser);
  options.modes.declare(parser);
  parser.flag("--build", options.modes.build, "Leave plan mode");
  parser.option("--key KEY", options.key, "Repeating the command with this key sends no second message");
  options.wait.declare(parser);
  options.schema.declare(parser);
  return parser.run([&](const Context& context) { return sendMessage(context, options); });
}

Result<ExitCode> threadWaitCommand(Parser& parser) {
  return parseAndWait(parser, {.wait = true});
}

Result<ExitCode> threadWatchCommand(Parser& parser) {
  return parseAndWait(parser, {.follow = true});
}

Result<ExitCode> threadStopCommand(Parser& parser) {
  std::string thread;
  parser.argument("thread", thread, threadHelp);
  return parser.run([&](const Context& context) { return stopThread(context, thread); });
}

} // namespace t3::cli
