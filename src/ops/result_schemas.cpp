// MCP clients refuse a result that does not fit its schema, so a change to a result belongs here too.

#include "t3/ops/result_schemas.hpp"

#include "automation/schedules.hpp"
#include "machines/machines.hpp"
#include "pulls/views.hpp"
#include "shape.hpp"

#include "t3/core/modes.hpp"
#include "t3/core/run.hpp"
#include "t3/core/thread.hpp"

#include <map>

namespace t3::ops {
namespace {

using schema::array;
using schema::choice;

using Schemas = std::map<std::string_view, Json>;

/// The parts that results are made of.
struct Results {
  const Json text = schema::anyText();
  const Json texts = array(text);
  const Json flag = schema::boolean();
  const Json whole = {{"type", "integer"}};
  const Json number = {{"type", "number"}};
  const Json anyObject = Shape().done();
  const Json output = {{"description", "What was submitted for the outputSchema."}};
  const Json runStatus = choice<core::RunStatus>();
  const Json threadStatus = choice<core::ThreadStatus>();
  const Json runtimeMode = choice<core::RuntimeMode>();
  const Json interactionMode = choice<core::InteractionMode>();
  const Json sandbox = choice<core::Sandbox>();
  const Json optionValue = {{"anyOf", Json::array({text, flag})}};
  const Json options = array(Shape().has(text, {"id"}).has(optionValue, {"value"}).done());
  const Json modelSelection = Shape().has(text, {"instanceId", "model"}).mayHave(options, {"options"}).done();
  const Json usage = Shape()
                         .has(whole, {"inputTokens", "cachedInputTokens", "outputTokens"})
                         .mayHave(number, {"costUsd"})
                         .done();
  const Json failure = Shape().has(text, {"class", "code", "message"}).mayHave(text, {"resetAt"}).done();
  const Json checkEdit = Shape().has(text, {"path"}).has(choice<core::EditKind>(), {"kind"}).done();
  const Json verification = Shape()
                                .has(choice({"passed", "failed"}), {"status"})
                                .has(whole, {"attempts"})
                                .hasOrNull(whole, {"exitCode"})
                                .has(text, {"outputTail"})
                                .has(array(checkEdit), {"edits"})
                                .done();
  const Json workspace = Shape()
                             .has(text, {"path"})
                             .hasOrNull(text, {"branch", "baseRef", "baseCommit"})
                             .has(flag, {"fetched"})
                             .has(whole, {"files", "additions", "deletions"})
                             .done();

  [[nodiscard]] Shape project() const {
    const Json script =
        Shape().has(text, {"id", "name", "command", "icon"}).has(flag, {"runOnWorktreeCreate"}).done();
    return Shape()
        .has(text, {"id", "title", "workspaceRoot", "createdAt", "updatedAt"})
        .hasOrNull(text, {"deletedAt"})
        .hasOrNull(modelSelection, {"defaultModelSelection"})
        .has(array(script), {"scripts"});
  }

  /// What a run and a task both tell of how they went.
  [[nodiscard]] Shape attempt() const {
    return Shape()
        .has(runStatus, {"status"})
        .has(text, {"providerInstanceId", "model"})
        .hasOrNull(text, {"executedModel", "completedAt"})
        .hasOrNull(usage, {"usage"})
        .hasOrNull(verification, {"verification"})
        .hasOrNull(failure, {"failure"});
  }

  [[nodiscard]] Json task() const {
    const Json approval = Shape().has(text, {"requestId", "kind"}).hasOrNull(text, {"runId"}).done();
    return attempt()
        .has(text, {"taskId", "childNodeId", "link", "title", "createdAt"})
        .hasOrNull(text, {"childThreadId", "childRunId"})
        .mayHave(Shape().has(text, {"environmentId", "threadId", "label"}).mayHave(text, {"problem"}).done(),
                 {"remoteChild"})
        .mayHave(anyObject, {"placement"})
        .has(choice({"working", "waiting_for_children", "result_available"}), {"workState"})
        .hasOrNull(text, {"summary", "resultContextTransferId", "latestTerminalRunId",
                          "latestTerminalSummary", "latestTerminalResultContextTransferId"})
        .hasOrNull(runStatus, {"latestTerminalStatus"})
        .has(flag, {"hasPendingChildRuns", "hasPendingQuestion", "waitTimedOut"})
        .has(options, {"options"})
        .hasOrNull(approval, {"pendingApproval"})
        .hasOrNull(workspace, {"workspace"})
        .mayHave(output, {"output"})
        .mayHave(text, {"next"})
        .done();
  }

