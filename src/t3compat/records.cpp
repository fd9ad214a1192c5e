#include "records.hpp"

#include "handlers.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"
#include "t3/ops/views.hpp"

namespace t3::t3compat {
namespace {

constexpr std::string_view planPrefix = "plan:";

std::string nodeId(const RunId& run) {
  return "node:" + run.value;
}

std::string nodeId(const RequestId& request) {
  return "node:request:" + request.value;
}

Json nodeIdOrNull(const std::optional<RunId>& run) {
  return run ? Json(nodeId(*run)) : Json();
}

std::string attemptId(const Run& run, std::int64_t attempt) {
  return fmt::format("attempt:{}:{}", run.id.value, attempt);
}

std::string turnId(const Run& run, std::int64_t attempt) {
  return fmt::format("turn:{}:{}", run.id.value, attempt);
}

/// In the words of nodes, attempts and turns.
std::string_view progressOf(const Run& run) {
  const RunStatus status = run.rollBack ? run.rollBack->status : run.status;
  return status < RunStatus::Running ? "pending" : status == RunStatus::Waiting ? "running" : nameOf(status);
}

std::string scopeId(const ThreadId& threadId) {
  return "scope:" + threadId.value;
}

/// For a record that must name a node, also between runs.
std::string nodeIdOf(const ThreadId& threadId, const std::optional<RunId>& run) {
  return run ? nodeId(*run) : "node:" + scopeId(threadId);
}

std::string planId(const ThreadId& threadId, const TurnItem& item) {
  return std::string(planPrefix) + itemId(threadId, item.ordinal);
}

/// The protocol has no room for an empty file.
Json attachmentRecords(std::vector<Attachment> attachments) {
  for (Attachment& attachment : attachments) {
    attachment.sizeBytes = std::max<std::int64_t>(attachment.sizeBytes, 1);
  }
  return encode(attachments);
}

Json backgroundRecord(const BackgroundTask& task) {
  Json record = encode(task);
  record["kind"] = task.isSubagent ? "subagent" : "command";
  if (task.description.empty()) {
    record.erase("description");
  }
  return record;
}

/// A key that T3 has too must have T3's shape, or its client shows no thread at all.
Json reshaped(const Thread& thread) {
  Json record = encode(thread);
  record["pendingBackgroundTasks"] = mapped(thread.pendingBackgroundTasks, backgroundRecord);
  if (thread.linkOrigin) {
    record["linkOrigin"]["sessionId"] = thread.linkOrigin->environmentId;
  }
  // It only holds a worktree, and this keeps it out of lists.
  if (thread.companionOf) {
    record["lineage"]["sideChat"] = true;
  }
  if (record.erase("guestShare") > 0) {
    record["t3dGuestShare"] = encode(*thread.guestShare);
  }
  return record;
}

Json node(std::string id, const ThreadId& threadId, const std::optional<RunId>& runId, bool isRoot) {
  return {{"rootNodeId", runId ? nodeId(*runId) : id},
          {"id", std::move(id)},
          {"threadId", threadId.value},
          {"runId", encode(runId)},
          {"parentNodeId", isRoot ? Json() : nodeIdOrNull(runId)},
          {"countsForRun", isRoot},
          {"providerThreadId", nullptr},
          {"providerTurnId", nullptr},
          {"nativeItemRef", nullptr},
          {"runtimeRequestId", nullptr},
          {"checkpointScopeId", nullptr}};
}

Json message(const MessageId& id, const ThreadId& threadId, const std::optional<RunId>& runId,
             const Origin& origin, const std::string& text, const std::vector<Attachment>& attachments) {
  Json record = encode(origin);
  record.update({{"id", id.value},
                 {"threadId", threadId.value},
                 {"runId", encode(runId)},
                 {"nodeId", nodeIdOrNull(runId)},
                 {"attachments", attachmentRecords(attachments)}});
  record["text"] = text;
  return record;
}

Json questionRecords(std::vector<Question> questions) {
  for (Question& question : questions) {
    question.header = named(question.header, "Question");
    question.question = named(question.question, question.header);
    for (QuestionOption& option : question.options) {
      option.label = named(option.label, "(blank)");
      option.description = named(option.description, option.label);
    }
  }
  return encode(questions);
}

Json fileRecords(std::vector<FileStat> files) {
  for (FileStat& file : files) {
    file.path = named(file.path, "(blank)");
  }
  return encode(files);
}

Json approvalOptions() {
  return Json::array({{{"decision", "accept"}, {"label", "Allow"}},
                      {{"decision", "acceptForSession"}, {"label", "Allow for this session"}},
                      {{"decision", "decline"}, {"label", "Deny"}},
                      {{"decision", "cancel"}, {"label", "Deny and end the turn"}}});
}

/// Adds what the item's type has to the members of its detail, and says where its text goes.
std::string_view addDetail(Json& record, const ThreadId& threadId, const TurnItem& item) {
  const auto streams = [&](std::string_view field) {
    record["streaming"] = isStreaming(item);
    return field;
  };

  return std::visit(
      Overloaded{
          [&](const UserMessage& user) -> std::string_view {
            record.erase("origin");
            record.update(encode(user.origin));
            record["attachments"] = attachmentRecords(user.attachments);
            return "text";
          },
          [&](const AssistantMessage&) {
            record["messageId"] = messageIdOf(threadId, item)->value;
            return streams("text");
          },
          [&](const Reasoning&) { return streams("text"); },
          [&](const ProposedPlan&) {
            record["planId"] = planId(threadId, item);
            return streams("markdown");
          },
          [&](const FileChange& change) -> std::string_view {
            record["fileName"] = named(change.fileName, "(unnamed)");
            return "output";
          },
          [&](const DynamicTool& tool) -> std::string_view {
            record["toolName"] = named(tool.toolName, "tool");
            record["input"] = parseJson(tool.input).value_or(tool.input);
            return "output";
          },
          [&](const Subagent& subagent) -> std::string_view {
            record.update({{"subagentId", subagent.subagentId ? subagent.subagentId->value
                                                              : "subagent:" + itemId(threadId, item.ordinal)},
                           {"origin", subagent.subagentId ? "app_owned" : "provider_native"},
                           {"childThreadId", encode(subagent.childThreadId)},
                           {"result", nullptr}});
            return isOpen(item.status) ? "" : "result";
          },
          [&](const TodoList& list) -> std::string_view {
            record["planId"] = planId(threadId, item);
            for (std::size_t index = 0; index < list.steps.size(); ++index) {
              record["steps"][index]["id"] = named(list.steps[index].id, std::to_string(index));
              record["steps"][index]["text"] = named(list.steps[index].text, "(blank)");
            }
            return "";
          },
          [&](const ApprovalRequest& approval) -> std::string_view {
            record.update({{"nodeId", nodeId(approval.requestId)}, {"options", approvalOptions()}});
            return "prompt";
          },
          [&](const UserInputRequest& asked) -> std::string_view {
            record.update(
                {{"nodeId", nodeId(asked.requestId)}, {"questions", questionRecords(asked.questions)}});
            return "";
          },
          [&](const TurnChanges& changes) -> std::string_view {
            record.erase("turn");
            record.update({{"checkpointId", checkpointId(threadId, changes.turn)},
                           {"scopeId", scopeId(threadId)},
                           {"files", fileRecords(changes.files)}});
            return "";
          },
          [&](const SystemNotice& notice) -> std::string_view {
            if (!notice.render) {
              return "message";
            }
            record["render"]["title"] = item.text;
            record["message"] = fmt::format("The agent rendered \"{}\". t3d's own app shows it.", item.text);
            return "";
          },
          [&](const ErrorReport& report) -> std::string_view {
            record.erase("code");
            record["failure"] =
                encode(failureView({report.code, named(firstBytes(item.text, 4096), "The run failed.")}));
            record["failure"]["retryable"] = nullptr;
            return "";
          },
          [&](const auto&) -> std::string_view { return isToolCall(item) ? "output" : "message"; },
      },
      item.detail);
}

using Shown = std::vector<std::pair<std::string, Json>>;

// What may be missing comes first, so that the others have the same numbers live and in a replay.
Shown show(const RunEvent& change) {
  const Run& run = change.run;
  Shown shown;
  if (auto queued = messageRecord(run)) {
    shown.emplace_back("message.updated", std::move(*queued));
  }
  shown.emplace_back("node.updated", nodeRecord(run));
  const bool begins = run.status == RunStatus::Starting;
  for (auto attempt = std::max<std::int64_t>(1, run.attempt - (begins ? 1 : 0));
       run.providerThreadId && attempt <= run.attempt; ++attempt) {
    shown.emplace_back(begins && attempt == run.attempt ? "run-attempt.created" : "run-attempt.updated",
                       attemptRecord(run, attempt));
    shown.emplace_back("provider-turn.updated", turnRecord(run, attempt));
  }
  shown.emplace_back(change.created ? "run.created" : "run.updated", runRecord(run));
  return shown;
}

Shown show(const Event& event) {
  Shown shown;
  std::visit(
      Overloaded{
          [&](const ThreadEvent& change) {
            if (change.change != ThreadChange::Summary) {
              shown.emplace_back(fmt::format("thread.{}", nameOf(change.change)), reshaped(change.thread));
            }
          },
          [&](const RunEvent& change) { shown = show(change); },
          [&](const ItemEvent& change) {
            if (auto said = messageRecord(event.threadId, change.item)) {
              shown.emplace_back("message.updated", std::move(*said));
            }
            if (isPlan(change.item)) {
              shown.emplace_back("plan.updated",
                                 planRecord(event.threadId, change.item, offersPlan(change.item)));
            } else if (change.item.is<Subagent>()) {
              shown.emplace_back("subagent.updated", subagentRecord(event.threadId, change.item));
            }
            shown.emplace_back("turn-item.updated", itemRecord(event.threadId, change.item));
          },
          [](const TextEvent&) {},
          [&](const RequestEvent& change) {
            shown.emplace_back("node.updated", nodeRecord(event.threadId, change.request));
            shown.emplace_back("runtime-request.updated", requestRecord(event.threadId, change.request));
          },
          [&](const ProviderThreadEvent& change) {
            shown.emplace_back("provider-thread.updated", providerThreadRecord(change.providerThread));
          },
          [&](const CheckpointEvent& change) {
            if (!change.checkpoint.parentCommit) {
              shown.emplace_back("checkpoint-scope.created", scopeRecord(event.threadId, change.checkpoint));
            }
            shown.emplace_back("checkpoint.captured", checkpointRecord(event.threadId, change.checkpoint));
          },
          [&](const TaskEvent& change) {
            shown.emplace_back("task.updated", encode(outlineOf(change.task)));
          },
          [&](const ProjectEvent& change) {
            shown.emplace_back(change.project.deletedAt ? "project.removed" : "project.updated",
                               encode(change.project));
          },
      },
      event.change);
  return shown;
}

std::optional<RunId> runOf(const Change& change) {
  using Found = std::optional<RunId>;
  return std::visit(Overloaded{[](const RunEvent& event) -> Found { return event.run.id; },
                               [](const ItemEvent& event) -> Found { return event.item.runId; },
                               [](const RequestEvent& event) -> Found { return event.request.runId; },
                               [](const CheckpointEvent& event) -> Found { return event.checkpoint.runId; },
                               [](const auto&) -> Found { return std::nullopt; }},
                    change);
}

} // namespace

std::string named(std::string_view text, std::string_view fallback) {
  return std::string(trim(text).empty() ? fallback : trim(text));
}

Json threadRecord(Thread thread, const auth::Caller& caller) {
  if (caller.may(auth::Right::Read)) {
    return reshaped(thread);
  }
  thread.latestVisibleMessage.reset();
  thread.pendingBackgroundTasks = withoutDescriptions(std::move(thread.pendingBackgroundTasks));
  if (thread.lastError) {
    thread.lastError = "The run failed.";
  }
  Json record = reshaped(thread);
  record["explanation"] = explain(thread);
  return record;
}

bool isThreadRecord(std::string_view stored) {
  return !stored.contains(R"("pendingBackgroundTasks":[{)") && !stored.contains(R"("linkOrigin":)") &&
         !stored.contains(R"("guestShare":)") && !stored.contains(R"("companionOf":)");
}

std::string sessionId(const ThreadId& threadId) {
  return "session:" + threadId.value;
}

Json runRecord(const Run& run) {
  Json record = {{"id", run.id.value},
                 {"threadId", run.threadId.value},
                 {"ordinal", run.ordinal},
                 {"providerInstanceId", run.modelSelection.instanceId},
                 {"modelSelection", encode(run.modelSelection)},
                 {"providerThreadId", encode(run.providerThreadId)},
                 {"userMessageId", run.userMessageId.value},
                 {"rootNodeId", nodeId(run.id)},
                 {"activeAttemptId", run.providerThreadId ? Json(attemptId(run, run.attempt)) : Json()},
                 {"status", nameOf(run.status)},
                 {"requestedAt", formatTime(run.requestedAt)},
                 {"startedAt", encode(run.startedAt)},
                 {"completedAt", encode(run.completedAt)},
                 {"checkpointId", run.checkpointed ? Json(checkpointId(run.threadId, run.ordinal)) : Json()},
                 {"contextHandoffId", nullptr}};
  if (run.queuePosition) {
    record.update({{"queuePosition", *run.queuePosition}, {"queueHeld", run.queueHeld}});
  }
  if (run.queuePosition && run.interactionMode) {
    record["t3dInteractionMode"] = nameOf(*run.interactionMode);
  }
  if (run.failure) {
    record["failure"] = encode(failureView(*run.failure));
  }
  if (run.sourcePlanRef) {
    record["sourcePlanRef"] = encode(*run.sourcePlanRef);
  }
  if (run.verification) {
    record["verification"] = encode(*run.verification);
  }
  if (run.usage) {
    record["usage"] = encode(*run.usage);
  }
  return record;
}

Json nodeRecord(const Run& run) {
  Json record = node(nodeId(run.id), run.threadId, run.id, true);
  record.update(
      {{"kind", "root_turn"},
       {"status", run.rollBack || run.status == RunStatus::Waiting ? nameOf(run.status) : progressOf(run)},
       {"providerThreadId", encode(run.providerThreadId)},
       {"startedAt", encode(run.startedAt)},
       {"completedAt", encode(run.completedAt)}});
  return record;
}

Json nodeRecord(const ThreadId& threadId, const Request& request) {
  constexpr std::array<std::string_view, 4> statuses{"waiting", "completed", "cancelled", "cancelled"};
  Json record = node(nodeId(request.id), threadId, request.runId, false);
  record.update({{"kind", request.kind == RequestKind::UserInput ? "user_input_request" : "approval_request"},
                 {"status", statuses.at(static_cast<std::size_t>(request.status))},
                 {"runtimeRequestId", request.id.value},
                 {"startedAt", formatTime(request.createdAt)},
                 {"completedAt", encode(request.resolvedAt)}});
  return record;
}

Json attemptRecord(const Run& run, std::int64_t attempt) {
  const bool latest = attempt == run.attempt;
  return {{"id", attemptId(run, attempt)},
          {"runId", run.id.value},
          {"attemptOrdinal", attempt},
          {"rootNodeId", nodeId(run.id)},
          {"providerInstanceId", run.modelSelection.instanceId},
          {"providerThreadId", encode(run.providerThreadId)},
          {"providerTurnId", turnId(run, attempt)},
          {"reason", attempt == 1 ? "initial" : "steering_restart"},
          {"status", latest ? progressOf(run) : "superseded"},
          {"startedAt", encode(run.startedAt)},
          {"completedAt", latest ? encode(run.completedAt) : Json()}};
}

Json turnRecord(const Run& run, std::int64_t attempt) {
  const bool latest = attempt == run.attempt;
  return {{"id", turnId(run, attempt)},
          {"providerThreadId", encode(run.providerThreadId)},
          {"nodeId", nodeId(run.id)},
          {"runAttemptId", attemptId(run, attempt)},
          {"nativeTurnRef", nullptr},
          {"ordinal", run.ordinal},
          {"status", latest ? progressOf(run) : "interrupted"},
          {"startedAt", encode(run.startedAt)},
          {"completedAt", latest ? encode(run.completedAt) : Json()}};
}

Json requestRecord(const ThreadId& threadId, const Request& request) {
  const bool answerable = request.status <= RequestStatus::Resolved;
  Json record = {{"id", request.id.value},
                 {"nodeId", nodeId(request.id)},
                 {"providerTurnId", nullptr},
                 {"nativeRequestRef", nullptr},
                 {"kind", nameOf(request.kind)},
                 {"status", nameOf(request.status)},
                 {"responseCapability",
                  answerable
                      ? Json{{"type", "live"}, {"providerSessionId", sessionId(threadId)}}
                      : Json{{"type", "not_resumable"}, {"reason", "The agent no longer waits for it."}}},
                 {"createdAt", formatTime(request.createdAt)},
                 {"resolvedAt", encode(request.resolvedAt)}};
  if (request.response) {
    record["decision"] = nameOf(request.response->decision);
    for (const auto& [question, chosen] : request.response->answers) {
      record["answers"][question] = chosen.size() == 1 ? Json(chosen.front()) : Json(chosen);
    }
  }
  return record;
}

Json providerThreadRecord(const ProviderThread& thread) {
  Json record = encode(thread);
  record.update({{"providerSessionId", sessionId(thread.appThreadId)},
                 {"ownerNodeId", nullptr},
                 {"nativeConversationHeadRef", nullptr},
                 {"status", thread.nativeThreadRef ? "idle" : "not_loaded"},
                 {"lastRunOrdinal", nullptr},
                 {"handoffIds", Json::array()},
                 {"forkedFrom", nullptr}});
  return record;
}

Json scopeRecord(const ThreadId& threadId, const Checkpoint& checkpoint) {
  return {{"id", scopeId(threadId)},
          {"threadId", threadId.value},
          {"runId", nullptr},
          {"nodeId", "node:" + scopeId(threadId)},
          {"parentScopeId", nullptr},
          {"providerThreadId", nullptr},
          {"kind", "root_run"},
          {"ordinalWithinParent", 0},
          {"advancesAppRunCount", true},
          {"cwd", named(checkpoint.checkout, "/")},
          {"createdAt", formatTime(checkpoint.capturedAt)}};
}

Json checkpointRecord(const ThreadId& threadId, const Checkpoint& checkpoint) {
  const auto& parent = checkpoint.parentTurn;
  return {{"id", checkpointId(threadId, checkpoint.turn)},
          {"threadId", threadId.value},
          {"scopeId", scopeId(threadId)},
          {"runId", encode(checkpoint.runId)},
          {"nodeId", nodeIdOf(threadId, checkpoint.runId)},
          {"parentCheckpointId", parent ? Json(checkpointId(threadId, *parent)) : Json()},
          {"ordinalWithinScope", checkpoint.turn},
          {"appRunOrdinal", checkpoint.runId ? Json(checkpoint.turn) : Json()},
          {"ref", checkpoint.ref},
          {"status", checkpoint.error ? "error" : "ready"},
          {"files", fileRecords(checkpoint.files)},
          {"leftOut", checkpoint.leftOut},
          {"capturedAt", formatTime(checkpoint.capturedAt)}};
}

Json itemRecord(const ThreadId& threadId, const TurnItem& item, Output output) {
  Json record = encode(item.detail);
  record.update({{"id", itemId(threadId, item.ordinal)},
                 {"threadId", threadId.value},
                 {"runId", encode(item.runId)},
                 {"nodeId", nodeIdOrNull(item.runId)},
                 {"providerThreadId", nullptr},
                 {"providerTurnId", nullptr},
                 {"nativeItemRef", nullptr},
                 {"parentItemId", nullptr},
                 {"ordinal", item.ordinal},
                 {"status", nameOf(item.status)},
                 {"title", encode(item.title)},
                 {"startedAt", formatTime(item.startedAt)},
                 {"completedAt", isOpen(item.status) ? Json() : Json(formatTime(item.updatedAt))},
                 {"updatedAt", formatTime(item.updatedAt)}});
  const std::string_view textField = addDetail(record, threadId, item);
  if (isToolCall(item) && output == Output::Withheld) {
    record["outputOmitted"] = !item.text.empty();
  } else if (!textField.empty()) {
    record[textField] = item.text;
  }
  return record;
}

Json timelineRow(const ThreadId& threadId, const TurnItem& item) {
  Json row = {{"position", item.ordinal},
              {"visibility", item.inherited ? "inherited" : "local"},
              {"sourceThreadId", threadId.value},
              {"sourceItemId", itemId(threadId, item.ordinal)}};
  row["item"] = itemRecord(threadId, item);
  return row;
}

std::optional<Json> messageRecord(const ThreadId& threadId, const TurnItem& item) {
  const auto id = messageIdOf(threadId, item);
  if (!id) {
    return std::nullopt;
  }
  const auto* user = std::get_if<UserMessage>(&item.detail);
  Json record = message(*id, threadId, item.runId,
                        user != nullptr ? user->origin : Origin{CreatedBy::Agent, CreationSource::Provider},
                        item.text, user != nullptr ? user->attachments : std::vector<Attachment>{});
  record.update({{"role", user != nullptr ? "user" : "assistant"},
                 {"streaming", isStreaming(item)},
                 {"createdAt", formatTime(item.startedAt)},
                 {"updatedAt", formatTime(item.updatedAt)}});
  return record;
}

std::optional<Json> messageRecord(const Run& run) {
  if (!run.message || run.firstItem) {
    return std::nullopt;
  }
  Json record = message(run.message->id, run.threadId, run.id, run.message->origin, run.message->text,
                        run.message->attachments);
  record.update({{"role", "user"},
                 {"streaming", false},
                 {"createdAt", formatTime(run.requestedAt)},
                 {"updatedAt", formatTime(run.requestedAt)}});
  return record;
}

bool isPlan(const TurnItem& item) {
  return item.is<ProposedPlan>() || item.is<TodoList>();
}

bool offersPlan(const TurnItem& item) {
  return item.is<ProposedPlan>() && item.status == ItemStatus::Completed && !trim(item.text).empty();
}

Json planRecord(const ThreadId& threadId, const TurnItem& item, bool awaitsAnswer) {
  Json record = {{"id", planId(threadId, item)},
                 {"threadId", threadId.value},
                 {"runId", encode(item.runId)},
                 {"nodeId", nodeIdOf(threadId, item.runId)}};
  if (const auto* list = std::get_if<TodoList>(&item.detail)) {
    const bool isDone =
        std::ranges::count(list->steps, StepStatus::Completed, &TodoStep::status) == std::ssize(list->steps);
    record.update({{"kind", "todo_list"}, {"status", isDone ? "completed" : "active"}});
    record["steps"] = itemRecord(threadId, item)["steps"];
    return record;
  }
  record.update({{"kind", "proposed_plan"},
                 {"status", awaitsAnswer                           ? "active"
                            : isOpen(item.status)                  ? "draft"
                            : item.status == ItemStatus::Completed ? "completed"
                                                                   : "superseded"}});
  record["markdown"] = item.text;
  return record;
}

std::optional<std::int64_t> ordinalOfPlan(const ThreadId& threadId, std::string_view planId) {
  return planId.starts_with(planPrefix) ? ordinalOfItem(threadId, planId.substr(planPrefix.size()))
                                        : std::nullopt;
}

Json subagentRecord(const ThreadId& threadId, const TurnItem& item) {
  Json shown = itemRecord(threadId, item);
  Json record = {{"id", textAt(shown, "subagentId")},
                 {"parentNodeId", nodeIdOf(threadId, item.runId)},
                 {"createdBy", "agent"},
                 {"nativeTaskRef", nullptr},
                 {"model", nullptr}};
  for (const char* key :
       {"threadId", "runId", "origin", "driver", "providerInstanceId", "providerThreadId", "childThreadId",
        "prompt", "title", "status", "result", "startedAt", "completedAt", "updatedAt"}) {
    record[key] = std::move(shown[key]);
  }
  return record;
}

std::vector<WireEvent> wireEvents(const Event& event) {
  Shown shown = show(event);
  std::vector<WireEvent> events;
  Sequence sequence = event.sequence - std::ssize(shown);
  for (auto& [type, payload] : shown) {
    events.push_back(wireEvent(event, ++sequence, std::move(type), std::move(payload)));
  }
  return events;
}

WireEvent wireEvent(const Event& cause, Sequence sequence, std::string type, Json payload) {
  Json wire = {{"id", fmt::format("event:{}", sequence)},
               {"type", std::move(type)},
               {"occurredAt", formatTime(cause.occurredAt)}};
  wire["payload"] = std::move(payload);
  if (!cause.threadId.value.empty()) {
    wire["threadId"] = cause.threadId.value;
  }
  if (const auto runId = runOf(cause.change)) {
    wire["runId"] = runId->value;
  }
  return {sequence, std::move(wire)};
}

} // namespace t3::t3compat
