// Where a thread's work stands. Lists, the inbox, notifications and the app all read what this decides.

#include "../step.hpp"

namespace t3::core {
namespace {

bool awaitsPullRequest(const Thread& thread) {
  return thread.linkedPullRequests && thread.linkedPullRequests->awaitedCount > 0;
}

bool isBusy(const Thread& thread) {
  return thread.status != ThreadStatus::Idle && thread.status < ThreadStatus::Completed;
}

bool isLanding(const Thread& thread) {
  return thread.landing && thread.landing->stage > LandingStage::Waiting &&
         thread.landing->stage < LandingStage::Cleaning;
}

std::string_view describeStage(LandingStage stage) {
  switch (stage) {
  case LandingStage::Review:
    return "being reviewed before it lands";
  case LandingStage::Checking:
    return "being checked on its target";
  case LandingStage::Returning:
    return "going back to its agent";
  case LandingStage::PullRequest:
    return "waiting for its pull request";
  case LandingStage::Queued:
    return "waiting in the merge queue";
  default:
    return "landing";
  }
}

std::string_view describeWait(Awaited awaited) {
  switch (awaited) {
  case Awaited::Place:
    return "waiting for a free place";
  case Awaited::Allowance:
    return "waiting for its usage limit to lift";
  case Awaited::Checkout:
    return "waiting for its checkout";
  case Awaited::Dependencies:
    return "waiting for the tasks that it follows";
  case Awaited::Tasks:
    return "waiting for its tasks";
  case Awaited::TaskRequest:
    return "one of its tasks needs you";
  case Awaited::BackgroundWork:
    break;
  }
  return "working";
}

} // namespace

bool awaitsBackground(const Thread& thread, const Control& control) {
  return std::ranges::any_of(thread.pendingBackgroundTasks, [&](const BackgroundTask& task) {
    return task.isSubagent || std::ranges::count(control.awaitedJobs, task.taskId) > 0;
  });
}

bool hasWorkOut(const Thread& thread, const Control& control) {
  return !control.news.empty() || control.awaitedChildren() > 0 || awaitsBackground(thread, control);
}

void Life::summarize() {
  record_.providerInstanceId = thread_.modelSelection.instanceId;
  record_.visibleItemCount = thread_.itemCount - control_.hiddenItems;
  record_.pendingTaskCount = step_.children.pendingCount();
  record_.activeRunId = run_ ? std::optional(run_->id) : std::nullopt;
  record_.status = run_              ? statusAs<ThreadStatus>(run_->status)
                   : !isIdle()       ? ThreadStatus::Queued
                   : hasBackground() ? ThreadStatus::Running
                                     : control_.restingStatus;
  // A deleted thread's record stays, and must hold none of its conversation.
  if (thread_.deletedAt) {
    step_.timeline.setPreview(std::nullopt);
  }
  const auto& last = control_.lastCheckpoint;
  record_.changed = last && last->total.files > 0 ? std::optional(last->total) : std::nullopt;
  record_.guestShare.reset();
  if (share_) {
    record_.guestShare = {share_->expiresAt, share_->browser.has_value(), std::ssize(share_->messages)};
  }
  if (!agentIs(AgentPhase::Starting)) {
    record_.awaitsAllocation.reset();
  }
  record_.pendingRuntimeRequest.reset();
  if (!state_.pendingRequests.empty()) {
    const Request& oldest = state_.pendingRequests.front();
    record_.pendingRuntimeRequest = PendingRequest{oldest.id, oldest.kind, oldest.createdAt};
  }
  record_.waitsFor = awaited();
  record_.state = workState();
}

void Life::emitIfChanged() {
  if (dirty_ || thread_.waitsFor != awaited() || thread_.state != workState()) {
    emit(ThreadChange::Summary);
  }
}

std::optional<Awaited> Life::awaited() const {
  // If the agent was told of a task's question and has not answered it, a person must.
  const bool mayAnswer = !isIdle() || (!control_.news.empty() && !control_.paused);
  if (std::ranges::any_of(control_.children, [&](const Child& child) {
        return (child.needsPerson || (child.isAsking && !mayAnswer)) && !child.cancelled;
      })) {
    return Awaited::TaskRequest;
  }
  if (run_) {
    return std::nullopt;
  }
  if (state_.nextRun() != nullptr) {
    return control_.limitHold                                          ? Awaited::Allowance
           : context_.checkoutHeld || step_.workspace.isBeingChanged() ? Awaited::Checkout
                                                                       : Awaited::Place;
  }
  if (control_.task && !control_.task->after.empty()) {
    return Awaited::Dependencies;
  }
  if (step_.children.pendingCount() > 0) {
    return Awaited::Tasks;
  }
  const bool goesOn = control_.checkOwed || control_.continuation || control_.jobsCountUntil;
  return goesOn || awaitsBackground(thread_, control_) ? std::optional(Awaited::BackgroundWork)
                                                       : std::nullopt;
}

WorkState Life::workState() const {
  const WorkState work = stateOfWork();
  const auto& landing = control_.landing;
  if (!landing || work <= WorkState::Checking || !state_.pendingRequests.empty() || thread_.deletedAt) {
    return work;
  }
  if (isLanding(thread_)) {
    return WorkState::Landing;
  }
  if (hasLanded(landing->stage) && !landing->leftWork) {
    return WorkState::Landed;
  }
  return landing->stage == LandingStage::Held && work != WorkState::Closed ? WorkState::NeedsYou : work;
}

WorkState Life::stateOfWork() const {
  const auto waitsFor = awaited();
  if (!state_.pendingRequests.empty() || waitsFor == Awaited::TaskRequest) {
    return WorkState::NeedsYou;
  }
  if (run_) {
    return control_.checking ? WorkState::Checking : WorkState::Working;
  }
  if (waitsFor == Awaited::Allowance || (!waitsFor && resumeTime(thread_))) {
    return WorkState::Limited;
  }
  if (waitsFor) {
    return awaitsOwnWork(waitsFor) ? WorkState::Working : WorkState::Queued;
  }
  if (thread_.archivedAt || thread_.deletedAt || thread_.settledAt) {
    return WorkState::Closed;
  }
  if (thread_.hasActionableProposedPlan) {
    return WorkState::NeedsYou;
  }
  const ThreadStatus resting = control_.restingStatus;
  if (thread_.lastError || resting == ThreadStatus::Failed || resting == ThreadStatus::Interrupted ||
      ((resting == ThreadStatus::Cancelled || !state_.queue.empty()) && !thread_.latestRunStartedAt)) {
    return thread_.lastErrorClass == FailureClass::UsageLimit ? WorkState::Limited : WorkState::Failed;
  }
  // With no checkpoint, any turn may have changed files.
  const auto& last = control_.lastCheckpoint;
  const bool hasChange =
      last ? last->total.files > 0 || control_.turnIsOpen : thread_.latestRunStartedAt.has_value();
  return hasChange && !thread_.reviewOf ? WorkState::Ready : WorkState::NoChange;
}

bool awaitsOwnWork(std::optional<Awaited> awaited) {
  return awaited >= Awaited::Tasks;
}

std::optional<Time> idleSince(const Thread& thread) {
  const bool busy = isBusy(thread) || thread.pendingTaskCount > 0 || thread.pendingRuntimeRequest ||
                    awaitsPullRequest(thread) || resumeTime(thread) || isLanding(thread);
  if (busy || thread.archivedAt || thread.deletedAt || thread.settledAt || thread.settledOverride ||
      thread.pinnedAt || thread.autoSettleDisabledAt || thread.companionOf) {
    return std::nullopt;
  }
  return std::max(thread.updatedAt, thread.snoozedUntil.value_or(Time{}));
}

bool awaitsAllowance(const Thread& thread, Time now) {
  return resumeTime(thread) || (!isBusy(thread) && thread.usageLimitResetAt > now);
}

std::optional<Attention> attentionOf(const Thread& thread) {
  if (thread.pendingRuntimeRequest) {
    return Attention::Request;
  }
  const bool isAtWork = thread.activeRunId || thread.status == ThreadStatus::Queued ||
                        thread.waitsFor == Awaited::BackgroundWork;
  // A task's result is for its parent to look at, and a review's is shown in the thread that it is of.
  if (isAtWork || thread.archivedAt || thread.deletedAt || thread.settledAt || isDelegated(thread) ||
      thread.delegatedFrom || thread.reviewOf || isLanding(thread)) {
    return std::nullopt;
  }
  if (const auto& landing = thread.landing; landing && landing->stage == LandingStage::Held) {
    return onlyIf(landing->since > thread.lastVisitedAt, Attention::Held);
  }
  if (thread.hasActionableProposedPlan) {
    return Attention::Plan;
  }
  if (thread.latestRunCompletedAt <= thread.lastVisitedAt) {
    return std::nullopt;
  }
  if (thread.lastError) {
    return thread.lastErrorClass == FailureClass::UsageLimit ? Attention::Limited : Attention::Failed;
  }
  // It is still `running` if its agent has left a server behind.
  const bool isDone = (thread.status == ThreadStatus::Completed || thread.status == ThreadStatus::Running) &&
                      !thread.waitsFor;
  return isDone && !awaitsPullRequest(thread) ? std::optional(Attention::Review) : std::nullopt;
}

std::string_view explain(const Thread& thread) {
  if (const auto& request = thread.pendingRuntimeRequest) {
    return request->kind == RequestKind::UserInput ? "has a question" : "needs approval";
  }
  if (thread.attachedAt) {
    return "attached in a terminal";
  }
  if (thread.awaitsAllocation) {
    return "waiting for an allocation";
  }
  if (thread.remoteChild && thread.remoteChild->problem) {
    return "waiting for its machine to answer";
  }
  if (thread.waitsFor) {
    return describeWait(*thread.waitsFor);
  }
  if (thread.activeRunId) {
    return thread.state == WorkState::Checking ? "being checked" : "working";
  }
  if (isLanding(thread)) {
    return describeStage(thread.landing->stage);
  }
  if (thread.state == WorkState::Landed) {
    return "landed";
  }
  if (thread.landing && thread.landing->stage == LandingStage::Held) {
    return "its landing is held";
  }
  if (resumeTime(thread)) {
    return describeWait(Awaited::Allowance);
  }
  if (awaitsPullRequest(thread) && thread.status == ThreadStatus::Completed) {
    return "watching a pull request";
  }
  return thread.hasActionableProposedPlan         ? "has a plan"
         : thread.status == ThreadStatus::Running ? "has left a job running"
                                                  : nameOf(thread.status);
}

} // namespace t3::core
