#pragma once

// The parameters that carry a thread's modes, model and options to Codex.

#include "conversation.hpp"

namespace t3::drivers::codex {

Json initializeParams();

/// `thread/start`, `thread/resume` or `thread/fork`.
std::string_view threadMethod(const State& state);
Json threadParams(const State& state);

/// For a `turn/start` that only adds a message.
Json messageParams(const State& state, const core::Prompt& prompt);

/// For a `turn/start` that begins a turn.
Json turnParams(const State& state, const core::Prompt& prompt);

} // namespace t3::drivers::codex
