#pragma once

// The provider, model and modes that a thread asks for on behalf of another.

#include "t3/contract/tasks.hpp"
#include "t3/workflows/launch.hpp"

namespace t3::workflows {

/// What a `target` comes to, for a thread that has `own`.
Result<core::ModelRequest> modelFor(const engine::Providers& providers, const core::ModelSelection& own,
                                    const Target& target);

/// A launch in the calling thread's project and checkout.
Result<Launch> launchFor(const Context& context, const core::Thread& own, const AgentChoice& agent);

} // namespace t3::workflows
