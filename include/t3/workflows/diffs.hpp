#pragma once

#include "t3/contract/changes.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

/// What a range from 0 to 1 shows.
enum class FromZero { FirstTurn, WholeChange };

/// From the end of one turn to the end of another.
struct TurnRange {
  std::int64_t from = 0;
  std::int64_t to = 0;
  FromZero fromZero = FromZero::FirstTurn;
};

Async<Result<DiffView>> diffOfTurns(engine::Engine& engine, core::ThreadId id, TurnRange turns,
                                    DiffOptions options);
/// The thread's change as it is now.
Reply<ThreadDiff> diffOfChange(engine::Engine& engine, core::ThreadId id, DiffOptions options);

} // namespace t3::workflows
