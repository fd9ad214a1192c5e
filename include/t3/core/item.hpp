#pragma once

#include "t3/core/checkpoint.hpp"
#include "t3/core/failure.hpp"
#include "t3/core/ids.hpp"
#include "t3/core/modes.hpp"
#include "t3/core/request.hpp"

#include <string>
#include <variant>
#include <vector>

namespace t3::core {

enum class ItemStatus { Pending, Running, Waiting, Completed, Failed, Cancelled, Interrupted };
T3_ENUM_NAMES(ItemStatus, "pending", "running", "waiting", "completed", "failed", "cancelled", "interrupted")

constexpr bool isOpen(ItemStatus status) {
  return status <= ItemStatus::Waiting;
}

enum class InputIntent { TurnStart, QueuedTurn, Steer, PromotedQueuedToSteer };
T3_ENUM_NAMES(InputIntent, "turn_start", "queued_turn", "steer", "promoted_queued_to_steer")

enum class StepStatus { Pending, Running, Completed };
T3_ENUM_NAMES(StepStatus, "pending", "running", "completed")

struct TodoStep {
  std::string id;
  std::string text;
  StepStatus status = StepStatus::Pending;
};
T3_FIELDS(TodoStep, id, text, status)

enum class AttachmentType { Image, File };
T3_ENUM_NAMES(AttachmentType, "image", "file")

struct Attachment {
  AttachmentType type = AttachmentType::File;
  std::string id;
  std::string name;
  std::string mimeType;
  std::int64_t sizeBytes = 0;
};
T3_FIELDS(Attachment, type, id, name, mimeType, sizeBytes)

// What each type of item has besides its text.

struct UserMessage {
  static constexpr std::string_view type = "user_message";
  MessageId messageId;
  Origin origin;
  InputIntent inputIntent = InputIntent::TurnStart;
  std::vector<Attachment> attachments;
  std::optional<ThreadId> senderThreadId;
};
T3_FIELDS(UserMessage, messageId, origin, inputIntent, attachments, senderThreadId)

struct AssistantMessage {
  static constexpr std::string_view type = "assistant_message";
};

struct Reasoning {
  static constexpr std::string_view type = "reasoning";
};

struct ProposedPlan {
  static constexpr std::string_view type = "proposed_plan";
};

/// The text is its output.
struct CommandExecution {
  static constexpr std::string_view type = "command_execution";
  std::string input;
  std::optional<std::int64_t> exitCode;
};
T3_FIELDS(CommandExecution, input, exitCode)

/// The text is its diff, or the reason that it failed.
struct FileChange {
  static constexpr std::string_view type = "file_change";
  std::string fileName;
  std::optional<std::int64_t> additions;
  std::optional<std::int64_t> deletions;
};
T3_FIELDS(FileChange, fileName, additions, deletions)

struct FileSearch {
  static constexpr std::string_view type = "file_search";
  std::string pattern;
};
T3_FIELDS(FileSearch, pattern)

struct WebSearch {
  static constexpr std::string_view type = "web_search";
  std::vector<std::string> patterns;
};
T3_FIELDS(WebSearch, patterns)

/// Any other tool. The text is its output.
struct DynamicTool {
  static constexpr std::string_view type = "dynamic_tool";
  std::string toolName;
  /// Its arguments, as JSON text.
  std::string input;
};
T3_FIELDS(DynamicTool, toolName, input)

/// One of the provider's own, or a delegated task. The text is its result.
struct Subagent {
  static constexpr std::string_view type = "subagent";
  std::string prompt;
  // The core fills these in.
  std::string driver;
  std::string providerInstanceId;
  std::optional<TaskId> subagentId;
  std::optional<ThreadId> childThreadId;
};
T3_FIELDS(Subagent, prompt, driver, providerInstanceId, subagentId, childThreadId)

struct TodoList {
  static constexpr std::string_view type = "todo_list";
  std::vector<TodoStep> steps;
};
T3_FIELDS(TodoList, steps)

/// The text is what is to be approved, whole.
struct ApprovalRequest {
  static constexpr std::string_view type = "approval_request";
  RequestId requestId;
  RequestKind requestKind = RequestKind::Permission;
};
T3_FIELDS(ApprovalRequest, requestId, requestKind)

struct UserInputRequest {
  static constexpr std::string_view type = "user_input_request";
  RequestId requestId;
  std::vector<Question> questions;
  std::optional<SecretPrompt> secret;
};
T3_FIELDS(UserInputRequest, requestId, questions, secret)

struct InterruptResult {
  static constexpr std::string_view type = "run_interrupt_result";
};

struct SystemNotice {
  static constexpr std::string_view type = "system_notice";
  /// The host that the sandbox has kept the agent from, if it tells of that.
  std::optional<std::string> refusedHost;
  /// A page or an image that the agent has put into the conversation. The text is its title.
  std::optional<Attachment> render;
};
T3_FIELDS(SystemNotice, refusedHost, render)

/// The text is the failure's message.
struct ErrorReport {
  static constexpr std::string_view type = "error";
  FailureCode code = FailureCode::ProviderError;
};
T3_FIELDS(ErrorReport, code)

/// What a turn changed. The text sums that up.
struct TurnChanges {
  static constexpr std::string_view type = "checkpoint";
  std::int64_t turn = 0;
  std::vector<FileStat> files;
};
T3_FIELDS(TurnChanges, turn, files)

using ItemDetail =
    std::variant<UserMessage, AssistantMessage, Reasoning, ProposedPlan, CommandExecution, FileChange,
                 FileSearch, WebSearch, DynamicTool, Subagent, TodoList, ApprovalRequest, UserInputRequest,
                 InterruptResult, SystemNotice, ErrorReport, TurnChanges>;

/// One entry of a thread's timeline.
struct TurnItem {
  /// Its position in the thread, from 0.
  std::int64_t ordinal = 0;
  /// Empty for what an agent says between runs.
  std::optional<RunId> runId;
  /// The driver's name for it, while it is open.
  std::optional<std::string> key;
  ItemStatus status = ItemStatus::Running;
  std::optional<std::string> title;
  /// It may outlast its turn.
  std::optional<bool> background;
  /// Copied from the thread that this one was forked from.
  std::optional<bool> inherited;
  Time startedAt;
  Time updatedAt;
  ItemDetail detail;
  /// Stored beside the other members, so that it can be appended to and searched.
  std::string text;

  template <class Detail>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Detail>(detail);
  }
};
T3_FIELDS(TurnItem, ordinal, runId, key, status, title, background, inherited, startedAt, updatedAt, detail)

std::string_view typeOf(const TurnItem& item);

/// An item whose text is a tool's output.
bool isToolCall(const TurnItem& item);

/// An item whose text is still growing.
bool isStreaming(const TurnItem& item);

/// An item's id is its thread's id and its ordinal.
std::string itemId(const ThreadId& threadId, std::int64_t ordinal);
std::optional<std::int64_t> ordinalOfItem(const ThreadId& threadId, std::string_view id);

} // namespace t3::core
