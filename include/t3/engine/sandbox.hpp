#pragma once

#include "t3/config/layout.hpp"
#include "t3/core/thread.hpp"
#include "t3/engine/providers.hpp"

namespace t3::engine {

/// Says why this machine cannot enforce a sandbox, if it cannot. Blocks.
Result<> probeSandbox();

struct Confinement {
  const config::Layout& layout;
  const core::Thread& thread;
  /// It exists and holds the process's token. No other process's may be seen.
  Path privateFolder;
  /// Empty for a setup script or a check.
  std::optional<Provider> provider;
};

/// The same command inside the thread's sandbox, which is not None. Its `cwd` is the thread's folder.
Result<process::Command> confine(const Confinement& confinement, process::Command command);

} // namespace t3::engine
