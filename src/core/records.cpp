#include "t3/base/hash.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/core/decide.hpp"

#include <algorithm>
#include <filesystem>

namespace t3::core {

FailureClass classOf(FailureCode code) {
  switch (code) {
  case FailureCode::UsageLimit:
    return FailureClass::UsageLimit;
  case FailureCode::NotSignedIn:
  case FailureCode::ModeRefused:
  case FailureCode::PromptBlocked:
    return FailureClass::PermissionError;
  case FailureCode::ModelUnavailable:
  case FailureCode::WorkspacePreparationFailed:
  case FailureCode::VerificationFailed:
  case FailureCode::MergeUnresolved:
  case FailureCode::LandingHeld:
    return FailureClass::ValidationError;
  case FailureCode::StartTimeout:
  case FailureCode::AgentExited:
  case FailureCode::AgentLost:
  case FailureCode::LineTooLong:
  case FailureCode::DeliveryUncertain:
  case FailureCode::OutOfMemory:
  case FailureCode::LinkLost:
    return FailureClass::TransportError;
  case FailureCode::ProviderError:
  case FailureCode::RateLimited:
  case FailureCode::NoCredit:
  case FailureCode::NotInstalled:
  case FailureCode::StartFailed:
  case FailureCode::ResumeFailed:
  case FailureCode::EmptyResult:
    return FailureClass::ProviderError;
  case FailureCode::Stopped:
  case FailureCode::DaemonStopped:
  case FailureCode::DeadlineExceeded:
  case FailureCode::BudgetExceeded:
  case FailureCode::DependencyFailed:
  case FailureCode::LoopDetected:
    break;
  }
  return FailureClass::Unknown;
}

Usage& operator+=(Usage& total, const Usage& more) {
  total.inputTokens += more.inputTokens;
  total.cachedInputTokens += more.cachedInputTokens;
  total.outputTokens += more.outputTokens;
  if (more.costUsd) {
    total.costUsd = total.costUsd.value_or(0) + *more.costUsd;
    total.costIsEstimate = std::max(total.costIsEstimate, more.costIsEstimate);
  }
  return total;
}

Usage operator-(const Usage& total, const Usage& part) {
  return {total.inputTokens - part.inputTokens, total.cachedInputTokens - part.cachedInputTokens,
          total.outputTokens - part.outputTokens,
          total.costUsd ? std::optional(*total.costUsd - part.costUsd.value_or(0)) : std::nullopt,
          total.costIsEstimate};
}

std::string_view typeOf(const TurnItem& item) {
  return std::visit([](const auto& detail) { return detail.type; }, item.detail);
}

bool isToolCall(const TurnItem& item) {
  return item.is<CommandExecution>() || item.is<FileChange>() || item.is<FileSearch>() ||
         item.is<WebSearch>() || item.is<DynamicTool>();
}

bool isStreaming(const TurnItem& item) {
  return isOpen(item.status) &&
         (item.is<AssistantMessage>() || item.is<Reasoning>() || item.is<ProposedPlan>());
}

std::string itemId(const ThreadId& threadId, std::int64_t ordinal) {
  return fmt::format("{}:{}", threadId.value, ordinal);
}

std::optional<std::int64_t> ordinalOfItem(const ThreadId& threadId, std::string_view id) {
  const std::int64_t ordinal = leadingNumber<std::int64_t>(id.substr(id.rfind(':') + 1)).value_or(0);
  return itemId(threadId, ordinal) == id ? std::optional(ordinal) : std::nullopt;
}

std::string checkpointId(const ThreadId& threadId, std::int64_t turn) {
  return "checkpoint:" + itemId(threadId, turn);
}

std::optional<std::int64_t> turnOfCheckpoint(const ThreadId& threadId, std::string_view id) {
  return ordinalOfItem({"checkpoint:" + threadId.value}, id);
}

std::string refFolderOf(const ThreadId& threadId) {
  // Clients choose ids, and not every text can be part of a ref's name.
  const std::string& id = threadId.value;
  const bool plain =
      id.size() <= 64 && id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
  return fmt::format("refs/t3/threads/{}/", plain ? id : "+" + toHex(sha256(id)));
}

std::optional<MessageId> messageIdOf(const ThreadId& threadId, const TurnItem& item) {
  if (const auto* user = std::get_if<UserMessage>(&item.detail)) {
    return user->messageId;
  }
  if (item.is<AssistantMessage>()) {
    return MessageId{"message:" + itemId(threadId, item.ordinal)};
  }
  return std::nullopt;
}

Powers powersOf(const Thread& thread) {
  return {thread.runtimeMode, thread.interactionMode, thread.sandbox, thread.network};
}

std::span<const Companion> companionsOf(const Thread& thread) {
  return thread.companions ? std::span(*thread.companions) : std::span<const Companion>();
}

std::vector<std::string> companionFolders(const Thread& thread) {
  return mapped(
      thread.worktreePath ? companionsOf(thread) : std::span<const Companion>(), [&](const Companion& each) {
        return (std::filesystem::path(*thread.worktreePath) / each.place).lexically_normal().string();
      });
}

bool isDelegated(const Thread& thread) {
  return thread.lineage.relationshipToParent.optional() == Relationship::Subagent;
}

std::int64_t Control::awaitedChildren() const {
  return std::ranges::count(children, false, &Child::cancelled);
}

bool ScriptControl::runsScripts() const {
  return teardown == TeardownStage::UnderWay || std::ranges::any_of(scriptRuns, &ScriptRun::isRunning);
}

bool Control::needsTeardown() const {
  return runsScripts() || (worktree && !worktree->teardown.empty());
}

bool ThreadState::isActive() const {
  return control.agent || activeRun || nextRun() != nullptr || control.preparing || control.job ||
         control.runsScripts() || !control.checkpointOrders.empty() || control.droppingRefs ||
         control.intent || control.task || control.wakeAt || (!control.news.empty() && !control.paused) ||
         control.checkOwed || control.nextDeadline() || control.continuation ||
         (control.remote && control.remote->mayRun) || (control.share && !control.share->messages.empty()) ||
         (thread.deletedAt && !control.attachmentsToRelease.empty());
}

bool ThreadState::isWorking() const {
  return activeRun && !control.remote &&
         (activeRun->status == RunStatus::Starting || activeRun->status == RunStatus::Running);
}

bool ThreadState::isBusy() const {
  return (activeRun && !control.remote) || control.job || !thread.pendingBackgroundTasks.empty();
}

std::optional<Time> ThreadState::deadline() const {
  std::optional<Time> first = control.leaveBy;
  const auto teardown = std::ranges::find_if(control.scriptRuns,
                                             [](const ScriptRun& run) { return run.deadline().has_value(); });
  for (const auto due :
       {teardown != control.scriptRuns.end() ? teardown->deadline() : std::nullopt,
        control.agent ? control.agent->deadline : std::nullopt,
        control.job ? control.job->deadline : std::nullopt, control.wakeAt, control.jobsCountUntil,
        control.checkProgress ? control.checkProgress->recheckAt : std::nullopt,
        control.share ? std::optional(control.share->expiresAt) : std::nullopt, control.nextDeadline(),
        control.limitHold ? std::optional(control.limitHold->until) : std::nullopt}) {
    first = first && (!due || first < due) ? first : due;
  }
  return first;
}

const Run* ThreadState::nextRun() const {
  return activeRun ? nullptr : findBy(queue, false, &Run::queueHeld);
}

const OpenItem* ThreadState::openItem(std::int64_t ordinal) const {
  return findBy(openItems, ordinal, [](const OpenItem& open) { return open.item.ordinal; });
}

std::string workingFolder(const Thread& thread, const Control& control, std::string_view projectRoot) {
  if (!thread.worktreePath) {
    return std::string(projectRoot);
  }
  return control.subdirectory.empty() ? *thread.worktreePath
                                      : *thread.worktreePath + "/" + control.subdirectory;
}

} // namespace t3::core
