#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/core/batch.hpp"

namespace t3::core {

namespace {

/// Two checks that fail are two causes. A command may be long, so its digest stands for it.
std::string causeOfCheck(const std::optional<Check>& check) {
  return "check " + toHex(sha256(check.value_or(Check{}).command)).substr(0, 16);
}

std::string causeOfHold(const Landing& landing) {
  const std::string& reason = landing.reason;
  const auto& setback = landing.setback;
  // A setback may be left from an earlier attempt.
  const SetbackKind kind =
      setback && reason.starts_with(oneLine(setback->reason)) ? setback->kind : SetbackKind::Obstacle;
  if (kind == SetbackKind::Check && landing.change) {
    return causeOfCheck(landing.change->check);
  }
  // An obstacle names each change's own files, and ends with the next step, which is the same for all.
  const std::size_t last = kind == SetbackKind::Obstacle ? reason.rfind(". ") : std::string::npos;
  return ellipsize(last == std::string::npos ? reason : reason.substr(last + 2), 200);
}

} // namespace

ItemProgress progressOfItem(const Thread& thread, const Control& control,
                            std::optional<FailureCode> failure) {
  constexpr std::size_t maxReasonCharacters = 500;
  const auto stage = control.landing ? std::optional(control.landing->stage) : std::nullopt;
  const bool isFinished = thread.state == WorkState::Ready || thread.state == WorkState::NoChange;
  ItemProgress progress{
      .state = isFinished && stage == LandingStage::Waiting ? WorkState::Landing : thread.state,
      .usage = thread.usage.value_or(Usage{}),
      .model = thread.modelSelection,
      .changed = control.landed && !thread.changed ? control.landed->size : thread.changed,
      .checkVerdict = thread.checkVerdict,
      .commit = control.landed ? std::optional(control.landed->commits.commit) : std::nullopt,
      .finishedAt = thread.activeRunId ? std::nullopt : thread.latestRunCompletedAt};
  const auto resumesAt = control.limitHold ? control.limitHold->until : resumeTime(thread);
  if (progress.state == WorkState::Limited && resumesAt) {
    progress.limit = ItemLimit{thread.modelSelection.instanceId, *resumesAt};
  }
  progress.goesOn = progress.state <= WorkState::Checking || progress.state == WorkState::Landing ||
                    progress.limit || stage == LandingStage::Cleaning;
  progress.isDone = (stage && hasLanded(*stage)) || (isFinished && (!stage || stage == LandingStage::Empty));
  progress.isMidway = progress.limit ||
                      (progress.state == WorkState::NeedsYou && ((thread.activeRunId && !control.checking) ||
                                                                 thread.waitsFor == Awaited::TaskRequest));
  if (thread.deletedAt) {
    progress.reason = "Its thread was deleted.";
  } else if (progress.state == WorkState::Failed || progress.state == WorkState::Limited) {
    progress.reason = thread.lastError.value_or(progress.state == WorkState::Failed ? "It was stopped." : "");
    if (failure && failure != FailureCode::Stopped && !progress.goesOn) {
      progress.cause = failure == FailureCode::VerificationFailed ? causeOfCheck(control.check)
                                                                  : std::string(nameOf(*failure));
    }
  } else if (stage == LandingStage::Held || stage == LandingStage::Cancelled) {
    progress.reason = control.landing->reason;
    progress.cause = stage == LandingStage::Held ? causeOfHold(*control.landing) : "";
  } else if (progress.state == WorkState::NeedsYou) {
    progress.reason = explain(thread);
  }
  progress.reason = ellipsize(oneLine(progress.reason), maxReasonCharacters);
  return progress;
}

} // namespace t3::core
