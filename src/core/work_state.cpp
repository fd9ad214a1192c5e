// Where a thread's work stands. Lists, the inbox, notifications and the app all read what this decides.

#include "step.hpp"

#include <algorithm>

namespace t3::core {
namespace {

bool awaitsPullRequest(const Thread& thread) {
  return thread.linkedPullRequests && thread.linkedPullRequests->awaitedCount > 0;
}

bool isBusy(const Thread& thread) {
  return thread.status != ThreadStatus::Idle && thread.status < ThreadStatus::Completed;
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

std::int64_t Step::pendingTasks() const {
  return control_.awaitedChildren() +
         (control_.paused ? 0 : std::ranges::count(control_.news, false, &News::isQuestion));
}

std::optional<Awaited> Step::awaitedNow() const {
  // A question that the agent has heard and left open is a person's to answer.
  const bool mayAnswer =
      state_.activeRun || state_.nextRun() != nullptr || (!control_.news.empty() && !control_.paused);
  if (std::ranges::any_of(control_.children, [&](const Child& child) {
        return (child.needsPerson || (child.isAsking && !mayAnswer)) && !child.cancelled;
      })) {
    return Awaited::TaskRequest;
  }
  if (state_.activeRun) {
    return std::nullopt;
  }
  if (state_.nextRun() != nullptr) {
    return control_.limitHold                                          ? Awaited::Allowance
           : context_.checkoutHeld || control_.intent || control_.move ? Awaited::Checkout
                                                                       : Awaited::Place;
  }
  if (control_.task && !control_.task->after.empty()) {
    return Awaited::Dependencies;
  }
  if (pendingTasks() > 0) {
    return Awaited::Tasks;
  }
  return control_.checkOwed || control_.continuation || control_.jobsCountUntil ||
                 awaitsBackground(thread_, control_)
             ? std::optional(Awaited::BackgroundWork)
             : std::nullopt;
}

WorkState Step::stateNow() const {
  const auto awaited = awaitedNow();
  if (!state_.pendingRequests.empty() || awaited == Awaited::TaskRequest) {
    return WorkState::NeedsYou;
  }
  if (state_.activeRun) {
    return control_.checking ? WorkState::Checking : WorkState::Working;
  }
  if (awaited == Awaited::Allowance || (!awaited && resumeTime(thread_))) {
    return WorkState::Limited;
  }
  if (awaited) {
    return awaitsOwnWork(awaited) ? WorkState::Working : WorkState::Queued;
  }
  if (thread_.archivedAt || thread_.deletedAt || thread_.settledAt) {
    return WorkState::Closed;
  }
  if (thread_.hasActionableProposedPlan) {
    return WorkState::NeedsYou;
  }
  const ThreadStatus resting = control_.restingStatus;
  if (thread_.lastError || resting == ThreadStatus::Failed || resting == ThreadStatus::Interrupted ||
      (resting == ThreadStatus::Cancelled && !thread_.latestRunStartedAt)) {
    return thread_.lastErrorClass == FailureClass::UsageLimit ? WorkState::Limited : WorkState::Failed;
  }
  // With no checkpoint, nothing says that its turns changed nothing.
  const auto& last = control_.lastCheckpoint;
  const bool hasChange =
      last ? last->total.files > 0 || control_.turnIsOpen : thread_.latestRunStartedAt.has_value();
  return hasChange ? WorkState::Ready : WorkState::NoChange;
}

/// A task's question goes to its parent's agent, but an approval or a secret is only a person's to give.
void Step::tellParentOfRequests() {
  const auto isForPerson = [](const Request& request) {
    return request.kind != RequestKind::UserInput || request.isSecret;
  };
  auto& task = control_.task;
  const bool needsPerson = task && (std::ranges::any_of(state_.pendingRequests, isForPerson) ||
                                    awaitedNow() == Awaited::TaskRequest);
  const bool isAsking = !std::ranges::all_of(state_.pendingRequests, isForPerson);
  if (task && (task->needsPerson != needsPerson || task->isAsking != isAsking)) {
    task->needsPerson = needsPerson;
    task->isAsking = isAsking;
    tell(task->parentThreadId, TaskBlocked{task->id, needsPerson, isAsking});
  }
}

Result<> Step::apply(const TaskBlocked& input) {
  if (const auto child = std::ranges::find(control_.children, input.taskId, &Child::taskId);
      child != control_.children.end()) {
    child->needsPerson = input.needsPerson;
    child->isAsking = input.isAsking;
    dirty_ = true;
  }
  return {};
}

bool awaitsOwnWork(std::optional<Awaited> awaited) {
  return awaited >= Awaited::Tasks;
}

std::optional<Time> idleSince(const Thread& thread) {
  const bool busy = isBusy(thread) || thread.pendingTaskCount > 0 || thread.pendingRuntimeRequest ||
                    awaitsPullRequest(thread) || resumeTime(thread);
  if (busy || thread.archivedAt || thread.deletedAt || thread.settledAt || thread.settledOverride ||
      thread.pinnedAt) {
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
  // A task's result is for its parent to look at.
  if (isAtWork || thread.archivedAt || thread.deletedAt || thread.settledAt || isDelegated(thread) ||
      thread.delegatedFrom) {
    return std::nullopt;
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
