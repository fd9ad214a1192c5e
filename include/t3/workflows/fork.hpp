#pragma once

#include "t3/contract/launches.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

struct Fork {
  core::ThreadId source;
  /// Made up if empty.
  std::optional<core::ThreadId> target;
  /// The last run that the copy has; without it, the last that has ended.
  std::optional<core::RunId> runId;
  std::optional<std::string> title;
  core::ModelRequest model;
  core::Origin origin;
  std::optional<engine::IdempotencyKey> key;
  auth::Caller caller;
  /// T3's clients show it inside its source, and in no list.
  bool sideChat = false;
};

/// The run that the point names, if it names one.
Result<std::optional<core::RunId>> readSourcePoint(engine::Engine& engine, const core::ThreadId& source,
                                                   const SourcePoint& point);

/// Makes an idle copy of a thread's conversation, in the same checkout.
Async<Result<store::Receipt>> forkThread(engine::Engine& engine, Fork fork);

/// Gives `target`, with its next prompt, the messages that the related thread `source` has of its own.
Async<Result<store::Receipt>> mergeBack(engine::Engine& engine, Fork merge);

} // namespace t3::workflows
