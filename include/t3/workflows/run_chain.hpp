#pragma once

#include "t3/store/reader.hpp"

namespace t3::workflows {

/// A run, and the later ones that belong to the same work.
struct Chain {
  std::vector<core::Run> runs;
  /// Its last run has ended, and another is still to come.
  bool open = false;

  [[nodiscard]] bool isOver() const { return runs.empty() || (isTerminal(runs.back().status) && !open); }
};

/// How far a run is followed. Each includes those before it.
enum class Through {
  Restarts,
  /// The turns that its tasks and background work lead to, until someone else sends a message.
  Background,
  UsageLimits,
};

Result<Chain> follow(store::Reader& reader, const store::ThreadRecord& record, core::Run first,
                     Through through);

/// The thread, and those of the tasks below it that have a request.
Result<std::vector<core::ThreadId>> askersWithin(store::Reader& reader, const core::Thread& top);

} // namespace t3::workflows
