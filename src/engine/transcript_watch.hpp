#pragma once

#include "shared.hpp"

namespace t3::engine {

/// Tells whether a conversation has gone on outside its agent, from the file in which its provider keeps it.
class TranscriptWatch {
public:
  /// Looks for the file, off the loop, after each of the agent's turns until it is found.
  void follow(Shared& shared, const core::ThreadState& state);
  /// The same for an agent that was there before the daemon, and so may have been idle for long.
  void adopt(Shared& shared, const core::ThreadState& state);

  /// Reads only the end of the file, and only if that has changed since.
  [[nodiscard]] bool hasReplyAfter(Time time) const;

private:
  struct Search {
    std::string nativeId;
    Time turnEndedAt;
    const drivers::Driver* driver = nullptr;
    std::optional<Path> file;
    /// Until the search is over, the conversation must be taken to have gone on.
    bool isInDoubt = false;
  };

  std::shared_ptr<Search> search_;
};

} // namespace t3::engine