  [[nodiscard]] Json capabilities() const {
    const Json option = Shape()
                            .has(text, {"id"})
                            .has(array(optionValue), {"values"})
                            .mayHave(optionValue, {"default"})
                            .done();
    const Json model = Shape().has(text, {"id", "label"}).mayHave(array(option), {"options"}).done();
    const Json provider = Shape()
                              .has(text, {"providerInstanceId", "driverKind", "displayName"})
                              .has(array(model), {"models"})
                              .mayHave(whole, {"omittedModels"})
                              .has(array(runtimeMode), {"runtimeModes"})
                              .has(flag, {"canRunChildTask", "canRunCrossProviderChildTask"})
                              .has(texts, {"constraints"})
                              .done();
    const Json features =
        Shape()
            .has(flag, {"appOwnedSubagents", "asyncPolling", "cancellation", "batchThreadCreation",
                        "threadManagement", "incrementalThreadRead", "scheduledTasks"})
            .has(whole, {"maxBatchThreads"})
            .done();
    return Shape()
        .hasOrNull(text, {"parentThreadId", "inheritedProviderInstanceId", "inheritedModel"})
        .has(options, {"inheritedOptions"})
        .has(runtimeMode, {"runtimeMode"})
        .has(interactionMode, {"interactionMode"})
        .has(sandbox, {"sandbox"})
        .has(choice<core::Network>(), {"network"})
        .has(array(provider), {"providers"})
        .has(features, {"features"})
        .done();
  }

  [[nodiscard]] Json usageReport() const {
    const Json window = Shape()
                            .has(text, {"id", "reportedAt"})
                            .has(number, {"usedPercent"})
                            .has(flag, {"hasReset"})
                            .mayHave(whole, {"durationMinutes"})
                            .mayHave(text, {"resetsAt"})
                            .done();
    const Shape sums = Shape().has(text, {"providerInstanceId"}).has(whole, {"runs"}).has(usage, {"usage"});
    const Json provider = Shape(sums).has(text, {"driverKind"}).has(array(window), {"windows"}).done();
    const Json day = Shape(sums).has(text, {"day", "projectId"}).done();
    return Shape().has(array(provider), {"providers"}).has(array(day), {"days"}).done();
  }

  void addTaskTools(Schemas& all) const {
    const Json file = Shape().has(text, {"path", "kind"}).has(whole, {"additions", "deletions"}).done();
    all["orchestrator_capabilities"] = capabilities();
    all["delegate_task"] = all["task_status"] = task();
    all["task_cancel"] = Shape().has(text, {"taskId", "status"}).done();
    all["task_apply"] = Shape()
                            .has(text, {"taskId"})
                            .has(flag, {"applied"})
                            .has(array(file), {"files"})
                            .has(whole, {"additions", "deletions"})
                            .has(texts, {"leftOut", "warnings"})
                            .done();
    all["t3_background_wait"] = Shape().has(texts, {"matched", "unmatched"}).done();
    all["t3_submit_output"] = Shape().has(text, {"runId"}).done();
    all["t3_run_outside"] =
        Shape()
            .has(choice({"exited", "declined", "timed_out", "failed", "cancelled", "pending"}), {"status"})
            .hasOrNull(whole, {"exitCode"})
            .has(text, {"output"})
            .mayHave(text, {"note"})
            .done();
    all["t3_usage"] = usageReport();
  }

  [[nodiscard]] Shape threadOutline() const {
    return Shape()
        .has(text,
             {"threadId", "title", "link", "createdBy", "creationSource", "providerInstanceId", "model"})
        .has(threadStatus, {"status"});
  }

  [[nodiscard]] Shape threadSummary() const {
    const Json job = Shape().has(text, {"taskId", "description"}).has(flag, {"isSubagent"}).done();
    return threadOutline()
        .has(choice<core::WorkState>(), {"state"})
        .has(text, {"projectId", "explanation", "createdAt", "updatedAt"})
        .hasOrNull(text, {"latestRunId", "settledAt", "snoozedUntil", "parentThreadId"})
        .hasOrNull(choice<core::Relationship>(), {"relationshipToParent"})
        .has(runtimeMode, {"runtimeMode"})
        .has(interactionMode, {"interactionMode"})
        .has(sandbox, {"sandbox"})
        .has(choice<core::Network>(), {"network"})
        .hasOrNull(anyObject, {"linkedPullRequest", "limitRecovery"})
        .has(array(anyObject), {"pullRequests"})
        .has(whole, {"pendingTaskCount", "pullRequestCount", "openPullRequestCount", "itemCount"})
        .has(flag, {"settled", "snoozed", "pinned", "blockedOnThreadWait"})
        .mayHave(anyObject, {"linkOrigin", "delegatedFrom", "remoteChild", "checkEdits"})
        .has(array(job), {"pendingBackgroundTasks"});
  }

