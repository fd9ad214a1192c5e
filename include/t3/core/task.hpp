#pragma once

#include "t3/core/link.hpp"

#include <optional>
#include <string>
#include <vector>

namespace t3::core {

/// A command that must succeed before a thread's run counts as completed.
struct Check {
  std::string command;
  std::int64_t retries = 2;
  std::int64_t timeoutMs = 600'000;
  /// Otherwise a person is asked before it first runs.
  bool approved = false;
  /// It is the project's `defaultVerify`, which a turn that only plans need not pass.
  bool isDefault = false;
};
T3_FIELDS(Check, command, retries, timeoutMs, approved, isDefault)

/// The caps of a launch, for the thread and all its tasks.
struct Budget {
  /// Until the work that the launch began is over.
  std::optional<Time> deadline;
  std::optional<std::int64_t> maxTokens;
  Usage usage;
  std::optional<double> maxCostUsd;
};
T3_FIELDS(Budget, deadline, maxTokens, usage, maxCostUsd)

/// Work that one thread has given to another, its child. The child holds it while it is open.
struct DelegatedTask {
  TaskId id;
  /// Empty if that is on another machine.
  ThreadId parentThreadId;
  ThreadId childThreadId;
  RunId childRunId;
  std::string title;
  ModelSelection modelSelection;
  Time createdAt;
  /// The tasks of the same parent that must still complete before it starts.
  std::vector<TaskId> after;
  std::optional<Time> deadline;
  std::optional<std::int64_t> maxTokens;
  std::optional<double> maxCostUsd;
  std::optional<std::string> outputSchema;
  bool remindedOfOutput = false;
  // As its parent was last told.
  bool needsPerson = false;
  bool isAsking = false;
  /// How long its work has stood still for want of a daemon.
  std::int64_t lostMs = 0;
  std::optional<RemoteChild> remoteChild;
  /// Where that one has worked, as JSON text.
  std::optional<std::string> remoteWorkspace;

  // These follow its latest run that ended, and are final once it has `completedAt`.
  std::optional<RunStatus> status;
  std::optional<RunId> resultRunId;
  std::optional<Failure> failure;
  std::optional<Verification> verification;
  std::optional<std::string> executedModel;
  std::optional<std::string> output;
  /// The start of its last reply, and the item with all of it.
  std::string summary;
  std::optional<std::int64_t> replyItem;
  /// With that of all below it.
  Usage usage;
  /// Why it is being ended early.
  std::optional<Failure> stopCause;
  std::optional<Time> completedAt;
};
T3_FIELDS(DelegatedTask, id, parentThreadId, childThreadId, childRunId, title, modelSelection, createdAt,
          after, deadline, maxTokens, outputSchema, remindedOfOutput, status, resultRunId, failure,
          verification, executedModel, output, summary, replyItem, usage, stopCause, completedAt, remoteChild,
          remoteWorkspace, needsPerson, isAsking, lostMs, maxCostUsd)

/// An open task, as its parent knows it.
struct Child {
  TaskId taskId;
  ThreadId threadId;
  /// The item that shows it.
  std::int64_t item = 0;
  std::vector<TaskId> after;
  /// The parent has cancelled it, and wants to hear no more.
  bool cancelled = false;
  /// It, or a task below it, waits for an approval or a secret.
  bool needsPerson = false;
  /// It has a question, which is its parent's to answer first.
  bool isAsking = false;
};
T3_FIELDS(Child, taskId, threadId, item, after, cancelled, needsPerson, isAsking)

/// Something about a task that its parent has not been told.
struct News {
  TaskId taskId;
  bool isQuestion = false;
  std::string text;
};
T3_FIELDS(News, taskId, isQuestion, text)

/// A related thread's conversation, brought over for this one's next prompt.
struct Transfer {
  std::string id;
  ThreadId sourceThreadId;
  /// Until an agent has had it.
  std::optional<std::string> text;
};
T3_FIELDS(Transfer, id, sourceThreadId, text)

/// Without its long texts.
DelegatedTask outlineOf(DelegatedTask task);

/// A finished task's result in words, for another agent.
std::string describeResult(const DelegatedTask& task, std::size_t summaryCharacters);

/// What is added to the brief of a task that follows this one.
std::string describeDependency(const DelegatedTask& task);

} // namespace t3::core
