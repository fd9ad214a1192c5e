#pragma once

#include "t3/core/decide.hpp"
#include "t3/engine/changes.hpp"

namespace t3::engine {

struct CompanionSite {
  std::string folder;
  std::string prefix;
  std::optional<WorktreeSource> worktree;
};

/// Carries out an order. Blocks. A failure is in the checkpoint.
core::CheckpointTaken takeCheckpoint(const core::ThreadId& id, const core::TakeCheckpoint& effect,
                                     const std::optional<WorktreeSource>& worktree,
                                     const std::vector<CompanionSite>& companions);

core::CheckpointTaken failedCheckpoint(const core::ThreadId& id, const core::CheckpointOrder& order,
                                       const Error& error);

} // namespace t3::engine
