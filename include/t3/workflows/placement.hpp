#pragma once

// Finding a project on other machines, and the machine with most room for it.

#include "t3/contract/machines.hpp"
#include "t3/core/placement.hpp"
#include "t3/workflows/links.hpp"

namespace t3::workflows {

/// The id of the project there that has the repository of this folder.
Async<Result<std::string>> matchingProject(Context& context, remote::Link link, std::string folder);

/// Among this machine and the linked ones.
Async<Result<core::Placement>> placeWork(Context& context, std::string folder, WorkNeeds needs,
                                         bool mayLeave = true);
Reply<EnvironmentPlace> placeThread(Context& context, const EnvironmentPlace::Args& args);
/// This machine's side of that.
Reply<LinkProbe> answerProbe(Context& context, const LinkProbe::Args& args);

/// The provider and model that these come to on this machine.
Result<core::ModelRequest> modelNeeded(engine::Engine& engine, const WorkNeeds& needs);

/// A sandboxed caller's reach on that machine, where its project is the one with its repository.
Async<Result<std::optional<core::Reach>>> reachThere(Context& context, remote::Link link);

} // namespace t3::workflows
