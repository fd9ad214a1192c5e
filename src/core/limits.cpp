// Runs that meet a provider's usage limit: moving to another provider, or going on when it lifts.

#include "step.hpp"

namespace t3::core {
namespace {

constexpr std::int64_t maxFruitlessResumes = 5;
constexpr Duration staleReset = std::chrono::hours(24);

constexpr std::string_view resumeText = "From t3, not from the user: the usage limit that ended your last "
                                        "turn has lifted. Carry on where you left off.";

constexpr std::string_view takeOverText =
    "From t3, not from the user: the agent that was working in this thread has reached its usage limit, and "
    "you take "
    "over. Look at what is done already, then finish what the user last asked for.";

} // namespace

std::optional<Time> resumeTime(const Thread& thread) {
  const auto& recovery = thread.limitRecovery;
  if (!recovery || !recovery->autoResume || thread.pendingRuntimeRequest) {
    return std::nullopt;
  }
  return std::max(recovery->resetAt, thread.snoozedUntil.value_or(Time{}));
}

/// Whether the next run is to wait, as it would only meet the limit that another has met. A message that is
/// sent after that tries all the same, since the limit may have been raised.
bool Step::holdForLimit(const Run* next) {
  const std::string instanceId = next != nullptr ? next->modelSelection.instanceId : "";
  const auto known = next != nullptr ? context_.limitOf(instanceId) : std::nullopt;
  auto hold = known ? known : control_.limitHold;
  if (hold && (hold->instanceId != instanceId || hold->until <= context_.now ||
               thread_.latestUserMessageAt.value_or(Time{}) > hold->since ||
               (context_.fallback && context_.fallback({instanceId})))) {
    hold.reset();
  }
  dirty_ = std::exchange(control_.limitHold, hold) != hold || dirty_;
  return hold.has_value();
}

void Step::failRun(Failure failure) {
  if (failure.code == FailureCode::UsageLimit) {
    decided_.effects.emplace_back(NoteLimit{state_.activeRun->modelSelection.instanceId, failure.resetAt});
  }
  const bool isLimit = failure.code == FailureCode::UsageLimit || failure.code == FailureCode::RateLimited ||
                       failure.code == FailureCode::NoCredit;
  if (!isLimit || !fallBack(failure)) {
    endRun(RunStatus::Failed, std::move(failure));
  }
}

bool Step::fallBack(const Failure& failure) {
  Run& run = *state_.activeRun;
  const std::string from = run.modelSelection.instanceId;
  std::vector<std::string> exhausted = run.exhaustedInstances;
  exhausted.push_back(from);
  const auto next = context_.fallback ? context_.fallback(exhausted) : std::nullopt;
  if (!next) {
    return false;
  }
  closeItems(ItemStatus::Interrupted);
  on(Notice{fmt::format("{} has reached its {} limit{}, so the thread moves to {} ({}).", from,
                        failure.code == FailureCode::RateLimited ? "rate"
                        : failure.code == FailureCode::NoCredit  ? "credit"
                                                                 : "usage",
                        failure.resetAt ? " until " + formatTime(*failure.resetAt) : "", next->instanceId,
                        next->model)});
  stopAgent();
  selectModel(*next);
  for (Run& later : state_.queue) {
    if (later.modelSelection.instanceId == from) {
      later.modelSelection = *next;
    }
  }
  run.modelSelection = *next;
  run.exhaustedInstances = std::move(exhausted);
  run.message ? requeue() : tryAgain(std::string(takeOverText));
  return true;
}

/// For every run that ends.
void Step::noteLimit(const Run& run) {
  const bool isLimited = run.failure && run.failure->code == FailureCode::UsageLimit;
  if (!isLimited || run.usedTools) {
    control_.fruitlessResumes = 0;
  }
  // A reset that has passed already would bring the same failure at once, again and again.
  if (!isLimited || run.failure->resetAt <= context_.now || state_.nextRun() != nullptr) {
    return;
  }
  control_.limited = Unfinished{run.id, std::string(resumeText), run.outputSchema, 0, run.interactionMode};
  if (control_.fruitlessResumes >= maxFruitlessResumes) {
    on(Notice{fmt::format("The thread has met its usage limit again after each of {} resumes, so it does not "
                          "resume by itself. Send a message to go on.",
                          control_.fruitlessResumes)});
    setLimitRecovery(false, false);
  } else {
    std::ignore = apply(ChooseLimitRecovery{});
  }
}

Result<> Step::apply(ChooseLimitRecovery command) {
  const auto& recovery = thread_.limitRecovery;
  const bool isChoice = command.autoResume || command.snooze;
  const bool isOpen = !thread_.archivedAt && !thread_.deletedAt &&
                      thread_.settledOverride.optional() != SettledOverride::Settled;
  const bool isFresh = control_.limited && thread_.usageLimitResetAt > context_.now - staleReset;
  if (!isChoice) {
    if (isOpen && isFresh && !recovery && !control_.paused &&
        (context_.resumesAfterLimit || context_.snoozesAtLimit)) {
      setLimitRecovery(context_.resumesAfterLimit, context_.snoozesAtLimit);
    }
    return {};
  }
  if (!control_.limited) {
    return invalid(
        "The thread's latest run did not end at a usage limit with a reset time. Send it a message "
        "to go on.");
  }
  if (command.autoResume == true && !(isOpen && isFresh)) {
    return invalid("The thread is archived or settled, or its limit lifted more than a day ago. Send it a "
                   "message to go on.");
  }
  setLimitRecovery(command.autoResume.value_or(recovery && recovery->autoResume),
                   command.snooze.value_or(recovery && recovery->snooze));
  return {};
}

void Step::setLimitRecovery(bool autoResume, bool snooze) {
  const Time resetAt = thread_.usageLimitResetAt.value();
  const bool wasSnoozing = thread_.limitRecovery && thread_.limitRecovery->snooze;
  thread_.limitRecovery = LimitRecovery{control_.limited->runId, resetAt, autoResume, snooze};
  emit(ThreadChange::MetadataUpdated);
  if (snooze && resetAt > context_.now && thread_.snoozedUntil < resetAt) {
    thread_.snoozedUntil = resetAt;
    emit(ThreadChange::Snoozed);
  } else if (!snooze && wasSnoozing && thread_.snoozedUntil == resetAt) {
    thread_.snoozedUntil.reset();
    emit(ThreadChange::Unsnoozed);
  }
}

/// Nothing starts by itself after this.
void Step::dropRecovery() {
  dirty_ = std::exchange(control_.continuation, std::nullopt) || dirty_;
  if (const auto& recovery = thread_.limitRecovery; recovery && recovery->autoResume) {
    setLimitRecovery(false, recovery->snooze);
  }
}

Result<> Step::apply(ResumeAfterLimit /*input*/) {
  if (resumeTime(thread_).value_or(Time::max()) > context_.now) {
    return {};
  }
  thread_.limitRecovery.reset();
  emit(ThreadChange::MetadataUpdated);
  auto limited = std::exchange(control_.limited, std::nullopt);
  // A message that waits for a place will bring the agent back anyway.
  if (limited && state_.nextRun() == nullptr) {
    ++control_.fruitlessResumes;
    wake();
    addSuccessor(std::move(*limited), true);
  }
  return {};
}

} // namespace t3::core
