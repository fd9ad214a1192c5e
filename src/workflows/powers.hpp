#pragma once

// The mode and the sandbox of a new thread, where the launch leaves them open.

#include "t3/workflows/launch.hpp"

namespace t3::workflows {

struct ChosenPowers {
  core::Powers powers;
  /// No one has named the mode, so it may be lowered to one that the provider has.
  bool isOpen = false;
  std::optional<std::string> warning;
};

/// Whether the launch, its caller's thread or the settings say which mode it has.
bool namesMode(engine::Engine& engine, const core::ProjectId& project, const Launch& launch);

/// It is within the caller's ceiling.
Async<Result<ChosenPowers>> choosePowers(engine::Engine& engine, const core::Project& project,
                                         const Launch& launch, const engine::Provider& provider);

} // namespace t3::workflows
