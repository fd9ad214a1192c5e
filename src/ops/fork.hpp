#pragma once

#include "schema.hpp"

#include "t3/auth/caller.hpp"
#include "t3/engine/engine.hpp"

namespace t3::ops {

struct Fork {
  core::ThreadId source;
  /// Made up if empty.
  std::optional<core::ThreadId> target;
  /// The last run that the copy has; without it, the last that has ended.
  std::optional<core::RunId> runId;
  std::optional<std::string> title;
  engine::ModelWish model;
  core::Origin origin;
  std::optional<engine::IdempotencyKey> key;
  auth::Caller caller;
};

Json sourcePointSchema();
/// The run that `arguments.sourcePoint` names, if it names one.
Result<std::optional<core::RunId>> readSourcePoint(engine::Engine& engine, const core::ThreadId& source,
                                                   const Json& arguments);

/// Makes an idle copy of a thread's conversation, in the same checkout.
Task<Result<store::Receipt>> forkThread(engine::Engine& engine, Fork fork);

/// Gives `target`, with its next prompt, the messages that the related thread `source` has of its own.
Task<Result<store::Receipt>> mergeBack(engine::Engine& engine, Fork merge);

} // namespace t3::ops
