#pragma once

// Landing threads' changes: asking for it, and the steps that the workers then take.

#include "t3/contract/landing.hpp"
#include "t3/engine/lone_job.hpp"
#include "t3/workflows/context.hpp"

#include <set>

namespace t3::workflows {

/// Checks and pins them all, then queues them in one commit. Gives the threads, in their order.
Async<Result<std::vector<core::ThreadId>>> requestLandings(Context& context, const ThreadLand::Args& args);

Async<Result<>> requestUndo(Context& context, const LandUndo::Args& args);

/// A person may. An agent may if its launch granted that, or if `target` is its own worktree's branch.
bool mayLandUnasked(const auth::Caller& caller, const std::optional<store::ThreadRecord>& own,
                    const core::LandingOptions& options, const std::optional<std::string>& target);

/// Fills in who asks for it, and what follows from that while its target is not known.
void limitToCaller(core::LandingOptions& options, const auth::Caller& caller,
                   const std::optional<store::ThreadRecord>& own);

/// Takes the step that `core::landingIsDue` is about.
Async<Result<>> advanceLanding(Services& services, core::ThreadId id);

/// What a queue's worker keeps between its trials.
struct QueueWork {
  /// The check or the setup script that is running.
  std::unique_ptr<engine::LoneJob> job;
  /// What the candidate's setup has left running.
  std::vector<std::unique_ptr<engine::LoneJob>> services;
  /// The threads that it runs for.
  std::set<core::ThreadId> members;
  /// Trials in a row that have met a fault which may pass.
  int faults = 0;
};

/// Takes the queue's next trial to its end. It fails if that should be tried again.
Async<Result<>> runTrial(Services& services, std::string queue, QueueWork& work);

/// Removes the candidates that have long been unused. Gives when to look again.
Async<Result<std::optional<Time>>> sweepCandidates(engine::Engine& engine);

} // namespace t3::workflows
