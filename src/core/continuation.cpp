// Runs that a stop of the daemon or a reboot cuts off, and the runs that go on with them.

#include "step.hpp"

#include "t3/base/hash.hpp"

namespace t3::core {
namespace {

constexpr std::int64_t maxRecoveries = 3;

constexpr std::string_view cutOffText =
    "From t3, not from the user: a restart cut off your last turn. Carry on where you left off. Commands "
    "that "
    "were running have ended, so look at what was done before you repeat anything.";

constexpr std::string_view lostWorkText =
    " Your subagents, monitors and background jobs were lost with it; start again those that you still need.";

std::string giveUpText() {
  return fmt::format("This turn has been cut off and continued {} times, the limit. Send a message to go on.",
                     maxRecoveries);
}

} // namespace

RunId successorOf(const RunId& id) {
  return {derivedId("after " + id.value)};
}

bool Step::mayContinue() const {
  return context_.continuesAfterRestart && state_.activeRun->recoveries < maxRecoveries &&
         state_.pendingRequests.empty() && !control_.paused && !thread_.archivedAt && !thread_.deletedAt &&
         !thread_.settledAt && thread_.snoozedUntil <= context_.now;
}

Unfinished Step::markContinued() {
  Run& run = *state_.activeRun;
  run.continued = true;
  std::string text(cutOffText);
  text += thread_.pendingBackgroundTasks.empty() ? "" : lostWorkText;
  return {run.id, std::move(text), run.outputSchema, run.recoveries + 1, run.interactionMode};
}

Result<> Step::apply(DaemonStopping /*input*/) {
  if (control_.remote) {
    return {};
  }
  const auto& pending = control_.interruption;
  stopPreparing();
  finishWaiting();
  const bool hasTurn = state_.activeRun.has_value();
  accountForBackground();
  // A run that a person has stopped keeps that cause.
  if (!state_.activeRun || (pending && !pending->restartWith)) {
    stopAgent();
    return {};
  }
  if (context_.continuesAfterRestart && state_.activeRun->message && !pending) {
    // Its agent has not had the prompt, so it only has to wait.
    stopAgent();
    requeue();
    return {};
  }
  auto continuation = mayContinue() ? std::optional(markContinued()) : std::nullopt;
  Failure cause{FailureCode::DaemonStopped,
                "The daemon was stopped. " + (continuation ? "The turn goes on when it starts again."
                                              : state_.activeRun->recoveries >= maxRecoveries
                                                  ? giveUpText()
                                                  : "Send a message to go on.")};
  hasTurn ? interrupt({.cause = std::move(cause)}) : stopIdleAgent(std::move(cause));
  control_.continuation = std::move(continuation);
  return {};
}

/// Ends the active run, if its agent was lost in mid-turn. Call it before the agent's requests are closed.
bool Step::continueLostRun(const AgentExited& exit) {
  const auto& run = state_.activeRun;
  if (exit.cause.code != FailureCode::AgentLost || !run || run->status != RunStatus::Running ||
      control_.interruption) {
    return false;
  }
  const bool isAnswered = run->selfStarted || run->replyItem || run->usedTools ||
                          state_.openItems.size() > control_.pendingMessages.size();
  if (exit.mayLackInput && !isAnswered) {
    endRun(RunStatus::Failed,
           Failure{
               FailureCode::DeliveryUncertain,
               "The agent vanished, as in a reboot, just as it was sent the message, and may or may not have "
               "begun on it. Look at the workspace, then send the message again."});
  } else if (mayContinue()) {
    if (exit.mayLackInput && control_.pendingMessages.empty()) {
      on(Notice{"The last answer may not have reached the agent. It is not sent again."});
    }
    control_.continuation = markContinued();
    endRun(RunStatus::Interrupted,
           Failure{FailureCode::AgentLost, "The agent's process vanished, as in a "
                                           "reboot. The next run goes on with its turn."});
  } else if (run->recoveries >= maxRecoveries) {
    endRun(RunStatus::Failed,
           Failure{FailureCode::AgentLost, "The agent's process vanished. " + giveUpText()});
  }
  return !run || run->status != RunStatus::Running;
}

void Step::beginContinuation() {
  if (!control_.continuation || state_.activeRun) {
    return;
  }
  Unfinished unfinished = *std::exchange(control_.continuation, std::nullopt);
  dirty_ = true;
  if (context_.continuesAfterRestart && thread_.snoozedUntil <= context_.now) {
    addSuccessor(std::move(unfinished), false);
  }
}

/// It goes ahead of all that is queued.
void Step::addSuccessor(Unfinished unfinished, bool unprompted) {
  const RunId id = successorOf(unfinished.runId);
  const auto earlier = unannounced_;
  addRun({.id = {derivedId("message " + id.value)},
          .text = std::move(unfinished.text),
          .origin = {CreatedBy::System, CreationSource::Server},
          .unprompted = unprompted},
         false, id);
  state_.queue.back().outputSchema = std::move(unfinished.outputSchema);
  state_.queue.back().recoveries = unfinished.recoveries;
  if (unfinished.interactionMode == InteractionMode::Plan) {
    state_.queue.back().interactionMode = InteractionMode::Plan;
  }
  emit(state_.queue.back());
  unannounced_ = earlier;
  moveQueued(state_.queue.size() - 1, 0);
}

} // namespace t3::core