  [[nodiscard]] Json threadPage() const {
    const Json thread = threadSummary()
                            .hasOrNull(text, {"activeRunId", "branch", "worktreePath", "usageLimitResetAt",
                                              "lastError", "lastErrorClass", "nativeId"})
                            .has(whole, {"runCount", "pendingRequestCount"})
                            .has(flag, {"archived"})
                            .hasOrNull(anyObject, {"titleRegeneration", "contextWindow", "resumeCommand"})
                            .done();
    const Json run = attempt()
                         .has(text, {"runId", "requestedAt"})
                         .hasOrNull(text, {"startedAt"})
                         .has(whole, {"ordinal"})
                         .has(flag, {"selfStarted"})
                         .done();
    const Json attachment =
        Shape().has(text, {"type", "id", "name", "mimeType"}).has(whole, {"sizeBytes"}).done();
    const Json item = Shape()
                          .has(whole, {"position"})
                          .has(text, {"visibility", "sourceThreadId", "itemId", "createdBy", "creationSource",
                                      "type", "status", "text", "updatedAt"})
                          .hasOrNull(text, {"runId", "messageId", "title"})
                          .mayHave(text, {"senderThreadId", "subagentId"})
                          .has(array(attachment), {"attachments"})
                          .has(flag, {"textTruncated"})
                          .hasOrNull(whole, {"nextTextOffset"})
                          .done();
    return Shape()
        .has(thread, {"thread"})
        .has(array(run), {"recentRuns"})
        .has(array(item), {"items"})
        .hasOrNull(whole, {"nextPosition", "earlierPosition"})
        .has(flag, {"hasMore"})
        .done();
  }

  void addThreadTools(Schemas& all) const {
    const Json made = threadOutline().hasOrNull(text, {"runId"}).done();
    const Json resultRun = Shape().has(text, {"runId"}).has(runStatus, {"status"}).done();
    const Json match = Shape()
                           .has(text, {"threadId", "projectId", "title", "link"})
                           .has(choice({"title", "user", "assistant"}), {"source"})
                           .has(flag, {"archived"})
                           .mayHave(schema::nullable(text), {"snippet", "messageCreatedAt"})
                           .done();
    all["t3_thread_launch"] = Shape()
                                  .has(text, {"threadId", "link", "projectId"})
                                  .has(modelSelection, {"modelSelection"})
                                  .hasOrNull(text, {"runId"})
                                  .hasOrNull(runStatus, {"status"})
                                  .has(texts, {"warnings"})
                                  .mayHave(workspace, {"workspace"})
                                  .mayHave(project().done(), {"registeredProject"})
                                  .done();
    all["create_threads"] = Shape().has(array(made), {"threads"}).done();
    all["t3_thread_list"] = Shape()
                                .hasOrNull(text, {"projectId", "currentThreadId"})
                                .has(array(threadSummary().done()), {"threads"})
                                .hasOrNull(whole, {"nextCursor"})
                                .has(whole, {"total"})
                                .done();
    all["t3_thread_read"] = threadPage();
    all["t3_thread_send"] = Shape()
                                .has(text, {"threadId", "link", "messageId", "runId", "delivery"})
                                .has(runStatus, {"status"})
                                .mayHave(text, {"taskId"})
                                .has(texts, {"warnings"})
                                .done();
    all["t3_thread_wait"] = Shape()
                                .has(text, {"threadId"})
                                .hasOrNull(text, {"runId"})
                                .has(threadStatus, {"status"})
                                .has(flag, {"timedOut"})
                                .mayHave(text, {"next"})
                                .mayHave(resultRun, {"resultRun"})
                                .mayHave(output, {"output"})
                                .done();
    all["t3_thread_interrupt"] = Shape()
                                     .has(text, {"threadId", "status"})
                                     .hasOrNull(text, {"runId"})
                                     .mayHave(flag, {"endedIdleAgent"})
                                     .done();
    all["t3_thread_update"] = Shape().has(text, {"threadId", "title"}).done();
    all["t3_thread_organize"] = Shape().has(whole, {"sequence"}).done();
    all["t3_thread_search"] = Shape()
                                  .hasOrNull(text, {"currentThreadId"})
                                  .has(array(match), {"matches"})
                                  .has(flag, {"hasMore"})
                                  .done();
  }

