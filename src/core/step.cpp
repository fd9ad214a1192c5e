#include "step.hpp"

#include <algorithm>

namespace t3::core {
namespace {

ThreadStatus threadStatusOf(RunStatus status) {
  return *enumFromName<ThreadStatus>(nameOf(status));
}

} // namespace

Result<Decided> decide(ThreadState& state, Input input, const Context& context) {
  return Step(state, context).run(std::move(input));
}

Result<Decided> Step::run(Input input) {
  T3_TRY(input.visit([this](auto& held) { return apply(std::move(held)); }));
  driveOutside();
  closeSetup();
  advance();
  deliverNews();
  driveCheck();
  enforceBudgets();
  settleTask();
  // Either may have ended a run, or put one back in the queue.
  driveOutside();
  advance();
  keepIdleDeadline();
  timeJobs();
  settleIfMerged();
  answerSharers();
  closeSetup();
  takeCheckpoint();
  dropRefsIfDeleted();
  if (thread_.pendingBackgroundTasks.empty()) {
    control_.backgroundRun.reset();
  }
  tellParentOfRequests();
  if (dirty_ || thread_.waitsFor != awaitedNow() || thread_.state != stateNow()) {
    emit(ThreadChange::Summary);
  }
  return std::move(decided_);
}

void Step::emit(ThreadChange change) {
  summarize();
  dirty_ = false;
  decided_.changes.emplace_back(ThreadEvent{change, thread_});
}

/// Clients have forgotten a deleted thread, and must not hear of it again.
void Step::emitMetadata() {
  emit(thread_.deletedAt ? ThreadChange::Summary : ThreadChange::MetadataUpdated);
}

void Step::emit(const Run& run) {
  const bool created = unannounced_ == run.id;
  if (created) {
    unannounced_.reset();
  }
  // A thread that has nothing else to do shows how its last run ended.
  if (isTerminal(run.status)) {
    state_.control.restingStatus = threadStatusOf(run.status);
    noteForTask(run);
  }
  thread_.updatedAt = context_.now;
  dirty_ = true;
  decided_.changes.emplace_back(RunEvent{created, run});
}

void Step::emit(const TurnItem& item) {
  thread_.updatedAt = context_.now;
  dirty_ = true;
  decided_.changes.emplace_back(ItemEvent{item});
}

void Step::summarize() {
  thread_.providerInstanceId = thread_.modelSelection.instanceId;
  thread_.visibleItemCount = thread_.itemCount - control_.hiddenItems;
  thread_.pendingTaskCount = pendingTasks();
  thread_.activeRunId.reset();
  if (state_.activeRun) {
    thread_.activeRunId = state_.activeRun->id;
    thread_.status = threadStatusOf(state_.activeRun->status);
  } else if (state_.nextRun() != nullptr) {
    thread_.status = ThreadStatus::Queued;
  } else {
    thread_.status =
        thread_.pendingBackgroundTasks.empty() ? state_.control.restingStatus : ThreadStatus::Running;
  }
  // A deleted thread's record stays, and must hold none of its conversation.
  if (thread_.deletedAt) {
    thread_.latestVisibleMessage.reset();
  }
  thread_.guestShare.reset();
  if (const auto& share = control_.share) {
    thread_.guestShare = {share->expiresAt, share->browser.has_value(), std::ssize(share->messages)};
  }
  if (!control_.agent || control_.agent->phase != AgentPhase::Starting) {
    thread_.awaitsAllocation.reset();
  }
  thread_.pendingRuntimeRequest.reset();
  if (!state_.pendingRequests.empty()) {
    const Request& oldest = state_.pendingRequests.front();
    thread_.pendingRuntimeRequest = PendingRequest{oldest.id, oldest.kind, oldest.createdAt};
  }
  thread_.waitsFor = awaitedNow();
  thread_.state = stateNow();
}

} // namespace t3::core
