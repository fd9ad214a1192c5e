#pragma once

#include "t3/config/layout.hpp"
#include "t3/core/thread.hpp"
#include "t3/engine/providers.hpp"

#include <span>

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
  /// Where the settings put new worktrees.
  Path worktrees;
};

/// The same command inside the thread's sandbox, which is not None. Its `cwd` is the thread's folder.
process::Command confine(const Confinement& confinement, process::Command command);

/// Lets the thread's sandbox, if it has one, read these under their usual paths.
void shareAttachments(const config::Layout& layout, const core::Thread& thread,
                      const std::vector<core::Attachment>& attachments);

/// The whole of `t3 confine`, which `confine` puts before a command; `arguments` are those after "confine".
int runConfine(std::span<char*> arguments);

} // namespace t3::engine