  /// Which members they give depends on the action, and a change gives `sequence`.
  void addActionTools(Schemas& all) const {
    const Shape receipt = Shape().mayHave(whole, {"sequence"});
    const Json transfer = Shape().has(text, {"id", "sourceThreadId", "targetThreadId", "status"}).done();
    const Json queued = Shape().has(text, {"queuedRunId", "text"}).has(flag, {"truncated", "held"}).done();
    const Json answer = Shape().has(text, {"label", "description"}).done();
    const Json question = Shape()
                              .has(text, {"id", "header", "question"})
                              .has(array(answer), {"options"})
                              .has(flag, {"multiSelect"})
                              .done();
    all["t3_thread_configure"] = Shape(receipt)
                                     .mayHave(text, {"threadId"})
                                     .mayHave(modelSelection, {"modelSelection"})
                                     .mayHave(runtimeMode, {"runtimeMode"})
                                     .mayHave(interactionMode, {"interactionMode"})
                                     .done();
    all["t3_thread_transfer"] =
        Shape(receipt).mayHave(text, {"targetThreadId"}).mayHave(array(transfer), {"transfers"}).done();
    all["t3_queue"] = Shape(receipt)
                          .mayHave(array(queued), {"items"})
                          .mayHave(schema::nullable(whole), {"nextCursor"})
                          .mayHave(text, {"queuedRunId", "text"})
                          .mayHave(flag, {"truncated", "held"})
                          .done();
    all["t3_pending_request"] = Shape(receipt)
                                    .mayHave(texts, {"requestIds"})
                                    .mayHave(text, {"type", "requestId"})
                                    .mayHave(array(question), {"questions"})
                                    .done();
  }

  void addProjectTools(Schemas& all) const {
    const Json ref = Shape()
                         .has(text, {"name"})
                         .has(flag, {"isRemote", "current", "isDefault"})
                         .hasOrNull(text, {"worktreePath"})
                         .mayHave(text, {"remoteName"})
                         .done();
    const Json step = Shape().has(text, {"status"}).mayHave(text, {"detail"}).done();
    all["t3_project_list"] =
        Shape().has(array(project().done()), {"projects"}).hasOrNull(whole, {"nextCursor"}).done();
    all["t3_project_read"] = all["t3_project_update"] = all["t3_project_delete"] = project().done();
    all["t3_project_create"] = project().mayHave(text, {"commitError"}).done();
    all["t3_project_clone"] = Shape().has(text, {"cwd", "remoteUrl"}).done();
    all["t3_worktree_status"] = Shape()
                                    .has(flag, {"attached", "defaultStartFromOrigin"})
                                    .hasOrNull(text, {"worktreePath", "branch"})
                                    .has(text, {"projectWorkspaceRoot"})
                                    .done();
    all["t3_worktree_list"] = Shape()
                                  .has(array(ref), {"refs"})
                                  .has(flag, {"isRepo", "hasPrimaryRemote"})
                                  .hasOrNull(whole, {"nextCursor"})
                                  .has(whole, {"totalCount"})
                                  .done();
    all["t3_worktree_handoff"] = Shape()
                                     .has(text, {"worktreePath", "branch", "note"})
                                     .hasOrNull(text, {"baseRef", "baseCommit"})
                                     .has(flag, {"startedFromOrigin"})
                                     .has(step, {"setupScript", "continuation"})
                                     .done();
  }
};

} // namespace

Json resultSchema(std::string_view operation) {
  static const Schemas all = [] {
    const Results results;
    Schemas made;
    results.addTaskTools(made);
    results.addThreadTools(made);
    results.addActionTools(made);
    results.addProjectTools(made);
    return made;
  }();
  const auto listed = all.find(operation);
  Json found = listed == all.end() ? Shape().done() : listed->second;
  for (const auto schemaOf : {automationResultSchema, pullRequestResultSchema, machineResultSchema}) {
    if (Json other = schemaOf(operation); !other.is_null()) {
      found = std::move(other);
      break;
    }
  }
  // Any call may have an unknown argument.
  if (found.contains("properties")) {
    found["properties"].emplace("warnings", schema::array(schema::anyText()));
  }
  return found;
}

} // namespace t3::ops
