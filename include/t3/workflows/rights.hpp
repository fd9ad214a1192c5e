#pragma once
// What an agent may do. A caller with no ceiling is a person, and passes all of these.

#include "t3/auth/caller.hpp"
#include "t3/core/schedule.hpp"
#include "t3/engine/engine.hpp"

namespace t3::workflows {

/// The caller that a thread's credential stands for.
Result<auth::Caller> threadCaller(const engine::Engine& engine, std::string_view token);

Result<> checkWithin(const core::Powers& wanted, const auth::Caller& caller);

/// Whether it may do what only a person or an agent with no limits may: change projects, and run scripts.
bool isUnlimited(const auth::Caller& caller);

/// Such work may change only the threads that the same machine has started.
bool isLimitedLinkWork(const auth::Caller& caller);

// A sandboxed thread reaches no other project's conversations, but for those that it has started.
Result<> checkReach(const auth::Caller& caller, const core::ProjectId& projectId);
Result<> checkReach(const auth::Caller& caller, const core::Schedule& task);
Result<> checkReach(engine::Engine& engine, const auth::Caller& caller, const core::Thread& target);

/// A thread's credential writes only during that thread's run.
Result<> checkLive(const engine::Engine& engine, const auth::Caller& caller);

/// Both of those, for a change to a thread that exists.
Result<> checkMayChange(engine::Engine& engine, const auth::Caller& caller, const core::Thread& target);

/// Refuses if any open task below the thread, or only this one and those below it, is past the ceiling.
Result<> checkMayStopTasks(engine::Engine& engine, const auth::Caller& caller, const core::ThreadId& parent,
                           const std::optional<core::TaskId>& only = {});

/// That of a thread which this caller makes. Threads that make one another without end are a loop too.
Result<std::int64_t> nextGeneration(engine::Engine& engine, const auth::Caller& caller);

/// For a command's `guard`.
std::function<Result<>(const core::ThreadState&)> guardFor(engine::Engine& engine,
                                                           const auth::Caller& caller);

/// As decided if it is in memory, and else as stored.
Result<store::ThreadRecord> currentThread(engine::Engine& engine, const core::ThreadId& id);

} // namespace t3::workflows
