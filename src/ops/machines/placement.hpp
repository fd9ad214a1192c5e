#pragma once

// Finding a project on other machines, and the machine with most room for it.

#include "links.hpp"

#include "t3/core/placement.hpp"

namespace t3::ops {

/// The id of the project there that has the repository of this folder.
Task<Result<std::string>> matchingProject(Call& call, remote::Link link, std::string folder);

/// Among this machine and the linked ones. `wish` has `target` and `parentSelection` as for a task, or a
/// `modelSelection` as for a launch; and perhaps `runtimeMode` and `workspaceStrategy`.
Task<Result<core::Placement>> placeWork(Call& call, std::string folder, Json wish, bool mayLeave = true);

/// The provider and model that such a wish comes to on this machine.
Result<engine::ModelWish> readWish(engine::Engine& engine, const Json& wish);

/// Refuses a caller that is not a linked machine.
Result<> checkIsLink(const Call& call);

/// A sandboxed caller's reach on that machine, where its project is the one with its repository.
Task<Result<std::optional<core::Reach>>> reachThere(Call& call, remote::Link link);

} // namespace t3::ops
