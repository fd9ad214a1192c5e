#pragma once

// The language between the core and a driver, the same for every provider. A `key` is any string
// by which the driver tells one text, tool call or request from the others that are open.

#include "t3/core/item.hpp"

namespace t3::core {

struct Usage {
  /// Without the cached ones.
  std::int64_t inputTokens = 0;
  std::int64_t cachedInputTokens = 0;
  std::int64_t outputTokens = 0;
  /// If the provider says.
  std::optional<double> costUsd;
  /// Some of the cost comes from the setting `prices`.
  std::optional<bool> costIsEstimate;
};
T3_FIELDS(Usage, inputTokens, cachedInputTokens, outputTokens, costUsd, costIsEstimate)

/// In dollars for a million tokens.
struct Price {
  double input = 0;
  /// That of other input, if it is not given.
  std::optional<double> cachedInput;
  double output = 0;
};

/// What the running turn has used so far, if the provider says. Its TurnEnded still has the whole.
struct UsageSoFar {
  Usage usage;
};

/// What was used beside a turn's own total, as by a subagent, which may work between turns.
struct UsageAdded {
  Usage usage;
};

/// How full the model's context window is.
struct ContextFill {
  std::int64_t usedTokens = 0;
  std::int64_t maxTokens = 0;
};
T3_FIELDS(ContextFill, usedTokens, maxTokens)

/// One of a subscription's allowances.
struct UsageWindow {
  /// Such as "five_hour". A report replaces the last one with its id.
  std::string id;
  double usedPercent = 0;
  std::optional<std::int64_t> durationMinutes;
  std::optional<Time> resetsAt;
};
T3_FIELDS(UsageWindow, id, usedPercent, durationMinutes, resetsAt)

struct WindowsReported {
  std::vector<UsageWindow> windows;
};

struct BackgroundTask {
  std::string taskId;
  std::string description;
  /// Otherwise it is a command, such as a server, that may never end.
  bool isSubagent = false;
};
T3_FIELDS(BackgroundTask, taskId, description, isSubagent)

/// All of the agent's subagents and jobs that go on outside a turn, whenever that changes. One whose
/// end makes the agent start a turn stays listed until after that TurnBegan.
struct BackgroundChanged {
  std::vector<BackgroundTask> tasks;
};

/// The agent has started a turn by itself, while it had none of ours. A TurnEnded follows.
struct TurnBegan {};

enum class PromptFate {
  /// It is in the conversation that the model reads.
  Taken,
  /// The agent dropped it unread, so it is to be sent again.
  Returned,
  /// A hook of the user's refused it, and would do so again.
  Blocked
};

/// What became of a prompt or a steer. A turn that completes has taken all that it did not settle otherwise.
struct PromptSettled {
  /// Without one, it is the prompt that began the turn.
  std::optional<std::string> id;
  PromptFate fate = PromptFate::Taken;
};

/// The handshake is over, and a turn may start.
struct AgentReady {};

/// The id under which the provider can resume this conversation.
struct SessionBound {
  std::string nativeId;
};

/// The model that the provider says it is using.
struct ModelReported {
  std::string model;
};

enum class TextKind { Message, Reasoning, Plan };

/// More of a text. The first one with a key opens its item.
struct TextDelta {
  std::string key;
  TextKind kind = TextKind::Message;
  std::string text;
};

/// Closes a text. Cancelled says that the provider threw it away and starts over, so it is no part
/// of the reply. A key that is not open is ignored.
struct TextEnded {
  std::string key;
  ItemStatus status = ItemStatus::Completed;
};

/// Opens or changes a tool call or to-do list; a status that is not open closes it. What is left
/// empty stays as it was. An update without a detail, for a key that is not open, is ignored.
struct ItemUpdated {
  std::string key;
  ItemStatus status = ItemStatus::Running;
  std::optional<ItemDetail> detail;
  std::optional<std::string> title;
  std::optional<std::string> text;
  /// From now on the end of the turn does not close it.
  bool background = false;
};

/// More output of an open tool call.
struct OutputDelta {
  std::string key;
  std::string text;
};

struct RequestOpened {
  std::string key;
  RequestKind kind = RequestKind::Permission;
  /// For an approval: the whole command or change.
  std::string prompt;
  std::vector<Question> questions;
  // For approval rules. Leave out what is not known in full.
  /// The provider's name for the tool.
  std::string tool;
  /// As the model wrote it, without the shell that the CLI wraps around it.
  std::optional<std::string> command;
  /// Every file that it would read or change.
  std::vector<std::string> paths;
  /// The end of the turn does not close it: it is a subagent's, or the agent does not wait for it.
  bool background = false;
  /// Why the provider asks, if it says.
  std::string reason;
  /// The provider asks to leave its sandbox, or marks this as dangerous or for a person. No rule allows it.
  bool needsPerson = false;
};

struct RequestWithdrawn {
  std::string key;
};

/// Something that a person should know, such as a retry.
struct Notice {
  std::string text;
  std::optional<std::string> refusedHost;
};

enum class TurnOutcome { Completed, Interrupted, Failed };

/// Sent once for each turn, after every message steered into it was answered
/// too. The core closes whatever is still open.
struct TurnEnded {
  TurnOutcome outcome = TurnOutcome::Completed;
  std::optional<Failure> failure;
  std::optional<Usage> usage;
  /// The provider's name for the end of this turn, at which its conversation can be forked.
  std::optional<std::string> nativeTurn;
  /// The prompt was a command of the CLI's own, such as /compact, which needs no reply.
  bool wasCommand = false;
};

/// The process is of no more use: it is signed out, or refused the handshake. With ResumeFailed the
/// core starts a new conversation and hands the history over.
struct AgentFailed {
  Failure failure;
};

using AgentEvent =
    std::variant<AgentReady, SessionBound, ModelReported, TextDelta, TextEnded, ItemUpdated, RequestOpened,
                 RequestWithdrawn, Notice, TurnBegan, TurnEnded, AgentFailed, BackgroundChanged, ContextFill,
                 WindowsReported, UsageSoFar, UsageAdded, PromptSettled, OutputDelta>;

struct PromptImage {
  std::string mimeType;
  /// Absolute. A driver whose agent takes no images names it in the text instead.
  std::string path;
  std::string base64;
};

struct Prompt {
  /// A UUID of its own.
  std::string id;
  std::string text;
  std::vector<PromptImage> images;
};

} // namespace t3::core
