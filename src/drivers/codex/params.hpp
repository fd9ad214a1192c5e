#pragma once

// The parameters that carry a thread's modes, model and options to Codex.

#include "conversation.hpp"

namespace t3::drivers::codex {

/// For `thread/start`, or `thread/resume` if the state has a thread.
Json threadParams(const State& state);

/// For a `turn/start` that only adds a message.
Json messageParams(const State& state, const std::string& text);

/// For a `turn/start` that begins a turn.
Json turnParams(const State& state, const std::string& text);

} // namespace t3::drivers::codex
