#pragma once

// The records of T3's orchestration protocol. Those that t3d does not keep (messages, nodes,
// attempts, provider turns, plans, subagents) are derived from runs, items and requests.

#include "t3/auth/caller.hpp"
#include "t3/base/json.hpp"
#include "t3/core/events.hpp"

#include <nlohmann/json.hpp>

namespace t3::t3compat {

/// For a caller that may see only status it has no text but its title, and has an `explanation`.
Json threadRecord(core::Thread thread, const auth::Caller& caller);
/// Whether a thread's stored JSON is also its record, for a caller that may read.
bool isThreadRecord(std::string_view stored);

/// That of a thread's one provider session.
std::string sessionId(const core::ThreadId& threadId);

Json runRecord(const core::Run& run);
Json nodeRecord(const core::Run& run);
Json nodeRecord(const core::ThreadId& threadId, const core::Request& request);
/// `attempt` counts from 1. The run must have a provider thread.
Json attemptRecord(const core::Run& run, std::int64_t attempt);
Json turnRecord(const core::Run& run, std::int64_t attempt);
Json requestRecord(const core::ThreadId& threadId, const core::Request& request);
Json providerThreadRecord(const core::ProviderThread& thread);

/// A thread has one scope, which each checkpoint with no parent describes.
Json scopeRecord(const core::ThreadId& threadId, const core::Checkpoint& checkpoint);
Json checkpointRecord(const core::ThreadId& threadId, const core::Checkpoint& checkpoint);

enum class Output { Withheld, Included };

Json itemRecord(const core::ThreadId& threadId, const core::TurnItem& item, Output output = Output::Withheld);
Json timelineRow(const core::ThreadId& threadId, const core::TurnItem& item);

/// Nothing for an item that is no message, or a run whose message has an item.
std::optional<Json> messageRecord(const core::ThreadId& threadId, const core::TurnItem& item);
std::optional<Json> messageRecord(const core::Run& run);

/// A proposed plan or a to-do list.
bool isPlan(const core::TurnItem& item);
/// A proposed plan that is whole, and so awaits an answer from when it ends.
bool offersPlan(const core::TurnItem& item);
/// Also for a reply that stands for a plan.
Json planRecord(const core::ThreadId& threadId, const core::TurnItem& item, bool awaitsAnswer);
std::optional<std::int64_t> ordinalOfPlan(const core::ThreadId& threadId, std::string_view planId);

Json subagentRecord(const core::ThreadId& threadId, const core::TurnItem& item);

/// The protocol has no room for a blank or padded name.
std::string named(std::string_view text, std::string_view fallback);

struct WireEvent {
  core::Sequence sequence = 0;
  Json event;
};

/// The events that show one of ours. The last is about the record itself, and has its sequence.
/// None for a change that only lists show, or for growing text.
std::vector<WireEvent> wireEvents(const core::Event& event);
/// `sequence` lies less than a stride before that of the cause.
WireEvent wireEvent(const core::Event& cause, core::Sequence sequence, std::string type, Json payload);

} // namespace t3::t3compat
