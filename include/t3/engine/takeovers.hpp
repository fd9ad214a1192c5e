#pragma once

// A thread's conversation in its provider's own terminal interface. The t3 command runs that, and holds a
// lock meanwhile. Once the lock is free, a worker ends what is left and hands the thread back.

#include "t3/engine/engine.hpp"

#include <deque>

namespace t3::engine {

/// Keeps the end of a conversation, as far as a thread takes it in at once.
struct LatestMessages {
  void add(bool fromUser, std::string text, std::optional<Time> time);
  std::vector<core::ImportedMessage> take();

  std::deque<core::ImportedMessage> kept;
  std::size_t bytes = 0;
  std::size_t leftOut = 0;
};

/// Its value is the takeover's id, in every process of the terminal interface.
inline constexpr const char* takeoverVariable = "T3CODE_ATTACHED";

inline Path takeoverLockOf(const config::Layout& layout, const std::string& id) {
  return layout.runtime() / "attached" / id;
}

struct TakenOver {
  core::RunId runId;
  /// With the thread's variables, and inside its sandbox if it has one.
  process::Command command;
};

/// `terminal` has the variables that describe the terminal.
Async<Result<TakenOver>> takeOver(Engine& engine, core::ThreadId threadId, std::string id,
                                  process::Environment terminal);

/// Takes in what the conversation has gained. The terminal interface has ended.
Async<Result<>> handBack(Engine& engine, store::ThreadRecord record);

} // namespace t3::engine
