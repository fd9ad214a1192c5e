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
};
T3_FIELDS(Usage, inputTokens, cachedInputTokens, outputTokens)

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
};

struct RequestOpened {
  std::string key;
  RequestKind kind = RequestKind::Permission;
  /// For an approval: the whole command or change.
  std::string prompt;
  std::vector<Question> questions;
};

struct RequestWithdrawn {
  std::string key;
};

/// Something that a person should know, such as a retry.
struct Notice {
  std::string text;
};

enum class TurnOutcome { Completed, Interrupted, Failed };

/// Sent once for each turn that the core started, after every message steered into it was answered
/// too. The core closes whatever is still open.
struct TurnEnded {
  TurnOutcome outcome = TurnOutcome::Completed;
  std::optional<Failure> failure;
  std::optional<Usage> usage;
};

/// The process is of no more use: it is signed out, or refused the handshake. With ResumeFailed the
/// core starts a new conversation and hands the history over.
struct AgentFailed {
  Failure failure;
};

using AgentEvent = std::variant<AgentReady, SessionBound, ModelReported, TextDelta, TextEnded, ItemUpdated,
                                RequestOpened, RequestWithdrawn, Notice, TurnEnded, AgentFailed>;

struct Prompt {
  /// A UUID of its own.
  std::string id;
  std::string text;
};

} // namespace t3::core
