#pragma once

#include "handlers.hpp"

namespace t3::ops {

core::RunStatus statusOf(const core::DelegatedTask& task, const std::optional<store::ThreadRecord>& child);

/// Whether a task's turn is over, and the work that it started is not.
bool waitsForChildren(const store::ThreadRecord& child);

/// Spares the calling thread a wake for what the answer to this call tells it.
void acknowledge(const Call& call, const core::DelegatedTask& task);

inline constexpr std::string_view wakeAdvice =
    "Do not wait or poll. Do other work or end your turn: a message will wake you with the result.";

} // namespace t3::ops
