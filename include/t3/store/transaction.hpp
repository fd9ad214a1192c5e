#pragma once

#include "t3/core/decide.hpp"
#include "t3/store/credential.hpp"

#include <memory>

namespace t3::core {
struct AutomationChanges;
struct BatchChanges;
} // namespace t3::core

namespace t3::store {

/// How far the daemon has got with an agent process. It is committed with the events that the
/// output before `outputOffset` gave, so that none is lost or doubled.
struct AgentCursor {
  core::AgentId id;
  std::string driver;
  std::uint64_t outputOffset = 0;
  /// The offset is inside a line that is too long.
  bool skippingLine = false;
  std::uint64_t lastInput = 0;
  /// Inputs up to this one are with the keeper.
  std::uint64_t inputsTaken = 0;
  /// The driver's saved state.
  std::string conversation;
};

struct AgentInput {
  std::uint64_t number = 0;
  std::string line;
};

/// What changes about a thread without an event of its own.
struct ThreadInternals {
  core::Control control;
  std::optional<core::Run> activeRun;
  bool active = false;
};

struct ThreadWrite {
  core::ThreadId id;
  /// Present whenever the transaction has a ThreadEvent of this thread.
  std::optional<ThreadInternals> internals;
  /// The cursor and inputs that are stored belong to an agent that is gone.
  bool agentEnded = false;
  std::optional<AgentCursor> cursor;
  std::vector<AgentInput> inputs;
  std::optional<core::CopyItems> inherits;
  std::optional<core::HideItems> hides;
  /// For its stored checkpoints.
  core::PathMoves moves;
  std::vector<core::RecordWindows> windows;
  std::vector<core::RecordUsage> usage;
};

/// The answer to a command that had an idempotency key.
struct Receipt {
  std::string subjectId;
  core::Sequence sequence = 0;
  core::Outcome outcome;
  /// For a command to several threads: those after the first.
  std::vector<core::ThreadId> otherIds;
  std::optional<ErrorCode> errorCode;
  std::optional<std::string> errorMessage;
};
T3_FIELDS(Receipt, subjectId, sequence, outcome, otherIds, errorCode, errorMessage)

/// A POST that is owed to one of the `notifications` of the settings.
struct Notification {
  std::string id;
  /// The hash of the URL, which may be a secret.
  std::string target;
  std::string body;
  int attempts = 0;
  Time dueAt;
};
T3_FIELDS(Notification, id, target, body, attempts, dueAt)

/// Stored whole or not at all.
struct Transaction {
  Time time;
  std::vector<core::Event> events;
  std::vector<ThreadWrite> threads;
  std::optional<std::pair<std::string, Receipt>> receipt;
  CredentialChanges credentials;
  std::vector<Notification> notifications;
  std::vector<std::string> finishedNotifications;
  // These may be null.
  std::shared_ptr<const core::AutomationChanges> automation;
  std::shared_ptr<const core::BatchChanges> batch;
};

} // namespace t3::store
