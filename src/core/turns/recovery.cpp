#include "../step.hpp"

#include "t3/base/hash.hpp"

namespace t3::core {
namespace {

constexpr std::int64_t maxRecoveries = 3;

constexpr std::string_view cutOffText =
    "From t3, not from the user: a restart cut off your last turn. Carry on where you left off. Commands "
    "that were running have ended, so look at what was done before you repeat anything.";

constexpr std::string_view lostWorkText =
    " Your subagents, monitors and background jobs were lost with it; start again those that you still need.";

constexpr std::int64_t maxFruitlessResumes = 5;
constexpr Duration staleReset = std::chrono::hours(24);

constexpr std::string_view resumeText = "From t3, not from the user: the usage limit that ended your last "
                                        "turn has lifted. Carry on where you left off.";

constexpr std::string_view takeOverText =
    "From t3, not from the user: the agent that was working in this thread has reached its usage limit, and "
    "you take over. Look at what is done already, then finish what the user last asked for.";

std::string giveUpText() {
  return fmt::format("This turn has been cut off and continued {} times, the limit. Send a message to go on.",
                     maxRecoveries);
}

} // namespace

RunId successorOf(const RunId& id) {
  return {derivedId("after " + id.value)};
}

bool Recovery::mayContinue() const {
  return context_.continuesAfterRestart && run_->recoveries < maxRecoveries &&
         state_.pendingRequests.empty() && !control_.paused && !thread_.archivedAt && !thread_.deletedAt &&
         !thread_.settledAt && thread_.snoozedUntil <= context_.now;
}

Unfinished Recovery::markContinued() {
  step_.turns.active().continued = true;
  return {run_->id, fmt::format("{}{}", cutOffText, hasBackground() ? lostWorkText : ""), run_->outputSchema,
          run_->recoveries + 1, run_->interactionMode};
}

void Recovery::apply(DaemonStopping /*input*/) {
  if (control_.remote) {
    return;
  }
  const auto& pending = control_.interruption;
  step_.scripts.stopAll(ScriptStop::DaemonStopped);
  step_.workspace.stopPreparing();
  // A person's terminal does not end with the daemon.
  if (control_.takeover) {
    return;
  }
  step_.turns.finishWaiting();
  const bool hasTurn = run_.has_value();
  step_.turns.coverBackground();
  // A run that a person has stopped keeps that cause.
  if (!run_ || (pending && !pending->restartWith)) {
    step_.agents.stop();
    return;
  }
  if (context_.continuesAfterRestart && run_->message && !pending) {
    // Its agent has not had the prompt, so it only has to wait.
    step_.agents.stop();
    step_.turns.requeue();
    return;
  }
  auto continuation = mayContinue() ? std::optional(markContinued()) : std::nullopt;
  const std::string next = continuation                        ? "The turn goes on when it starts again."
                           : run_->recoveries >= maxRecoveries ? giveUpText()
                                                               : "Send a message to go on.";
  const Failure cause{FailureCode::DaemonStopped, "The daemon was stopped. " + next};
  hasTurn ? step_.turns.interrupt({cause}) : step_.turns.stopIdle(cause);
  continuation_ = std::move(continuation);
}

/// Ends the active run, if its agent was lost in mid-turn. Call it before the agent's requests are closed.
bool Recovery::endLostRun(const AgentExited& exit) {
  if (exit.cause.code != FailureCode::AgentLost || !runIs(RunStatus::Running) || control_.interruption) {
    return false;
  }
  const bool isAnswered = run_->selfStarted || run_->replyItem || run_->usedTools ||
                          state_.openItems.size() > control_.pendingMessages.size();
  if (exit.mayLackInput && !isAnswered) {
    step_.turns.fail(FailureCode::DeliveryUncertain,
                     "The agent vanished, as in a reboot, just as it was sent the message, and may or may "
                     "not have begun on it. Look at the workspace, then send the message again.");
  } else if (mayContinue()) {
    if (exit.mayLackInput && control_.pendingMessages.empty()) {
      notice("The last answer may not have reached the agent. It is not sent again.");
    }
    continuation_ = markContinued();
    step_.turns.end(RunStatus::Interrupted,
                    Failure{FailureCode::AgentLost, "The agent's process vanished, as in a "
                                                    "reboot. The next run goes on with its turn."});
  } else if (run_->recoveries >= maxRecoveries) {
    step_.turns.fail(FailureCode::AgentLost, "The agent's process vanished. " + giveUpText());
  }
  return !runIs(RunStatus::Running);
}

void Recovery::beginContinuation() {
  if (continuation_ && !run_) {
    if (context_.continuesAfterRestart && thread_.snoozedUntil <= context_.now) {
      addSuccessor(*continuation_, false);
    }
    dropContinuation();
  }
}

void Recovery::addSuccessor(Unfinished unfinished, bool unprompted) {
  const RunId id = successorOf(unfinished.runId);
  const bool plans = unfinished.interactionMode == InteractionMode::Plan;
  step_.queue.insertNew({.id = id,
                         .interactionMode = plans ? unfinished.interactionMode : std::nullopt,
                         .message = Message{.id = {derivedId("message " + id.value)},
                                            .text = std::move(unfinished.text),
                                            .origin = {CreatedBy::System, CreationSource::Server},
                                            .unprompted = unprompted},
                         .outputSchema = std::move(unfinished.outputSchema),
                         .recoveries = unfinished.recoveries});
}

std::optional<Time> resumeTime(const Thread& thread) {
  const auto& recovery = thread.limitRecovery;
  if (!recovery || !recovery->autoResume || thread.pendingRuntimeRequest) {
    return std::nullopt;
  }
  return std::max(recovery->resetAt, thread.snoozedUntil.value_or(Time{}));
}

/// Whether the next run must wait, because another run has met its provider's limit. A message that was sent
/// after that does not wait, since the limit may have been raised.
bool Recovery::holdForLimit(const Run* next) {
  const std::string instanceId = next != nullptr ? next->modelSelection.instanceId : "";
  const auto known = next != nullptr ? context_.limitOf(instanceId) : std::nullopt;
  auto hold = known ? known : hold_;
  if (hold && (hold->instanceId != instanceId || hold->until <= context_.now ||
               thread_.latestUserMessageAt.value_or(Time{}) > hold->since ||
               (context_.fallback && context_.fallback({instanceId})))) {
    hold.reset();
  }
  dirty_ |= std::exchange(hold_, hold) != hold;
  return hold.has_value();
}

void Recovery::failOrFallBack(Failure failure) {
  if (failure.code == FailureCode::UsageLimit) {
    addEffect(NoteLimit{run_->modelSelection.instanceId, failure.resetAt});
  }
  const bool isLimit = failure.code == FailureCode::UsageLimit || failure.code == FailureCode::RateLimited ||
                       failure.code == FailureCode::NoCredit;
  if (!isLimit || !fallBack(failure)) {
    step_.turns.end(RunStatus::Failed, std::move(failure));
  }
}

bool Recovery::fallBack(const Failure& failure) {
  Run& run = step_.turns.active();
  const std::string from = run.modelSelection.instanceId;
  std::vector<std::string> exhausted = run.exhaustedInstances;
  exhausted.push_back(from);
  const auto next = context_.fallback ? context_.fallback(exhausted) : std::nullopt;
  if (!next) {
    return false;
  }
  step_.timeline.closeTurn(ItemStatus::Interrupted);
  notice(fmt::format("{} has reached its {} limit{}, so the thread moves to {} ({}).", from,
                     failure.code == FailureCode::RateLimited ? "rate"
                     : failure.code == FailureCode::NoCredit  ? "credit"
                                                              : "usage",
                     failure.resetAt ? " until " + formatTime(*failure.resetAt) : "", next->instanceId,
                     next->model));
  step_.agents.stop();
  step_.life.selectModel(*next);
  step_.queue.replaceModel(from, *next);
  run.modelSelection = *next;
  run.exhaustedInstances = std::move(exhausted);
  run.message ? step_.turns.requeue() : step_.turns.retry(std::string(takeOverText));
  return true;
}

void Recovery::noteEnd(const Run& run) {
  const bool isLimited = run.failure && run.failure->code == FailureCode::UsageLimit;
  if (!isLimited || run.usedTools) {
    forgetResumes();
  }
  // A reset that has passed already would bring the same failure at once, again and again.
  // Nobody watches a batch's item, so that tries all the same, until its resumes are used up.
  const auto resetAt = isLimited ? run.failure->resetAt : std::nullopt;
  if (!resetAt || (resetAt <= context_.now && !thread_.batch) || state_.nextRun() != nullptr) {
    return;
  }
  limited_ = Unfinished{run.id, std::string(resumeText), run.outputSchema, 0, run.interactionMode};
  if (fruitlessResumes_ >= maxFruitlessResumes) {
    notice(fmt::format("The thread has met its usage limit again after each of {} resumes, so it does not "
                       "resume by itself. Send a message to go on.",
                       fruitlessResumes_));
    choose(false, false);
  } else {
    std::ignore = apply(ChooseLimitRecovery{});
  }
}

void Recovery::forgetLimit() {
  choice_.reset();
  limited_.reset();
}

Result<> Recovery::apply(ChooseLimitRecovery command) {
  const bool isOpen = !thread_.archivedAt && !thread_.deletedAt &&
                      thread_.settledOverride.optional() != SettledOverride::Settled;
  const bool isFresh = limited_ && thread_.usageLimitResetAt > context_.now - staleReset;
  if (!command.autoResume && !command.snooze) {
    if (isOpen && isFresh && !choice_ && !control_.paused &&
        (context_.resumesAfterLimit || context_.snoozesAtLimit)) {
      choose(context_.resumesAfterLimit, context_.snoozesAtLimit);
    }
    return {};
  }
  if (!limited_) {
    return invalid("The thread's latest run did not end at a usage limit with a reset time. Send it a "
                   "message to go on.");
  }
  if (command.autoResume == true && !(isOpen && isFresh)) {
    return invalid("The thread is archived or settled, or its limit lifted more than a day ago. Send it a "
                   "message to go on.");
  }
  choose(command.autoResume.value_or(choice_ && choice_->autoResume),
         command.snooze.value_or(choice_ && choice_->snooze));
  return {};
}

void Recovery::choose(bool autoResume, bool snooze) {
  const Time resetAt = thread_.usageLimitResetAt.value();
  const bool wasSnoozing = choice_ && choice_->snooze;
  choice_ = LimitRecovery{limited_->runId, resetAt, autoResume, snooze};
  emit(ThreadChange::MetadataUpdated);
  if (snooze && resetAt > context_.now && thread_.snoozedUntil < resetAt) {
    step_.life.setSnooze(resetAt);
  } else if (!snooze && wasSnoozing && thread_.snoozedUntil == resetAt) {
    step_.life.setSnooze(std::nullopt);
  }
}

void Recovery::cancel() {
  dropContinuation();
  if (choice_ && choice_->autoResume) {
    choose(false, choice_->snooze);
  }
}

void Recovery::apply(ResumeAfterLimit /*input*/) {
  if (resumeTime(thread_).value_or(Time::max()) > context_.now) {
    return;
  }
  choice_.reset();
  emit(ThreadChange::MetadataUpdated);
  // A message that waits for a place will bring the agent back anyway.
  if (auto limited = std::exchange(limited_, std::nullopt); limited && state_.nextRun() == nullptr) {
    ++fruitlessResumes_;
    step_.life.reactivate();
    addSuccessor(std::move(*limited), true);
  }
}

} // namespace t3::core
