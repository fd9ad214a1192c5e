#pragma once

#include "table.hpp"

namespace t3::ops {

core::RunStatus statusOf(const core::DelegatedTask& task, const std::optional<store::ThreadRecord>& child);

/// Whether a task's turn is over, and the work that it started is not.
bool waitsForChildren(const store::ThreadRecord& child);

/// One of the calling thread's tasks.
Result<core::DelegatedTask> ownTask(const Call& call, const core::TaskId& id);

/// Whether the thread may open another task. `dependencies` were open when they were last read.
Result<> checkRoom(engine::Engine& engine, const core::ThreadId& parent,
                   const std::vector<core::TaskId>& dependencies);

/// Answers with a task's state, after waiting up to `patience` for a result, a question or an approval.
Reply answerWithTask(Call& call, core::TaskId id, std::optional<Duration> patience);

/// Spares the calling thread a wake for what the answer to this call tells it.
void acknowledge(const Call& call, const core::DelegatedTask& task);

inline constexpr std::string_view wakeAdvice =
    "Do not wait or poll. Do other work or end your turn: a message will wake you with the result.";

} // namespace t3::ops
