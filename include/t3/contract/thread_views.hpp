#pragma once

// How results show threads, runs and items.

#include "t3/contract/common.hpp"

namespace t3::contract {

T3_RECORD(PullRequestName, (core::PullRequestId, id, inlined) (string, url));
T3_RECORD(OpenPullRequest, (PullRequestName, name, inlined) (bool, watching));

T3_RECORD(ThreadOutline,
  (core::ThreadId, threadId) (string, title) (string, link) (core::ThreadStatus, status)
  (core::CreatedBy, createdBy) (core::CreationSource, creationSource)
  (string, providerInstanceId) (string, model));

/// What a thread's work has come to.
T3_RECORD(WorkOutcome,
  (optional<core::DiffStat>, changed) (optional<core::Verdict>, checkVerdict) (optional<core::Usage>, usage)
  (optional<core::LandingDigest>, landing) (optional<core::Conflicts>, conflicts)
  (optional<bool>, hasWorktree));

/// Holds nothing of the conversation but its title.
T3_RECORD(ThreadSummary,
  (ThreadOutline, outline, inlined)
  (core::ProjectId, projectId) (core::WorkState, state) (string, explanation)
  (Nullable<core::RunId>, latestRunId)
  (core::RuntimeMode, runtimeMode) (core::InteractionMode, interactionMode)
  (core::Sandbox, sandbox) (core::Network, network)
  (bool, settled) (Nullable<Time>, settledAt) (bool, snoozed) (Nullable<Time>, snoozedUntil) (bool, pinned)
  (Int, pendingTaskCount) (vector<core::BackgroundTask>, pendingBackgroundTasks) (bool, blockedOnThreadWait)
  (Nullable<core::ThreadId>, parentThreadId) (Nullable<core::Relationship>, relationshipToParent)
  (Int, itemCount) (Time, createdAt) (Time, updatedAt) (Nullable<core::LimitRecovery>, limitRecovery)
  (Nullable<PullRequestName>, linkedPullRequest) (vector<OpenPullRequest>, pullRequests)
  (Int, pullRequestCount) (Int, openPullRequestCount)
  (optional<core::LinkOrigin>, linkOrigin) (optional<core::DelegatedFrom>, delegatedFrom)
  (optional<core::RemoteChild>, remoteChild) (optional<core::CheckEditCounts>, checkEdits)
  (WorkOutcome, outcome, inlined) (core::ThreadPurpose, purpose, inlined));

T3_RECORD(ResumeCommand, (vector<string>, argv) (Map<string>, environment) (string, cwd));

T3_RECORD(ThreadDetail,
  (ThreadSummary, summary, inlined)
  (Nullable<core::RunId>, activeRunId) (Nullable<string>, branch) (Nullable<string>, worktreePath)
  (Int, runCount) (Int, pendingRequestCount) (bool, archived) (Nullable<Json>, titleRegeneration, anyObject)
  (Nullable<core::ContextFill>, contextWindow) (Nullable<Time>, usageLimitResetAt)
  (Nullable<string>, lastError) (Nullable<core::FailureClass>, lastErrorClass)
  (Nullable<string>, nativeId) (Nullable<ResumeCommand>, resumeCommand));

/// What a run and a task both tell of how they went.
T3_RECORD(Attempt,
  (core::RunStatus, status) (string, providerInstanceId) (string, model) (Nullable<string>, executedModel)
  (Nullable<Time>, completedAt) (Nullable<core::Usage>, usage) (Nullable<core::Verification>, verification)
  (Nullable<FailureView>, failure));

T3_RECORD(RunView,
  (core::RunId, runId) (Int, ordinal) (Attempt, attempt, inlined)
  (Time, requestedAt) (Nullable<Time>, startedAt) (bool, selfStarted));

T3_RECORD(ItemView,
  (Int, position) (string, visibility) (core::ThreadId, sourceThreadId) (string, itemId)
  (Nullable<core::RunId>, runId) (Nullable<core::MessageId>, messageId)
  (core::CreatedBy, createdBy) (core::CreationSource, creationSource)
  (string, type) (core::ItemStatus, status) (Nullable<string>, title)
  (string, text) (bool, textTruncated) (Nullable<Int>, nextTextOffset)
  (vector<core::Attachment>, attachments) (Time, updatedAt)
  (optional<core::ThreadId>, senderThreadId) (optional<core::TaskId>, subagentId));

} // namespace t3::contract
