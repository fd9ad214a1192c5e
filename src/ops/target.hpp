#pragma once
// The provider, model and modes that a thread asks for on behalf of another.

#include "launch.hpp"

namespace t3::ops {

/// What a `target` comes to, for a thread that has `own`.
Result<engine::ModelWish> modelFor(const engine::Providers& providers, const core::ModelSelection& own,
                                   const Json& target);

/// `target`, `runtimeMode` and `interactionMode`, after these.
std::vector<schema::Property> withTarget(std::vector<schema::Property> properties);

/// A launch in the calling thread's project and checkout, with what those arguments in `holder` say.
Result<Launch> launchFor(const Call& call, const core::Thread& own, const Json& holder);

} // namespace t3::ops
